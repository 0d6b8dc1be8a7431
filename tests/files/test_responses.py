import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from rtflms.errors import InputError
from rtflms.files.responses import read_response
from rtflms.files.text_curve import read_curve
from rtflms.settings import MAX_TAPS

TAPS = [0.5, -0.25, 0.125]
REW = """* Impulse Response data saved by REW V5.31
* IR is {state}
* Response measured over: 2,9 to 24 000,0 Hz
0.5 // Peak value before normalisation
0 // Peak index
3 // Response length
2.0833333333333333E-5 // Sample interval (seconds)
-1.0 // Start time (seconds)
* Data start
"""


def read(folder, text, name="ir.txt", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    taps, rate = read_response(folder / name)
    return taps.tolist(), rate


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        ("0.5\n-0.25\n0.125", None),
        ("0,5\r\n-0,25\r\n0,125\r\n", None),
        ("+.5\r\u22120.25\r1.25E-1\r\r", None),
        ("2024-05-01\n48 kHz room\n\nh1\n0.5 # direct\n% aside\n-0.25 // wall\n0.125\n", None),
        ("0.5 // direct\n-0.25\n0.125\n\n\n", None),
        ("0.5\r\r\n-0.25\r\r\n0.125\r\r\n", None),
        ("Seat 3\n\n0.5\n-0.25\n0.125\n", None),
        ("ITU-T G.168 D.2\n0.5\n-0.25\n0.125\n", None),
        ("Room, 44.1 kHz\n0.5\n-0.25\n0.125\n", None),
        ("Hall at 1.5 m distance\n0.5\n-0.25\n0.125\n", None),
        ("Gain: 0.5\n# approx 0.5\n0.5\n-0.25\n0.125\n", None),
        ("0.5, -0.25, 0.125,\n", None),
        ("[ 0.5  -0.25  0.125]", None),
        ("0.5,\n-0.25,\n0.125,\n", None),
        ('"0,5"\n"-0,25"\n"0,125"\n', None),
        (",0\n0,0.5\n1,-0.25\n2,0.125\n", None),
        ("n tap\n1 0.5\n2 -0.25\n3 0.125\n", None),
        ("# Sample rate: 44.1 kHz\n0.5\n-0.25\n0.125\n", 44100),
        ("Sampling frequency (Hz),48000\n0.5\n-0.25\n0.125\n", 48000),
        ("Sample rate = 48,000 Hz\n0.5\n-0.25\n0.125\n", 48000),
        ("48000 // Sample rate\n0.5\n-0.25\n0.125\n", 48000),
        ("time,value\n0,0.5\n0.000125,-0.25\n0.00025,0.125\n", 8000),
        ("sep=;\nZeit;Wert\n0;0,5\n0,000125;-0,25\n;\n0,00025;0,125\n", 8000),
        ("Time (ms)\tPa\n-1\t0,5\n0\t-0,25\n1\t0,125\n", 1000),
        ("t/µs,h\n0,0.5\n125,-0.25\n250,0.125\n", 8000),
        ("0,000 0,5\n0,125 -0,25\n0,250 0,125\n", 8000),
        ("; Sample Rate 8000\n; Channels 1\n  0  0.5\n  0.000125 -0.25\n  0.00025 0.125\n", 8000),
        ("n,h,t,note\n0,0.5,0,direct\n1,-0.25,0.000125\n2,0.125,0.00025,far wall\n", 8000),
        (REW.format(state="not normalised") + "0.5\n-0.25\n0.125\n", 48000),
        (REW.format(state="normalised") + "1.0\n-0.5\n0.25\n", 48000),
        (REW.format(state="normalised").replace(".", ",") + "1,0\n-0,5\n0,25\n", 48000),
    ],
)
def test_text_as_people_and_programs_write_it(tmp_path, text, rate):
    assert read(tmp_path, text) == (TAPS, rate)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_text_as_windows_saves_it(tmp_path, encoding):
    assert read(tmp_path, "Büro\r\n0.5\r\n-0.25\r\n0.125", "IR.CSV", encoding) == (TAPS, None)


def test_an_index_beside_whole_taps(tmp_path):
    assert read(tmp_path, "0,-436\n1,829\n2,5\n") == ([-436, 829, 5], None)


@pytest.mark.parametrize("rate", [8000, 44100, 48000, 96000, 50000])
@pytest.mark.parametrize(("scale", "form"), [(1, "{:.6f}"), (1000, "{:.3f}"), (1, "{:g}")])
def test_rounded_times_give_the_exact_rate(tmp_path, rate, scale, form):
    taps = np.random.default_rng(0).normal(size=20_000).round(4)
    text = "".join(f"{form.format(scale * n / rate)},{tap}\n" for n, tap in enumerate(taps))
    assert read(tmp_path, text) == (taps.tolist(), rate)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows of numbers"),
        ("0.5\n\n0.2\n", "line 2 is blank"),
        ("Pressure (Pa)\n\n0.5\n0.2\n", "line 2 is blank"),
        ('h\n0.5\n0.2\n""\n0.1\n', "line 4 is blank"),
        ("h;note\n0,5;direct\n;\n0,1;wall\n", "line 3 is blank"),
        ("h,note\n0.5,direct\n,wall\n0.1,\n", "line 3: 0 of 1 columns"),
        (REW.format(state="normalised").replace("-1.0", "1e9") + "1\n2\n1\n", "starts at 1e.09 s"),
        ("approx 0.5\n0.2\n0.1\n", "line 1: 'approx 0.5' could be a title or the first row"),
        ("Hall\n-0.5 (the peak)\n0.2\n0.1\n", "line 2: .* could be a title or the first row"),
        ("ca. -436\n829\n5\n", "line 1: .* could be a title or the first row"),
        ("about 0,0.5\n1,0.2\n2,0.1\n3,0.4\n", "line 1: .* could be a title or the first row"),
        ("0\n0\n", "no tap other than zero"),
        ("0.5\nO.25\n0.1\n", "line 2: 'O.25' is not a number"),
        ("h\n0.5x\n0.25\n", "line 2: '0.5x' is not a number"),
        ("h\nn/a\n0.25\n", "line 2: 'n/a' is not a number"),
        ("0.5\n#DIV/0!\n0.1\n", "line 2: '#DIV/0!' is not a number"),
        ("nan\n0.5\n", "line 1: nan is not a finite number"),
        ("0.5\n1e999\n", "line 2: 1e999 is not a finite number"),
        ("t,h\n,0.5\n0.1,0.2\n0.2,0.3\n", "line 2: 1 of 2 columns"),
        ("0,0.5\n1,0.2\n2,0.3\n4,0.1\n5,0.1\n", "line 4: the time 4 breaks the even spacing"),
        ("0.5 0.4\n-0.2 0.1\n0.3 0.7\n", "2 columns that could be the taps"),
        ("time,h\n0,\n0.1,\n0.2,\n0.3,\n", "times, not taps"),
        ("-436\n-2,797\n46,150\n", "line 2: the comma in '-2,797' .* thousands"),
        ("0,5\n1,3\n2,8\n", "line 1: the comma in '0,5' .* an index and a tap"),
        ("0;0,5\n1;1.234\n", "line 1: the comma in '0,5'"),
        ("0,0.5\n1e-7,0.2\n2e-7,0.3\n", "10,000,000 Hz; the limits are"),
        (REW.format(state="normalised") + "1.0\n0.5\n", "holds 2 taps, but its header says 3"),
        pytest.param("1" * 100_000 + "x", "is not a number", id="long number"),
        pytest.param("1.5," + "x" * 200_000, "not a table of numbers", id="long note"),
        ("\0\1\2", "is not text"),
    ],
)
def test_spoilt_or_ambiguous_text_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"ir.txt.*{cause}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "* Measurement data measured by REW\n* Freq(Hz) SPL(dB) Phase(degrees)\n1 70 5\n2 71 4\n",
        "frequency,raw\n20,1.5\n21,1.4\n22,-0.3\n",
        "Hz;dB\n20;1,5\n21;1,4\n22;-0,3\n",
        "20 -3\n50 0.5\n1000 0\n20000 -2\n",
        "20 -3\n25 0.5\n31.5 0\n40 -2\n",
        "".join(f"{0.366 * n:.3f} {75 + np.sin(n):.2f}\n" for n in range(3000)),
        "".join(f"{0.366 * n:.3f} {9 * np.sin(n):.2f} {n % 180}\n" for n in range(3000)),
        "Magnitude (dB)\n-3\n0.5\n-2\n",
    ],
    ids=range(8),
)
def test_a_frequency_response_is_refused_by_name(tmp_path, text):
    with pytest.raises(InputError, match="is a frequency response"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "degrees"),
    [
        ('"Sens Factor =-.86dB, SERNO: 70"\n"90-degree file"\n20\t-1.5\n1000.5\t0.25\n\n', None),
        ("*1000Hz\t-41.1\n\t\n20.00 -1.5\n1000.50 0.25\n", None),
        ("* Freq(Hz), SPL(dB), Phase(degrees)\n20, -1.5, 90\n1000.5, 0.25, -45\n", [90, -45]),
        ("Hz;dB;Grad\r\n20;-1,5;90\r\n1000,5;0,25;-45\r\n", [90, -45]),
    ],
)
def test_a_calibration_or_frd_file_gives_its_curve(tmp_path, text, degrees):
    (tmp_path / "mic.txt").write_bytes(text.encode())
    curve = read_curve(tmp_path / "mic.txt")
    assert (list(curve.frequencies_hz), list(curve.magnitude_db)) == ([20, 1000.5], [-1.5, 0.25])
    assert np.array_equal(curve.phase_degrees, degrees)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("0.5\n0.2\n", "a table of 2 by 1"), ("Hz dB\n20 1\n30 2\n25 3\n", "line 4: 25 Hz is out of")],
)
def test_what_is_no_curve_is_refused(tmp_path, text, cause):
    (tmp_path / "mic.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_curve(tmp_path / "mic.txt")


def test_every_makers_calibration_file_is_read_whole(public_data):
    files = list((public_data / "calibration").iterdir())
    assert files
    for file in files:
        rows = [line for line in file.read_bytes().splitlines() if line[:1].isdigit()]
        assert len(read_curve(file).frequencies_hz) == len(rows)


def test_audio_gives_its_first_channel_whatever_its_name(tmp_path):
    soundfile.write(tmp_path / "room.irs", np.c_[TAPS, [1, 1, 1]], 44100, "FLOAT", format="WAV")
    taps, rate = read_response(tmp_path / "room.irs")
    assert (taps.tolist(), rate) == (TAPS, 44100)


@pytest.mark.parametrize("array", [np.array(TAPS, ">f4"), np.array([TAPS]), np.array([TAPS]).T])
def test_an_array_may_be_a_row_or_a_column(tmp_path, array):
    np.save(tmp_path / "ir.npy", array)
    assert read_response(tmp_path / "ir.npy")[0].tolist() == TAPS


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones(4, complex), "frequency response"),
        (np.ones((3, 2)), r"shape \(3, 2\)"),
        (np.array([1, np.nan]), "nan at index 1"),
        (np.array([{}]), "as a NumPy array of numbers"),
        (np.ones(MAX_TAPS + 1, np.int8), "the limit is 1,048,576"),
    ],
)
def test_an_unusable_array_is_refused(tmp_path, array, cause):
    np.save(tmp_path / "ir.npy", array)
    with pytest.raises(InputError, match=cause):
        read_response(tmp_path / "ir.npy")


def test_files_beyond_the_limits_are_refused_unparsed(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(65 << 20)
    with pytest.raises(InputError, match="limit of 64 MB"):
        read_response(tmp_path / "huge.txt")
    with pytest.raises(InputError, match="limit is 1,048,576"):
        read(tmp_path, "x\n" * (2 * MAX_TAPS))
    soundfile.write(tmp_path / "long.wav", np.zeros(MAX_TAPS + 1), 48000)
    with pytest.raises(InputError, match="1,048,577 taps"):
        read_response(tmp_path / "long.wav")


@given(
    tail=st.lists(st.floats(-1, 1), min_size=2, max_size=30),
    rate=st.sampled_from([None, 8000, 44100, 192000]),
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    header=st.lists(st.sampled_from(["Room 3", "# take 2", "", "7 // Peak index", "Time, Value"])),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_dialect_reads_back_exactly(
    tmp_path_factory, tail, rate, dialect, header, newline, encoding
):
    taps, (delimiter, point) = [0.75, -0.5, *tail], dialect
    rows = [[n / rate, tap] if rate else [tap] for n, tap in enumerate(taps)]
    lines = [delimiter.join(repr(cell).replace(".", point) for cell in row) for row in rows]
    folder = tmp_path_factory.getbasetemp()
    assert read(folder, newline.join(header + lines), encoding=encoding) == (taps, rate)


@settings(max_examples=600)
@given(st.text('0123456789.,;-+e \t\n\n"#/*nafs=', max_size=40))
def test_any_text_gives_finite_taps_or_a_message(tmp_path_factory, text):
    try:
        taps, _ = read(tmp_path_factory.getbasetemp(), text)
    except InputError as error:
        taps = [1] if "ir.txt" in str(error) else []
    assert taps
    assert np.isfinite(taps).all()

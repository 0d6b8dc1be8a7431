from pathlib import Path

import pytest
from msgspec import Struct

from rtflms.errors import InputError
from rtflms.files import presets
from rtflms.settings import Settings


@pytest.fixture
def load(tmp_path):
    def load_text(text, encoding="utf-8"):
        (tmp_path / "rig.toml").write_bytes(text.encode(encoding))
        return presets.load(tmp_path / "rig.toml")

    return load_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_config_as_windows_editors_save_it(load, encoding):
    text = '# Büro\r\ntaps = 512\r\ninput = "USB Audio"\r\n'
    assert load(text, encoding) == Settings(taps=512, input="USB Audio")


def test_a_value_in_a_legacy_code_page_is_not_guessed_at(load):
    with pytest.raises(InputError, match=r"rig.toml: input .* Save the file as UTF-8"):
        load('input = "Büro"', "cp1252")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("taps =\xa0512", {"taps": 512}),
        ("input = 3", {"input": "3"}),
        ('input = ""', {}),
        ("input-channel = 2", {"input_channel": 2}),
        ("input_channel = [2]", {"input_channel": 2}),
        ("output_channel = [2, 1]", {"output_channel": (2, 1)}),
        ("input_channel = '1-3, 7'", {"input_channel": (1, 2, 3, 7)}),
        ('Algorithm = "NLMS"', {"algorithm": "nlms"}),
        ('compare = "nlms, flms"', {"compare": ("nlms", "flms")}),
        ('taps = "auto"', {}),
        ('taps = "512"\nsamplerate = 48e3', {"taps": 512, "samplerate": 48000}),
    ],
)
def test_what_has_one_meaning_is_understood(load, text, values):
    assert load(text) == Settings(**values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tapps = 5", "unknown key tapps. Did you mean taps. The keys are algorithm, "),
        ("taps = 2_000_000", "taps = 2000000 .* a whole number from 1 to 1,048,576"),
        ("taps = 1.5", "taps = 1.5 .* a whole number"),
        ("taps = true", "taps = true .* a whole number"),
        ("level = 6", "level = 6 .* from -120 to 0"),
        ("level = nan", "level = nan "),
        ("seconds = inf", "seconds = inf "),
        ("step = 2", "step = 2 .* above 0 and below 2"),
        ('algorithm = "apa"', 'algorithm = "apa" .* one of ap, auto, '),
        ('compare = ["nlms", "apa"]', r'compare = "apa"'),
        ('compare = ["lms", "nlms", "plms", "flms"]', "a list of up to 3"),
        ("[filter]\ntaps = 5", r"Remove the \[filter\] line"),
        ("\nstep = 0,5", "line 2: .*`step = 0,5`.* decimal point"),
        ("level = -20 dB", "Leave out the unit"),
        ("algorithm = nlms", 'Put text in "quotes"'),
        ("algorithm = \u201cnlms\u201d", "straight quotes"),
        ("taps: 5", "key = value"),
        ("taps = 5\ntaps = 6", "set twice"),
        ("input_channel = 1,2", "Write several channels as"),
        ("input_channel = [1, 1]", "up to 16 different ones"),
        ("input_channel = []", "up to 16 different ones"),
        ("input_channel = '4-1'", "up to 16 different ones"),
        ("input_channel = '1-17'", "up to 16 different ones"),
        ("output_channel = '1-9'", "up to 8 different ones"),
        ("input_channel = 1\ninput-channel = 2", "input_channel is set twice"),
        (r'path = "C:\Users\me\room.wav"', "single quotes"),
        (r'path = "irs\new.wav"', "path = .* single quotes"),
        ("#" * (2 << 20), "limit of 1 MB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_names_the_file_the_key_and_what_is_allowed(load, text, message):
    with pytest.raises(InputError, match=f"rig.toml.*{message}"):
        load(text)


def test_files_are_relative_to_the_config(load, tmp_path):
    (tmp_path / "speech").touch()
    settings = load("path = 'irs\\a.wav'\nstimulus = 'speech'\nfeature = 'lowpass+f.npy:weight=2'")
    assert settings.path == str(tmp_path / "irs" / "a.wav")
    assert settings.stimulus == str(tmp_path / "speech")
    assert settings.feature == f"lowpass+{tmp_path / 'f.npy'}:weight=2"


def test_a_built_in_name_wins_over_a_file_beside_the_config(load, tmp_path):
    (tmp_path / "room").touch()
    (tmp_path / "pink").touch()
    assert load("path = 'room'\nstimulus = 'pink'") == Settings()


def test_saved_settings_load_the_same_from_anywhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("deep").mkdir()
    settings = Settings(compare=("lms",), mu=0.01, input='Büro "2"', path="a.wav", talker=0)
    presets.save(settings, Path("deep/rig.toml"))
    assert presets.load("deep/rig.toml") == presets.update(settings, path=str(tmp_path / "a.wav"))


def test_an_unknown_preset_lists_the_presets():
    with pytest.raises(InputError, match="The presets: demo, device, loopback"):
        presets.load("rom")


def test_a_mistake_deep_in_another_kind_of_file_is_located(tmp_path):
    class Curve(Struct, forbid_unknown_fields=True):
        mu: float

    class Panel(Struct):
        curves: list[Curve]

    (tmp_path / "a.toml").write_text("[[curves]]\nmu = 1\n[[curves]]\nmu = 'x'")
    with pytest.raises(InputError, match=r'a.toml: curves\[1\].mu = "x" .* a number'):
        presets.read_toml(tmp_path / "a.toml", Panel)

"""What phones, cameras and encoders save is read whole, or refused with the cause."""

import av
import numpy as np
import pytest
import soundfile

from rtflms.errors import InputError
from rtflms.files.audio import AudioReader, read_audio
from rtflms.files.responses import is_audio_name

RATE = 16_000
NOISE = np.random.default_rng(0).uniform(-0.3, 0.3, 10 * RATE).astype(np.float32)
TONE = 0.3 * np.sin(2 * np.pi * 440 * np.arange(3 * RATE, dtype=np.float32) / RATE)


def encode(file, codec, samples, video=False, **options):
    """Silence on the left and the samples on the right, after a picture if `video`."""
    with av.open(str(file), "w", options=options) as media:
        pictures = media.add_stream("mpeg4", 10, width=16, height=16) if video else None
        sound = media.add_stream(codec, RATE, layout="stereo") if codec else None
        if pictures:
            black = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            media.mux([*pictures.encode(black), *pictures.encode()])
        if sound:
            frame = av.AudioFrame.from_ndarray(np.stack([0 * samples, samples]), "fltp", "stereo")
            frame.sample_rate, frame.pts = RATE, 0
            media.mux([*sound.encode(frame), *sound.encode()])
    return file


def written(file, samples=NOISE, rate=RATE):
    soundfile.write(file, samples, rate)
    return file.read_bytes()


def length_of(file):
    with AudioReader(file) as reader:
        assert reader.frames == len(reader.read(10**7))
        return reader.frames


@pytest.mark.parametrize(
    ("name", "codec", "video"),
    [
        ("Büro 部屋.m4a", "aac", False),
        ("a.m4a", "alac", False),
        ("a.MP4", "aac", True),
        ("a.mov", "pcm_s16le", True),
        ("a.avi", "pcm_s16le", True),
        ("a.mkv", "flac", True),
    ],
)
def test_the_chosen_channel_comes_at_true_gain_and_on_time(tmp_path, name, codec, video):
    file = encode(tmp_path / name, codec, TONE, video)
    samples, rate = read_audio(file, channel=2)
    assert is_audio_name(file)
    assert (rate, samples.dtype) == (RATE, np.float32)
    assert abs(samples[: len(TONE)] - TONE)[2000:-2000].max() < 0.03


def test_a_variable_rate_mp3_with_no_length_header(tmp_path):
    # The first frames are the largest, so a length worked out from them is far too short.
    file = tmp_path / "a.mp3"
    samples = np.r_[NOISE[:RATE], np.zeros(9 * RATE)]
    soundfile.write(file, samples, RATE, bitrate_mode="VARIABLE", compression_level=0.1)
    data = file.read_bytes()
    file.write_bytes(data.replace(b"Xing", bytes(4), 1))
    assert b"Xing" in data
    assert length_of(file) == pytest.approx(len(samples), rel=0.02)


@pytest.mark.parametrize(("name", "between"), [("a.ogg", b""), ("a.mp3", b"ID3\4" + bytes(70))])
def test_two_streams_in_a_row(tmp_path, name, between):
    file = tmp_path / name
    file.write_bytes(written(file) + between + written(file))
    assert length_of(file) == pytest.approx(2 * len(NOISE), rel=0.01)


def test_padding_after_an_mp3_is_no_damage(tmp_path):
    file = tmp_path / "a.mp3"
    file.write_bytes(written(file) + bytes(999))
    assert length_of(file) == len(NOISE)


def test_a_tag_in_a_legacy_code_page(tmp_path):
    file = tmp_path / "a.mp3"
    file.write_bytes(written(file) + b"TAGcaf\xe9".ljust(128, b"\0"))
    assert length_of(file) == len(NOISE)


def test_a_flac_of_unknown_length(tmp_path):
    data = bytearray(written(tmp_path / "piped.flac"))
    data[22:26] = bytes(4)
    (tmp_path / "piped.flac").write_bytes(data)
    assert length_of(tmp_path / "piped.flac") == len(NOISE)


@pytest.mark.parametrize("name", ["a.flac", "a.ogg", "a.mp3"])
def test_damage_is_never_passed_over(tmp_path, name):
    data = bytearray(written(tmp_path / name))
    data[len(data) // 2 : len(data) // 2 + 3000] = bytes(3000)
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=rf"{name} is damaged or cut off after [45]\.\d s"):
        read_audio(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.mp4", lambda file: encode(file, None, None, video=True), "has no sound track"),
        (
            "a.flac",
            lambda file: file.write_bytes(written(file)[:200_000]),
            r"cut off after 6\.\d s",
        ),
        (
            "a.m4a",
            lambda file: file.write_bytes(encode(file, "aac", TONE).read_bytes()[:5000]),
            "cut off before it was finished",
        ),
        (
            "a.mp3",
            lambda file: file.write_bytes(written(file) + written(file, rate=22_050)),
            r"changes its sample rate or channels after 10\.\d s",
        ),
        ("a.sw", lambda file: file.write_bytes(NOISE.tobytes()), "states no rate"),
    ],
)
def test_an_unusable_file_is_named_with_the_cause(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_audio(tmp_path / name)


def test_a_playlist_is_not_followed(tmp_path):
    written(tmp_path / "other.flac")
    (tmp_path / "list.mp3").write_text("ffconcat version 1.0\nfile other.flac\n")
    with pytest.raises(InputError, match="format is unknown"):
        read_audio(tmp_path / "list.mp3")

import os
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rtflms.errors import InputError
from rtflms.files import wav
from rtflms.files.audio import open_pair, read_audio
from rtflms.files.channels import choose_channels
from rtflms.files.pairs import find_takes
from rtflms.files.wav import FloatWavWriter
from rtflms.settings import Layout, Settings


def tone(frames, rate=16000, hz=440):
    return 0.5 * np.sin(2 * np.pi * hz * np.arange(frames) / rate)


def save(file, samples, rate=16000, subtype="FLOAT", **options):
    soundfile.write(file, samples, rate, subtype, **options)
    return file


@pytest.mark.parametrize(
    ("name", "subtype", "tolerance"),
    [
        ("a.wav", "PCM_U8", 1e-2),
        ("a.WAV", "PCM_16", 1e-4),
        ("a.wav", "PCM_24", 1e-6),
        ("a.wav", "DOUBLE", 1e-7),
        ("a.wav", "ULAW", 3e-2),
        ("a.flac", "PCM_24", 1e-6),
        ("a.aiff", "PCM_32", 1e-7),
        ("a.caf", "ALAC_16", 1e-4),
        ("a.w64", "FLOAT", 1e-7),
        ("a.rf64", "FLOAT", 1e-7),
        ("Büro 部屋.au", "PCM_16", 1e-4),
        ("a.ogg", "VORBIS", 5e-2),
        ("a.mp3", "MPEG_LAYER_III", 5e-2),
    ],
)
def test_every_format_gives_the_chosen_channel_at_true_gain(tmp_path, name, subtype, tolerance):
    wanted = tone(40000)
    file = save(tmp_path / name, np.c_[-wanted, wanted], subtype=subtype)
    samples, rate = read_audio(file, channel=2)
    assert (rate, samples.dtype) == (16000, np.float32)
    assert 40000 <= len(samples) <= 40000 + 1024 * (subtype == "VORBIS")  # the encoder's padding
    assert abs(samples[:40000] - wanted)[500:-500].max() < tolerance


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere every name is Unicode")
@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_a_name_in_a_legacy_code_page(tmp_path, name):
    file = save(tmp_path / name, tone(9), subtype="PCM_16")
    file = file.rename(tmp_path / os.fsdecode(b"caf\xe9"))
    assert len(read_audio(file)[0]) == 9


def test_any_channel_count(tmp_path):
    file = save(tmp_path / "many.wav", np.tile(np.arange(1, 65) / 100, (3000, 1)))
    with open_pair([file], Layout((33, 2), (64, 5))) as pair:
        np.testing.assert_allclose(pair.read(5000), np.tile([0.33, 0.02, 0.64, 0.05], (3000, 1)))
    with pytest.raises(InputError, match=r"many.wav has no channel 65: it has channels 1 to 64"):
        open_pair([file], Layout((1,), (2, 65)))


@pytest.mark.parametrize(("reference", "microphone"), [(1000, 1500), (1500, 1000)])
def test_an_unequal_pair_has_the_microphones_length(tmp_path, reference, microphone):
    files = [save(tmp_path / f"{n}.wav", np.full(n, 0.5)) for n in (reference, microphone)]
    with open_pair(files, Layout()) as pair:
        frames = np.vstack([pair.read(700) for _ in range(4)])
    assert len(frames) == pair.frames == microphone
    assert frames[:, 0].tolist() == [0.5] * 1000 + [0] * (microphone - 1000)


@pytest.mark.parametrize(("own", "wanted"), [(44100, 16000), (8000, 48000)])
def test_a_reference_at_another_rate_is_resampled_with_no_delay(tmp_path, own, wanted):
    files = [save(tmp_path / f"{rate}.wav", tone(3 * rate, rate), rate) for rate in (own, wanted)]
    with open_pair(files, Layout()) as pair:
        frames = np.vstack([pair.read(999) for _ in range(150)])
    assert (pair.samplerate, len(frames)) == (wanted, 3 * wanted)
    assert abs(np.diff(frames[1000:-1000])).max() < 1e-4


@pytest.mark.parametrize(
    ("riff_size", "data_size"), [(0, 0), (36, 0), (8, 0), (2036, 2000), (2**32 - 1, 2**32 - 1)]
)
def test_an_unfinished_header_costs_no_audio(tmp_path, riff_size, data_size):
    file = save(tmp_path / "a.wav", np.c_[tone(5000), -tone(5000)], subtype="PCM_16")
    whole, _ = read_audio(file, 2)
    data = bytearray(file.read_bytes())
    struct.pack_into("<I", data, 4, riff_size)
    struct.pack_into("<I", data, 40, data_size)
    file.write_bytes(data + b"\x01")  # and half a sample
    np.testing.assert_array_equal(read_audio(file, 2)[0], whole)


@pytest.mark.parametrize("kind", ["WAV", "RF64", "W64", "AIFF", "AU"])
def test_a_file_that_libsndfile_never_closed(tmp_path, kind):
    with soundfile.SoundFile(tmp_path / "open", "w", 16000, 1, "PCM_16", format=kind) as file:
        file.write(tone(5000))
        (tmp_path / "copy").write_bytes((tmp_path / "open").read_bytes())
    np.testing.assert_allclose(read_audio(tmp_path / "copy")[0], tone(5000), atol=1e-4)


@pytest.mark.parametrize(
    "tail", [b"LIST\x04\0\0\0INFO", b"ID3\x04" + bytes(60), b"TAG" + b" " * 125]
)
@pytest.mark.parametrize("frames", [100, 101])
def test_tags_after_the_audio_are_not_audio(tmp_path, tail, frames):
    file = save(tmp_path / "a.wav", tone(frames), subtype="PCM_24")
    file.write_bytes(file.read_bytes() + tail)
    assert len(read_audio(file)[0]) == frames


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "an infinite value")])
def test_a_sample_that_is_not_finite_is_named_with_its_position(tmp_path, value, word):
    samples = np.zeros((90_000, 2))
    samples[80_000, 1] = value
    file = save(tmp_path / "a.wav", samples)
    with pytest.raises(InputError, match=rf"{word} at sample 80000 \(5.000 s\) of channel 2"):
        read_audio(file, 2, samplerate=8000)
    assert len(read_audio(file, 1)[0]) == 90_000


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.wav", lambda file: None, "No such file"),
        ("a.wav", Path.touch, "the file is empty"),
        *([("a.wav", os.mkfifo, "is a pipe")] if hasattr(os, "mkfifo") else []),
        ("a.wav", Path.mkdir, "is a folder"),
        ("a.wav", lambda file: file.write_text("not audio at all"), "format is unknown"),
        ("a.raw", lambda file: file.write_bytes(bytes(99)), "states no rate"),
        ("a.wav", lambda file: save(file, np.zeros((0, 2))), "holds no audio"),
        ("a.wav", lambda file: save(file, np.zeros(9)), "only one channel"),
        ("a.wav", lambda file: save(file, np.zeros((9, 2)), 768_000), "1,000 to 384,000 Hz"),
    ],
)
def test_an_unusable_file_is_named_with_the_cause(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        choose_channels([tmp_path / name], Settings(), pytest.fail)


def test_each_public_format_gives_a_result_or_a_cause(public_data, command):
    files = sorted((public_data / "formats").iterdir())
    assert files
    for file in files:
        outcome = command("replay", file, file, "--json", "--out", file.name)
        if outcome.status == 2:
            assert file.name in outcome.err
            assert "holds no audio" in outcome.err or "cut off" in outcome.err
        else:
            assert outcome.status in (0, 3), outcome.err
            assert outcome.json["samplerate"] == soundfile.info(file).samplerate


def test_the_writer_keeps_every_bit_even_if_never_closed(tmp_path):
    frames = np.random.default_rng(0).normal(0, 3, (900, 2)).astype(np.float32)
    with FloatWavWriter(tmp_path / "a.wav", 48000, 2) as writer:
        writer.write(frames[:400])
        writer.flush()
        writer.write(frames[400:])
        assert soundfile.info(tmp_path / "a.wav").frames == 400
        np.testing.assert_array_equal(read_audio(tmp_path / "a.wav", 2)[0], frames[:, 1])
    assert soundfile.info(tmp_path / "a.wav").format == "WAV"
    np.testing.assert_array_equal(soundfile.read(tmp_path / "a.wav", dtype="float32")[0], frames)


def test_the_writer_passes_four_gigabytes(tmp_path):
    skipped = wav.RIFF_LIMIT // 8
    with FloatWavWriter(tmp_path / "a.wav", 48000, 2) as writer:
        writer.frames = skipped  # leaves a hole, which takes no room on the disk
        writer.write(np.full((100, 2), 0.25))
    with soundfile.SoundFile(tmp_path / "a.wav") as file:
        assert (file.format, file.frames) == ("RF64", skipped + 100)
        file.seek(skipped - 1)
        assert file.read()[:, 1].tolist() == [0] + [0.25] * 100
    (tmp_path / "a.wav").unlink()


@pytest.mark.parametrize(
    ("reference", "microphone", "name"),
    [
        ("a_ref.wav", "a_mic.flac", "a"),
        ("Hall 2 Reference.WAV", "hall 2 MICROPHONE.wav", "hall 2"),
        ("ref-01.wav", "mic-01.wav", "01"),
        ("x_farend_singletalk_lpb.wav", "x_farend_singletalk_mic.wav", "x_farend_singletalk"),
        ("farend_speech_fileid_0.wav", "nearend_mic_fileid_0.wav", "fileid_0"),
        ("day/ref.wav", "day/mic.wav", "day/mic"),
    ],
)
def test_pairs_are_found_by_name(reference, microphone, name):
    (take,) = find_takes([Path(microphone), Path(reference)])
    assert (take.name, take.files) == (name, (Path(reference), Path(microphone)))


def test_other_files_are_takes_with_names_of_their_own():
    names = ["comic.wav", "comic.flac", "near_wall.wav", "b_mic.wav", "far.wav", "near.wav"]
    takes = find_takes(map(Path, names), recordings={Path("far.wav"), Path("near.wav")})
    assert len({take.name for take in takes}) == len(names)
    assert {take.name: take.lacks for take in takes if take.lacks} == {"b_mic": "reference"}

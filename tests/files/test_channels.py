"""Which channels of a replay's files are used."""

import av
import numpy as np
import pytest
import soundfile

from rtflms.errors import InputError
from rtflms.files.channels import choose_channels
from rtflms.files.copies import originals
from rtflms.settings import Layout, Settings

RATE = 32_000


def noise(channels, seed=0):
    return 0.1 * np.random.default_rng(seed).standard_normal((RATE, channels))


def dithered(frames, seed=0):
    steps = np.random.default_rng([seed, 1]).triangular(-1, 0, 1, frames.shape)
    return np.round(frames * 32768 + steps) / 32768


def save(file, frames):
    soundfile.write(file, frames, RATE, "FLOAT")
    return file


def encode(file, frames, codec):
    with av.open(str(file), "w") as media:
        track = media.add_stream(codec, RATE, layout="stereo", bit_rate=128_000)
        frame = av.AudioFrame.from_ndarray(np.float32(frames).reshape(1, -1), "flt", "stereo")
        frame.sample_rate = RATE
        media.mux([*track.encode(frame), *track.encode(None)])
    return file


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("mix", "as_loudspeakers", "as_microphones"),
    [
        ([[1, 0], [1, 0]], (1, 1), (1, 1)),
        ([[0.005, 0], [0.005, 0]], (1, 1), (1, 1)),
        ([[1, 0], [-0.7, 0]], (1, 1), (1, 2)),
        ([[1, 0], [1, 0.03]], (1, 2), (1, 2)),
        ([[0, 0], [1, 0], [0, 0.01], [1, 0]], (0, 2, 3, 2), (0, 2, 3, 2)),
    ],
    ids=["dual mono", "quiet dual mono", "panned", "narrow stereo", "a mixture"],
)
def test_copies_are_seen_through_dither(tmp_path, seed, mix, as_loudspeakers, as_microphones):
    file = save(tmp_path / "a.wav", dithered(noise(2, seed) @ np.transpose(mix), seed))
    assert originals(file) == as_loudspeakers
    assert originals(file, microphones=True) == as_microphones


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.mp3", "libmp3lame")])
@pytest.mark.parametrize(("side", "signals"), [(0, (1, 1)), (0.3, (1, 2))])
def test_copies_are_seen_through_a_lossy_codec(tmp_path, name, codec, side, signals):
    frames = dithered(noise(2) @ [[1, 1], [side, -side]])
    assert originals(encode(tmp_path / name, frames, codec)) == signals


def test_a_file_that_turns_to_stereo_late_is_stereo(tmp_path):
    frames = np.vstack([*[noise(1)[:, [0, 0]]] * 9, noise(2)])
    assert originals(save(tmp_path / "a.wav", frames)) == (1, 2)


def choose(files, reference=None, microphone=None, recorded=None):
    notes = []
    settings = Settings(reference_channel=reference, input_channel=microphone)
    return *choose_channels(files, settings, notes.append, recorded), " ".join(notes)


def test_two_files_give_every_signal_and_keep_a_dead_microphone(tmp_path):
    frames = np.c_[noise(2), np.zeros(RATE)][:, [0, 2, 0, 1]]
    files = [save(tmp_path / name, frames) for name in ("ref.wav", "mic.wav")]
    channels, names, notes = choose(files)
    assert channels == names == ((1, 4), (1, 2, 4))
    assert "channel 2 is silent and channel 3 is a copy of 1" in notes
    assert "--reference-channel 1,4" in notes
    assert choose(files, (3, 1), 2) == (((3, 1), (2,)),) * 2 + ("",)


@pytest.mark.parametrize(
    ("count", "named", "channels"),
    [
        (2, (None, None), ((1,), (2,))),
        (2, (None, 1), ((2,), (1,))),
        (2, (2, None), ((2,), (1,))),
        (4, (None, None), ((1,), (2, 3, 4))),
        (4, (None, 3), ((1,), (3,))),
        (4, ((3, 4), None), ((3, 4), (1, 2))),
    ],
)
def test_in_one_file_a_side_that_is_not_named_takes_what_is_left(tmp_path, count, named, channels):
    chosen, _, notes = choose([save(tmp_path / "a.wav", noise(count))], *named)
    assert chosen == channels
    assert bool(notes) == (count > 2)


def test_a_recording_knows_its_sides_and_their_numbers(tmp_path):
    files, recorded = [save(tmp_path / "a.wav", noise(4))], Layout((5, 6), (8, 1))
    assert choose(files, recorded=recorded) == (((1, 2), (3, 4)), recorded, "")
    assert choose(files, microphone=4, recorded=recorded)[0] == ((1, 2), (4,))
    assert choose(files, reference=2, recorded=recorded)[0] == ((2,), (3, 4))


def test_too_many_channels_or_too_few_are_refused(tmp_path):
    one, two, many = (save(tmp_path / f"{n}.wav", noise(n)) for n in (1, 2, 17))
    with pytest.raises(InputError, match=r"17 loudspeakers; the limit is 8.*--reference-channel"):
        choose([many, one])
    with pytest.raises(InputError, match=r"17 microphones; the limit is 16.*--input-channel"):
        choose([one, many])
    with pytest.raises(InputError, match="no channel left for the microphones"):
        choose([two], (1, 2))

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from msgspec.structs import replace

from rtflms.audio.stimulus import make_stimulus
from rtflms.files.paths import load_scene
from rtflms.settings import Settings
from rtflms.simulation.paths import SCENES, built_in_path, layout_of
from rtflms.simulation.simulator import Simulator

RATE = 8000


class Scene:
    """A simulator, and all that it has given so far."""

    def __init__(self, **values):
        self.settings = Settings(**{"path": "hybrid", "snr": 200.0} | values)
        layout = layout_of(self.settings.path)
        stimulus = make_stimulus(self.settings, RATE, len(layout.loudspeakers))
        self.simulator = Simulator(self.settings, stimulus, self._path())
        self.frames, self.gaps = np.zeros((0, layout.width), np.float32), []

    def _path(self):
        return load_scene(self.settings.path, RATE)

    def change(self, **values):
        self.settings = replace(self.settings, **values)
        self.simulator.configure(self.settings, self._path() if "path" in values else None)
        return self

    def run(self, seconds, most=1 << 20):
        end, parts = self.simulator.position + round(seconds * RATE), [self.frames]
        while (position := self.simulator.position) < end:
            frames, gap = self.simulator.read(min(most, end - position))
            parts.append(frames)
            self.gaps += [] if gap is None else [position]
        self.frames = np.concatenate(parts)
        return self

    def error_db(self, seconds, frames=20):
        """How far the microphone is from the reference through the path that is said to be true."""
        reference, microphone = self.frames.T.astype(float)
        start, predicted = round(seconds * RATE), []
        for frame in range(start, start + frames):
            path = self.simulator.true_paths(frame)[0][0]
            predicted.append(path.taps @ reference[frame - path.offset - np.arange(len(path.taps))])
        return db(microphone[start : start + frames] - predicted) - db(predicted)


def db(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float)) + 1e-30)


@pytest.mark.parametrize("path", ["loopback", "room"])
@pytest.mark.parametrize("delay", [-500.0, -3.0, 0.0, 1000.0])
def test_the_microphone_is_the_reference_through_the_delayed_path(path, delay):
    reference, microphone = Scene(path=path, delay=delay).run(9).frames.T
    echo, lag = np.convolve(reference, built_in_path(path, RATE).taps), round(delay * RATE / 1000)
    expected = np.pad(echo, (RATE, 0))[RATE - lag :][: 8 * RATE]
    assert db(microphone[: 8 * RATE] - expected) - db(expected) < -110


@pytest.mark.parametrize("stimulus", ["pink", "white", "sweep"])
def test_level_ramp_and_noise_are_as_set(stimulus):
    clean, noisy = (Scene(stimulus=stimulus, level=-24.0, snr=snr).run(17) for snr in (200, 15))
    reference, echo = clean.frames[RATE:].T
    assert db(reference) == pytest.approx(-24, abs=0.3)
    assert db(clean.frames[: RATE // 10, 0]) < -24 - 18
    assert db(echo) - db(noisy.frames[RATE:, 1] - echo) == pytest.approx(15, abs=0.3)


@pytest.mark.parametrize("ppm", [-1000.0, 30.0])
def test_drift_resamples_the_echo(ppm):
    scene = Scene(path="loopback", stimulus="white", drift=ppm).run(10)
    reference, microphone = scene.frames.T
    for start in (2 * RATE, 9 * RATE):
        x, d = (np.fft.rfft(s[start : start + 512] * np.hanning(512)) for s in scene.frames.T)
        lag = np.fft.irfft(d * x.conj(), 512 * 64).argmax() / 64
        assert lag == pytest.approx(80 + ppm * 1e-6 * (start + 290), abs=0.1)
    assert db(microphone) == pytest.approx(db(reference), abs=0.5)
    assert max(scene.error_db(seconds) for seconds in (1.5, 4.02, 9.5)) < -85


@pytest.mark.parametrize("name", SCENES)
def test_each_microphone_hears_every_loudspeaker_through_its_own_true_path(name):
    scene = Scene(path=name, drift=50.0, change_at=1.0).run(2)
    frame, rows = 2 * RATE - 1, scene.frames.T.astype(float)
    paths = scene.simulator.true_paths(frame)
    assert len({path.taps.tobytes() for row in paths for path in row}) == layout_of(name).paths
    for row, heard in zip(paths, rows[2:], strict=True):
        echoes = [
            path.taps @ played[frame - path.offset - np.arange(len(path.taps))]
            for path, played in zip(row, rows[:2], strict=True)
        ]
        assert heard[frame] == pytest.approx(sum(echoes), abs=1e-3 * heard.std())


def test_the_path_moves_on_the_frame():
    scene = Scene(change_at=2.0).run(3)
    before, after = (
        scene.simulator.true_paths(frame)[0][0].taps for frame in (2 * RATE - 1, 2 * RATE)
    )
    assert np.abs(after).argmax() - np.abs(before).argmax() == 12
    assert scene.error_db(1.999) < -100


def test_dropouts_are_flagged_and_shift_the_delay_back_and_forth():
    scene, delays = Scene(dropout_every=1.5), []
    for end in (1.4, 2.8, 4.2):
        delays.append(scene.run(1.4).simulator.true_paths(round(end * RATE))[0][0].offset)
        assert scene.error_db(end - 0.1) < -100
    assert (scene.gaps, delays) == ([12_000, 24_000], [80, 40, 80])


def test_the_talker_speaks_in_bursts_at_the_level_set():
    echo, both = (Scene(talker=talker).run(20).frames[:, 1] for talker in (None, 6.0))
    speech = both - echo
    talking = speech.reshape(-1, RATE // 10).any(axis=1)
    assert not talking[:20].any()
    assert talking[20]
    assert 0.25 < talking.mean() < 0.65
    assert np.count_nonzero(np.diff(talking)) >= 6
    phrases = speech.reshape(-1, RATE // 10)[talking]
    assert db(phrases) - db(echo[RATE:]) == pytest.approx(6, abs=1)


@pytest.mark.parametrize(
    "change",
    [{"path": "room"}, {"delay": -20.0}, {"drift": 200.0}, {"level": -50.0}, {"change_at": 1.0}],
    ids=str,
)
def test_a_change_applies_from_the_next_frame_and_the_truth_follows(change):
    scene = Scene().run(2).change(**change).run(1)
    assert db(scene.frames[2 * RATE :][:200] - Scene().run(3).frames[2 * RATE :][:200]) > -80
    assert scene.error_db(2) < -85


@pytest.mark.parametrize("change", [{"snr": 0.0}, {"talker": 0.0}], ids=str)
def test_noise_and_talker_can_be_added_while_running(change):
    assert Scene().run(2).change(**change).run(1).error_db(2, frames=2000) > -10


def test_stopping_the_drift_keeps_the_delay_that_it_built_up():
    scene = Scene(drift=130.0).run(3)
    path = scene.simulator.true_paths(3 * RATE)[0][0]
    later = scene.change(drift=0.0).run(2).simulator.true_paths(5 * RATE)[0][0]
    assert (later.taps.tolist(), later.offset) == (path.taps.tolist(), path.offset)
    assert scene.error_db(4) < -85


def test_a_new_level_keeps_the_path_true_for_a_microphone_that_leads():
    scene = Scene(delay=-200.0).run(2).change(level=-50.0).run(1)
    assert max(scene.error_db(seconds) for seconds in (1.9, 2.02, 2.5)) < -85


@examples(derandomize=True, deadline=None, max_examples=10)
@given(most=st.integers(7, 50_000), seed=st.integers(0, 1 << 70))
def test_a_seed_gives_the_same_samples_however_they_are_read(most, seed):
    values = {"snr": 20.0, "drift": 50.0, "talker": 0.0, "change_at": 2.5, "dropout_every": 1.9}
    whole, cut = (
        Scene(seed=seed, **values).run(3, size).change(snr=10.0).run(3, size)
        for size in (1 << 20, most)
    )
    assert np.array_equal(whole.frames, cut.frames)
    assert whole.gaps == cut.gaps

"""Several loudspeakers and microphones at once."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from benchmarks import scenes
from benchmarks.scenes import db, echo, misalignment_db, noise_under, room
from rtflms import Identifier, InputError, Response, identify, identify_paths

RATE, LAG = 8000, 400


def noise(rng, seconds, loudspeakers):
    return 0.1 * rng.standard_normal((seconds * RATE, loudspeakers))


def rooms(rng, microphones, loudspeakers, seconds=0.05):
    return np.array(
        [[room(rng, seconds, RATE) for _ in range(loudspeakers)] for _ in range(microphones)]
    )


def mixed(x, paths, lags=LAG):
    lags = np.broadcast_to(lags, paths.shape[:2])
    return np.column_stack([sum(map(echo, x.T, *row)) for row in zip(paths, lags, strict=True)])


def noisy(rng, y, snr_db=40):
    return y + np.column_stack([noise_under(rng, y[:, 0], snr_db) for _ in y.T])


def worst_db(found, paths, lags=LAG):
    lags = np.broadcast_to(lags, found.shape)
    return max(
        misalignment_db(one, paths[at], lags[at]) for at, one in found.items() if paths[at].any()
    )


def codes(result):
    return {finding.code for finding in result.findings}


@pytest.mark.parametrize("loudspeakers", [2, 8])
def test_it_meets_joint_least_squares(rng, loudspeakers):
    x, paths = noise(rng, 3, loudspeakers), 0.05 * rng.standard_normal((2, loudspeakers, 64))
    d = noisy(rng, mixed(x, paths), 30)
    matrix = np.hstack([sliding_window_view(v[:-LAG], 64)[:, ::-1] for v in x.T])
    best = np.linalg.solve(matrix.T @ matrix, matrix.T @ d[LAG + 63 :]).T.reshape(paths.shape)
    found = identify_paths(x, d, RATE)
    taps, offset = found.on_common_axis()
    assert db((taps[..., LAG - offset :][..., :64] - paths).ravel(), (best - paths).ravel()) < 1
    assert found.residual.shape == d.shape
    assert not any(result.findings for _, result in found.items())


def test_one_column_is_the_same_as_one_signal(rng):
    x = noise(rng, 2, 1)
    d = noisy(rng, mixed(x, rooms(rng, 2, 1)))
    found, alone = identify_paths(x, d, RATE), identify(x[:, 0], d[:, 1], RATE)
    assert np.array_equal(found[1, 0].impulse_response, alone.impulse_response)
    assert np.array_equal(found.residual[:, 1], alone.residual)


def test_paths_far_apart_keep_their_delays_under_drift(rng):
    x, ppm, lags = noise(rng, 6, 3), rng.uniform(30, 150), rng.integers(100, 2500, (2, 3))
    y = mixed(x, np.ones((2, 3, 1)), lags)
    d = noisy(rng, np.column_stack([scenes.drifting(column, ppm) for column in y.T]))
    found = identify_paths(x, d, RATE)
    (drift,) = {result.drift_ppm for _, result in found.items()}
    assert drift == pytest.approx(ppm, abs=0.2)
    delays = np.reshape([result.delay for _, result in found.items()], found.shape)
    assert np.ptp(delays - lags) < 0.1
    assert found[1, 2].timeline.delay[-1] == pytest.approx(found[1, 2].delay, abs=0.5)


@pytest.mark.parametrize("silent", [False, True], ids=["unplugged", "silent"])
def test_a_dead_loudspeaker_or_microphone_is_named_and_spoils_nothing(rng, silent):
    x, paths = noise(rng, 4, 3), rooms(rng, 3, 3)
    paths[1], paths[:, 0] = 0, 0
    d = noisy(rng, mixed(x, paths))
    x[:, 0], d[:, 1] = x[:, 0] * (not silent), d[:, 1] * (not silent)
    found = identify_paths(x, d, RATE)
    for at, result in found.items():
        assert (result.delay is not None) == paths[at].any()
        assert ("dead-microphone" in codes(result)) == (at[0] == 1)
        assert ("unheard-loudspeaker" in codes(result)) == (at[1] == 0)
    assert "Microphone 2 " in found[1, 2].findings[0].message
    assert worst_db(found, paths) < -45


@pytest.mark.parametrize("own", [0, 0.03])
@pytest.mark.parametrize("source", [scenes.white, scenes.music])
def test_a_correlated_programme_s_echo_goes_and_its_paths_are_doubted(rng, source, own):
    common, paths = source(rng, 8, RATE), rooms(rng, 1, 2, 0.15)
    x = np.column_stack(
        [common, 0.7 * np.roll(common, rng.choice([0, 3, 100])) + own * source(rng, 8, RATE)]
    )
    y = mixed(x, paths)
    d = noisy(rng, y)
    found, late = identify_paths(x, d, RATE), slice(6 * RATE, None)
    assert db(y[late, 0], (found.residual - d + y)[late, 0]) > (
        35 if source is scenes.white else 25
    )
    for at, result in found.items():
        hz, stated = result.bands.frequencies_hz, result.bands.uncertainty
        error = abs(result.response.at(hz) - Response(paths[at], RATE, LAG).at(hz))
        assert np.median(error / stated) < 3
        assert own or "correlated-references" in codes(result)


def test_sweeps_in_turn(rng):
    t = np.arange(2 * RATE) / RATE
    sweep = 0.1 * signal.chirp(t, 20, 2, 3900, "log", phi=-90) * signal.windows.tukey(len(t), 0.01)
    x = np.pad(np.kron(np.eye(3), sweep[:, None]), ((0, RATE), (0, 0)))
    paths, lags = rooms(rng, 2, 3, 0.1), rng.integers(100, 900, (2, 3))
    found, hz = (
        identify_paths(x, noisy(rng, mixed(x, paths, lags)), RATE),
        np.geomspace(50, 3500, 99),
    )
    for at, result in found.items():
        truth = Response(paths[at], RATE, lags[at]).at(hz)
        assert db(abs(truth), abs(result.response.at(hz) - truth)) > 40
        assert (result.findings, result.events, result.drift_measured) == ((), (), False)


def test_a_lost_block_moves_every_path(rng):
    x, paths = noise(rng, 6, 2), rooms(rng, 2, 2)
    y = np.r_[mixed(x, paths)[: 3 * RATE], mixed(x, paths, LAG - 128)[3 * RATE :]]
    found = identify_paths(x, noisy(rng, y), RATE)
    assert all([event.size for event in one.events] == [-128] for _, one in found.items())
    assert worst_db(found, paths, LAG - 128) < -45


def test_recordings_that_begin_apart(rng):
    x, paths = noise(rng, 14, 2), rooms(rng, 2, 2)
    paths[0] = 0
    d = noisy(rng, mixed(x, paths)[:, ::-1])[9 * RATE :, ::-1]
    assert worst_db(identify_paths(x, d, RATE), paths, LAG - 9 * RATE) < -45


def test_blocks_of_any_size_give_the_same_bits(rng):
    x, paths = noise(rng, 4, 2), rooms(rng, 3, 2)
    paths[2] = 0
    d = noisy(rng, mixed(x, paths, [[LAG], [-300], [0]]))
    stream, cuts = (
        Identifier(RATE, loudspeakers=2, microphones=3),
        np.sort(rng.integers(0, len(x), 40)),
    )
    parts = [*map(stream.process, np.split(x, cuts), np.split(d, cuts)), stream.flush()]
    whole = identify_paths(x, d, RATE)
    assert np.array_equal(np.concatenate(parts), whole.residual)
    assert np.array_equal(stream.paths().on_common_axis()[0], whole.on_common_axis()[0])


def test_yesterday_s_paths_remove_the_echo_from_the_start(rng):
    x = noise(rng, 2, 2)
    d = noisy(rng, mixed(x, rooms(rng, 2, 2, 0.01)))
    again = identify_paths(x, d, RATE, initial=identify_paths(x, d, RATE))
    assert db(d[LAG + 128 : 1000].ravel(), again.residual[LAG + 128 : 1000].ravel()) > 25


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: identify_paths(x.T, x, RATE), r"100 channels.*\(frames, channels\)"),
        (lambda x: identify_paths(x, np.zeros((100, 17)), RATE), "17 channels"),
        (lambda x: identify_paths(x, x * np.nan, RATE), "microphone"),
        (lambda x: identify_paths(x, x, RATE, initial=[1.0]), "Paths of 2 microphones"),
        (lambda x: identify(x, x, RATE), "1-D"),
        (lambda x: Identifier(RATE, loudspeakers=9), "from 1 to 8"),
        (lambda x: Identifier(RATE, microphones=3).process(x[:, 0], x), r"\(frames, 3\)"),
    ],
)
def test_wrong_shapes_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(np.zeros((100, 2)))


@pytest.mark.parametrize("loudspeakers", [1, 2])
def test_a_bit_exact_loopback_has_nothing_in_the_bands_that_were_not_played(rng, loudspeakers):
    x = signal.resample(noise(rng, 3, loudspeakers), 9 * RATE).astype(np.float32)
    x[:RATE] *= np.linspace(0, 1, RATE)[:, None]
    found = identify_paths(x, np.pad(x, ((LAG, 0), (0, 0)))[: len(x)], 3 * RATE)
    for (microphone, loudspeaker), result in found.items():
        played, empty = (
            abs(result.response.at(RATE * np.linspace(*band)))
            for band in ((0.02, 0.45), (0.6, 1.5))
        )
        assert played == pytest.approx(float(microphone == loudspeaker), abs=0.01)
        assert empty.max() < 0.1

import pytest

from rtflms.identification.diagnosis.error_classifier import Powers, State, Usual, classify

USUAL = Usual(noise=1e-4, share=1e-4)


def powers(error, microphone=1.0, predicted=1.0, tracker=None):
    return Powers(1.0, microphone, predicted, error, error, (error, tracker or error))


@pytest.mark.parametrize(
    ("now", "state"),
    [
        pytest.param(powers(2e-4), State.STEADY, id="as usual"),
        pytest.param(powers(1, predicted=1e-5), State.QUIET, id="a talker in a pause"),
        pytest.param(powers(100, microphone=101), State.DISTURBED, id="a loud talker"),
        pytest.param(powers(0.1, tracker=0.001), State.CHANGED, id="a small change"),
        pytest.param(powers(4e-4, tracker=1e-4), State.MOVING, id="a slow movement"),
        pytest.param(powers(2), State.WRONG, id="another path"),
        pytest.param(powers(1, microphone=1e-4), State.WRONG, id="the echo has stopped"),
    ],
)
@pytest.mark.parametrize("scale", [1, 1e-12])
def test_each_state_at_any_level(now, state, scale):
    *levels, trackers = now._asdict().values()
    scaled = Powers.of([scale * value for value in (*levels, *trackers)])
    assert classify(scaled, scaled, Usual(scale * USUAL.noise, USUAL.share)) is state


def test_a_tracker_that_wins_one_tick_has_shown_nothing():
    assert classify(powers(0.1, tracker=0.001), powers(0.1), USUAL) is State.DISTURBED


def test_rounding_error_is_steady_however_it_varies():
    now = powers(1e-9, tracker=1e-14)
    assert classify(now, now, Usual(1e-15, 0)) is State.STEADY


def after(usual, now, ticks):
    for _ in range(ticks):
        usual = usual.after(now, classify(now, now, usual), 0.128)
    return usual


def test_the_usual_error_comes_down_to_a_steady_one():
    assert after(Usual(1e-4), powers(1e-3), 16).error(powers(0)) == pytest.approx(1e-3, rel=0.05)


def test_trouble_becomes_usual_only_if_it_lasts():
    now = powers(0.05)
    assert classify(now, now, after(USUAL, now, 16)) is State.DISTURBED
    assert classify(now, now, after(USUAL, now, 80)) is State.STEADY


def test_a_pause_teaches_nothing():
    assert after(USUAL, powers(1, predicted=0), 50) == USUAL

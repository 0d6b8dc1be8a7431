from types import SimpleNamespace

import numpy as np
import pytest

from rtflms.identification.alignment.clock_map import ClockMap
from rtflms.identification.schedule import Schedule, search_wait_s
from rtflms.identification.solving.job import OPEN_S, TICK_S

RATE = 8000
TICK = round(TICK_S * RATE)
UNSETTLED = SimpleNamespace(settled=False, shows_time=True)


def solves_s(seconds, active=lambda _: True, searching=False, hurry=False):
    schedule, times = Schedule(RATE, 0, 0), []
    for now in range(TICK, seconds * RATE, TICK):
        schedule.tick(now, TICK_S * active(now / RATE))
        if schedule.is_due(now, None if searching else UNSETTLED):
            schedule.solved(now, hurry)
            times.append(now / RATE)
    return np.array(times)


def test_solves_come_soon_and_then_ever_less_often_up_to_a_limit():
    waits = np.diff(solves_s(60), prepend=0)
    assert waits[0] < 0.3
    assert np.diff(waits).min() > -1e-9
    assert 2 < waits[-1] < 5


def test_solves_that_teach_much_come_more_often():
    assert len(solves_s(6, hurry=True)) > len(solves_s(6))


def test_an_idle_reference_gets_no_more_solves_until_it_returns():
    times = solves_s(60, active=lambda t: not 5 < t < 40)
    assert ((times > 5) & (times < 6 + OPEN_S)).any()
    assert not ((times > 6 + OPEN_S) & (times < 40)).any()
    assert times[times > 40][0] < 41


def test_a_search_never_gives_up():
    assert np.diff(solves_s(60, lambda _: False, searching=True), append=60).max() < 1
    assert search_wait_s(0) == pytest.approx(TICK_S)


def test_lasting_trouble_is_examined_ever_less_often_and_new_trouble_soon():
    schedule = Schedule(RATE, 0, 0)
    for start in (10 * RATE, 20 * RATE):
        schedule.trouble(start)
        ticks = range(start, start + 8 * RATE, TICK)
        waits = np.diff([start, *filter(schedule.may_examine, ticks)]) / RATE
        assert TICK_S < waits[0] < 0.3
        assert np.diff(waits).min() >= 0
        assert 0.5 < waits[-1] < 1.2


def test_a_solve_of_more_audio_is_affordable_less_soon():
    young, old = Schedule(RATE, 9 * RATE, 8 * RATE), Schedule(RATE, 9 * RATE, 0)
    assert young.is_affordable(9 * RATE + RATE // 2)
    assert not old.is_affordable(9 * RATE + RATE // 2)
    assert old.is_affordable(13 * RATE)


@pytest.mark.parametrize(
    ("rate", "even", "unbeaten", "wait_s"),
    [
        (16000, False, True, 16),
        (48000, False, True, 8),
        (16000, True, True, 8),
        (16000, False, False, 8),
    ],
)
def test_a_settled_estimate_waits_longest_at_a_low_rate_with_nothing_to_follow(
    rate, even, unbeaten, wait_s
):
    settled = SimpleNamespace(
        settled=True, shows_time=True, model=SimpleNamespace(clock=ClockMap())
    )
    schedule, now = Schedule(rate, 100 * rate, 0, even=even), 100 * rate
    while not schedule.is_due(now, settled, unbeaten):
        now += rate // 4
        schedule.tick(now, 0.25)
    assert now == (100 + wait_s) * rate

"""Running a session from a test."""

import time

import numpy as np

from rtflms.engine import Session
from rtflms.files.sidecar import recorded_settings
from rtflms.settings import Settings

PATIENCE_SECONDS = 90
"""Enough to compile everything on a busy machine. It only bounds a test that is failing."""


def simulation(**values):
    """Settings for a short simulation that is cheap to run."""
    return Settings(**{"path": "hybrid", "seconds": 4.0} | values)


def started(source, settings, *commands, **options):
    session = Session(source, settings, **options)
    for command in commands:
        session.send(command)
    session.start()
    return session


def final(session):
    assert session.wait(PATIENCE_SECONDS)
    assert session.snapshot.state == "finished"
    return session.snapshot


def simulate(*commands, options=None, **values):
    snapshot = final(started("simulate", simulation(**values), *commands, **options or {}))
    assert snapshot.error is None
    return snapshot


def replay(file, settings=None):
    snapshot = final(started("replay", settings or recorded_settings(file), files=[file]))
    assert snapshot.error is None
    return snapshot


def wait_for(condition):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return value


def until(session, condition):
    """The first snapshot seen that meets `condition`."""

    def met():
        snapshot = session.snapshot
        assert condition(snapshot) or snapshot.state != "finished", snapshot.error
        return condition(snapshot) and snapshot

    return wait_for(met)


def run_on(session, seconds):
    """The snapshot after this much more audio."""
    goal = session.snapshot.seconds + seconds
    return until(session, lambda snapshot: snapshot.seconds >= goal)


def stopped(session):
    session.stop()
    return final(session)


def same_taps(one, other):
    """Whether two snapshots hold the same taps, to the bit. They must not all be zero."""
    assert one.traces[0].result.impulse_response.any()
    return len(one.traces) == len(other.traces) and all(
        a.result.offset == b.result.offset
        and np.array_equal(a.result.impulse_response, b.result.impulse_response)
        for a, b in zip(one.traces, other.traces, strict=True)
    )

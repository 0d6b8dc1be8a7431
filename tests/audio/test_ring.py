import threading
import time

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rtflms.audio.ring import Ring, push


def put(ring, start, count, broken=False):
    """Push frames that hold their own numbers, with opposite signs in the two channels."""
    numbers = np.arange(start, start + count, dtype=np.float32)[:, None]
    push(ring.header, -numbers, numbers, np.array([1, 0], np.int64), broken)
    return start + count


class Listener:
    """Reads a ring, and checks that every frame is the one that the reported gaps promise."""

    def __init__(self, ring):
        self.ring = ring
        self.next = self.skipped = 0
        self.gaps_at = []

    def read(self, most):
        frames, gap = self.ring.read(most)
        if gap is not None:
            self.next += gap
            self.skipped += gap
            self.gaps_at.append(self.next)
        expected = np.arange(self.next, self.next + len(frames))
        assert len(frames) <= most
        assert np.array_equal(frames, np.c_[expected, -expected])
        self.next += len(frames)
        return len(frames)


def test_a_full_ring_drops_whole_blocks_until_half_is_free():
    ring = Ring(10, 2)
    listener = Listener(ring)
    sent = put(ring, put(ring, 0, 9), 2)
    assert (ring.backlog, ring.lost, ring.peak_fill) == (9, 2, 0.9)
    listener.read(3)
    sent = put(ring, sent, 1)
    assert ring.lost == 3
    listener.read(1)
    put(ring, sent, 4)
    assert [listener.read(99), listener.read(99), listener.read(99)] == [5, 4, 0]
    assert (listener.gaps_at, listener.skipped) == ([12], 3)


def test_peeking_shows_only_what_waits_and_takes_nothing():
    ring = Ring(8, 2)
    put(ring, 0, 6)
    ring.read(5)
    put(ring, 6, 4)
    assert ring.peek(7)[:, 0].tolist() == [7, 8, 9]
    assert [len(ring.peek(start)) for start in (4, 5, 10, 11)] == [0, 5, 0, 0]
    assert ring.backlog == 5


def test_a_flag_on_an_empty_block_marks_the_next_frame():
    ring = Ring(8, 2)
    put(ring, 0, 0, broken=True)
    put(ring, 0, 2)
    assert ring.read(0).gap is None
    assert ring.read(8).gap == 0


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    capacity=st.integers(1, 40),
    steps=st.lists(st.tuples(st.sampled_from(["put", "flag", "read"]), st.integers(0, 45))),
)
def test_any_order_of_calls_accounts_for_every_frame(capacity, steps):
    ring = Ring(capacity, 2)
    listener, sent, flagged = Listener(ring), 0, []
    for action, count in steps:
        if action == "read":
            listener.read(count)
            continue
        lost = ring.lost
        start, sent = sent, put(ring, sent, count, action == "flag")
        if action == "flag" and count and ring.lost == lost:
            flagged.append(start)
        assert ring.lost - lost in (0, count)
        assert 0 <= ring.backlog <= capacity
    while listener.read(capacity):
        pass
    sent = put(ring, sent, 1)
    listener.read(1)
    assert (listener.next, listener.skipped) == (sent, ring.lost)
    assert set(flagged) <= set(listener.gaps_at)


def test_two_threads_pass_millions_of_frames_in_odd_blocks():
    ring, total = Ring(10_007, 2), 6_000_000
    listener, sizes = Listener(ring), np.random.default_rng(0).integers(0, 1500, 1000) * 2 + 1

    def produce():
        sent = turn = 0
        while sent < total:
            count, turn = min(sizes[turn % 1000], total - sent), turn + 1
            # Mostly wait for room, and now and then overrun on purpose.
            while turn % 200 > 10 and 2 * ring.backlog > ring.capacity and not failed.is_set():
                time.sleep(0)
            sent = put(ring, sent, count)

    failed = threading.Event()
    producer = threading.Thread(target=produce)
    producer.start()
    try:
        turn = 0
        while producer.is_alive() or ring.backlog:
            turn += 1
            if not listener.read(sizes[-turn % 997]):
                time.sleep(0)
    finally:
        failed.set()
        producer.join()
    received = listener.next - listener.skipped
    assert received + ring.lost == total
    assert received > 5_000_000

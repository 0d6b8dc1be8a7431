import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rtflms.dsp.history_buffer import HistoryBuffer


@given(st.lists(st.integers(0, 80), max_size=40))
def test_each_row_keeps_its_recent_past(sizes):
    history = HistoryBuffer(2, 50)
    for size in sizes:
        history.reserve(size)
        history.append(np.outer([1, -1], np.arange(history.end, history.end + size) + 1))
        wanted = np.arange(history.end - 50, history.end + 3)
        expected = (wanted + 1) * ((wanted >= 0) & (wanted < history.end))
        assert np.array_equal(history.read(0, history.end - 50, history.end + 3), expected)
        assert np.array_equal(history.read(1, history.end - 50, history.end + 3), -expected)


def test_samples_outside_a_range_read_as_silence():
    history = HistoryBuffer(1, 50)
    history.append(np.ones((1, 10)))
    assert history.read(0, 2, 8, within=range(4, 6)).tolist() == [0, 0, 1, 1, 0, 0]

import numpy as np
import pytest

from rtflms.identification.alignment.audio import Audio, Block, History
from rtflms.identification.alignment.clock_map import ClockMap
from rtflms.identification.alignment.lag_map import block_size, map_lags


@pytest.fixture
def audio_of():
    """Two signals as the parts see them."""

    def make(x, d, rate=8000):
        history = History(rate, len(x), 1, 1)
        history.append(Block(x[None], d[None]))
        return Audio(history, range(len(x)))

    return make


@pytest.fixture
def map_of(audio_of):
    """The lag map of a microphone at 8 kHz, over -0.5 to 1 s."""

    def make(x, d, weights=None, fitted=range(0)):
        block = block_size(8000)
        blocks = d[: len(d) // block * block].astype(np.float32).reshape(-1, block)
        weights = np.ones(len(blocks)) if weights is None else weights
        reach = range(-4000, 8000)
        return map_lags(audio_of(x, d), ClockMap(), blocks, np.float32(weights), 0, reach, fitted)[
            0
        ]

    return make

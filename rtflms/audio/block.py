"""The unit in which audio is handed on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Block(NamedTuple):
    """An unbroken stretch of audio, which may be empty."""

    frames: NDArray[np.float32]
    """One row for each frame: each loudspeaker's reference, then each microphone."""
    gap: int | None = None
    """Frames lost just before it: None with no gap, and 0 when the gap's size is unknown."""

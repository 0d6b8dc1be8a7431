"""The block filter's convolutions and correlations, for L inputs and P partitions of B taps.

Python calls these in turn. One kernel that called them all took four times as long to compile,
since numba optimises a callee again inside every caller.

    responses  (L P, B + 1): the spectra of the partitions, input by input
    past       (L, P + 2, B + 1): the spectra of the frames of x, from the one under way back
"""

import numpy as np
from numpy.typing import NDArray
from rocket_fft import c2r, r2c

from ...dsp.compiled import kernel
from ..checks import Floats

Spectra = NDArray[np.complex128]


@kernel
def transform(signals: Floats, spectra: Spectra, rows: int, forward: bool) -> None:
    """The first rows of one, from those of the other."""
    axes = np.empty(1, np.uint64)
    axes[0] = 1
    if forward:
        r2c(signals[:rows], spectra[:rows], axes, True, 1.0, 1)
    else:
        c2r(spectra[:rows], signals[:rows], axes, False, 1 / signals.shape[1], 1)


@kernel
def convolve(past: Spectra, age: int, responses: Spectra, total: Spectra) -> None:
    """The output's spectrum, for the frame that lies `age` blocks back."""
    count = len(responses) // len(past)
    for j in range(len(responses)):
        x, w = past[j // count, age + j % count], responses[j]
        for k in range(len(total)):
            total[k] = x[k] * w[k] + (total[k] if j else 0)


@kernel
def correlate(past: Spectra, pair: Spectra, gradients: Spectra) -> None:
    """Each partition's gradient, from the spectra of the errors in the last two blocks."""
    count = len(gradients) // len(past)
    for j in range(len(gradients)):
        frames = past[j // count, 1 + j % count :]
        for k in range(pair.shape[1]):
            newer, older = frames[0, k].conjugate(), frames[1, k].conjugate()
            gradients[j, k] = older * pair[0, k] + newer * pair[1, k]

"""The block filter's convolutions and correlations, for P partitions of B taps.

Python calls these in turn. One kernel that called them all took four times as long to compile,
since numba optimises a callee again inside every caller.

    responses  (P, B + 1): the spectra of the partitions
    inputs     (P + 1, B + 1): the spectra of the frames of x, newest first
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
def convolve(inputs: Spectra, responses: Spectra, age: int, total: Spectra) -> None:
    """The output's spectrum for the block `age` before the last whole one, from the whole ones."""
    for k in range(len(total)):
        total[k] = 0
    for j in range(max(-age, 0), len(responses)):
        x, w = inputs[age + j], responses[j]
        for k in range(len(total)):
            total[k] += x[k] * w[k]


@kernel
def correlate(inputs: Spectra, older: Spectra, newer: Spectra, spectra: Spectra) -> None:
    """Each partition's gradient, from the spectra of the errors in the last two blocks."""
    for j in range(len(inputs) - 1):
        x, earlier, gradient = inputs[j], inputs[j + 1], spectra[j]
        for k in range(len(gradient)):
            gradient[k] = x[k].conjugate() * newer[k] + earlier[k].conjugate() * older[k]

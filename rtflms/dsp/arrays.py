"""The names of the arrays that every layer passes around."""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.floating]
Spectra = NDArray[np.complex64]

"""Against NumPy's complex matrices."""

import numpy as np
import pytest

from rtflms.dsp.spectral_matrix import Factors, cross_spectra, product


def complex_noise(rng, *shape):
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


@pytest.mark.parametrize("signals", [1, 2, 5])
def test_the_product_and_the_inverse(rng, signals):
    cells, spectra = complex_noise(rng, signals, 12, 9), complex_noise(rng, signals, 9)
    dense, matrix = np.einsum("afk,bfk->kab", cells.conj(), cells), cross_spectra(cells)
    expected = np.einsum("kab,bk->ak", dense, spectra)
    np.testing.assert_allclose(product(matrix, spectra), expected, atol=1e-4)
    columns = [Factors.of(matrix).inverse_column(index) for index in range(signals)]
    np.testing.assert_allclose(np.transpose(columns), np.linalg.inv(dense), atol=1e-5)

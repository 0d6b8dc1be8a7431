import numba
import numpy as np

from rtflms.dsp.columnwise import WIDTH, columnwise


@columnwise
def mix(z, parts, shared, gain):
    re, im = z.complex(1)
    parts[0], parts[1] = re * gain, im * shared.shared(0)
    shared.set_total(1, re)
    z.set_complex(0, im, re)


def test_every_kind_of_row_up_to_the_next_whole_vector(rng):
    z = rng.standard_normal((2, 6 * WIDTH), np.float32).view(np.complex64)
    parts, shared = np.zeros((2, 3 * WIDTH), np.float32), np.float32([[2, 3, 4], [0, 0, 0]])
    before, done = z.copy(), slice(2 * WIDTH)
    numba.njit(lambda *operands: mix(WIDTH + 1, operands))(z, parts, shared, 0.5)
    re, im = before[1, done].real, before[1, done].imag
    np.testing.assert_allclose(parts[:, done], [re / 2, im * np.repeat([2, 3], WIDTH)], 1e-6)
    np.testing.assert_allclose(shared[1], [*re.reshape(2, -1).sum(axis=1), 0], atol=1e-5)
    assert np.array_equal(z[0], np.r_[im + 1j * re, before[0, 2 * WIDTH :]])
    assert not parts[:, 2 * WIDTH :].any()

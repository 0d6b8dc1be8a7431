import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtflms.dsp.spectrogram import band_grid, frame_size, istft, stft


@given(length=st.integers(1, 3000), about=st.integers(1, 700))
def test_the_inverse_gives_back_every_sample(length, about):
    x, size = np.random.default_rng(length).standard_normal((2, length)), frame_size(about)
    assert size >= about
    np.testing.assert_allclose(istft(stft(x, size), length), x, atol=1e-5)


def test_a_frame_is_centred_on_its_multiple_of_half_the_size():
    levels = np.sum(abs(stft(np.eye(400)[5 * 32], 64)) ** 2, axis=1)
    assert levels[5] > 0.99 * levels.sum()


def test_a_tone_lies_in_its_bin():
    cells = stft(np.sin(2 * np.pi * 9 / 64 * np.arange(640)), 64)
    assert set(abs(cells[1:-1]).argmax(axis=1)) == {9}


@pytest.mark.parametrize("size", [8, 16, 256, 1536, 6144])
def test_bands_hold_each_bin_once_and_are_a_third_of_an_octave(size):
    bands = band_grid(size)
    owners = bands.spread(np.arange(len(bands.starts)))
    assert len(owners) == size // 2 + 1
    assert owners[0] == owners[1]
    np.testing.assert_allclose(bands.mean(owners), np.arange(len(bands.starts)))
    octaves = np.log2(1 + bands.widths[1:] / bands.starts[1:])[bands.widths[1:] > 8]
    np.testing.assert_allclose(octaves, 1 / 3, atol=0.06)

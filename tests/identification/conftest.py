import warnings

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(2027)


@pytest.fixture(autouse=True)
def no_arithmetic_trouble():
    """An overflow or a division by zero is a fault, even where the result survives it."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        yield

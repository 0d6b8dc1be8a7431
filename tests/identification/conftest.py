import os
import warnings

import numpy as np
import pytest

SEEDS = range(int(os.environ.get("RTFLMS_SEEDS", "3")))


@pytest.fixture(params=SEEDS, ids="seed{}".format)
def rng(request):
    """One seed can be lucky, so a test runs on several. RTFLMS_SEEDS=20 asks for twenty."""
    return np.random.default_rng(request.param)


@pytest.fixture(autouse=True)
def no_arithmetic_trouble():
    """An overflow or a division by zero is a fault, even where the result survives it."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        yield

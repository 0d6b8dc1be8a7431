import numpy as np
import pytest


@pytest.fixture
def rng():
    """These are identities, which hold for any signal. One seed will do."""
    return np.random.default_rng(0)

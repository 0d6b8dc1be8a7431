import os

import numpy as np
import pytest


@pytest.fixture(params=range(int(os.environ.get("RTFLMS_SEEDS", "2"))), ids="seed{}".format)
def rng(request):
    return np.random.default_rng(request.param)

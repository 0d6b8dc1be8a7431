import os
import warnings
from collections import defaultdict

import numpy as np
import pytest

SEEDS = range(int(os.environ.get("RTFLMS_SEEDS", "3")))

MANY_CASES = 6


def pytest_collection_modifyitems(items):
    """The cases of a test that has many take turns at the seeds, unless RTFLMS_SEEDS is set."""
    tests = defaultdict(list)
    for item in items:
        if "rng" in getattr(getattr(item, "callspec", None), "params", ()):
            tests[item.path, item.originalname, item.callspec.params["rng"]].append(item)
    spared = {
        item
        for (*_, seed), cases in tests.items()
        for number, item in enumerate(cases)
        if len(cases) >= MANY_CASES and number % len(SEEDS) != seed
    }
    if "RTFLMS_SEEDS" not in os.environ:
        items[:] = [item for item in items if item not in spared]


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

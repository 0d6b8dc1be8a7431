"""The vector code that other processors get, run here, and the cache that keeps it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECK = """
import sys
from filters import test_recursions
from rtflms.dsp.vectors import Lanes

def portable(context, builder, real):
    return Lanes(builder, context.get_value_type(real), int(sys.argv[1]) // real.bitwidth)

Lanes.native = portable
for case in ("lowpass", "nested by 3", "antisymmetric"):
    test_recursions.test_l0_flms_follows_the_dense_recursion_at_every_length(case)
test_recursions.test_the_sign_of_zero_is_zero("lowpass", -0.0)
test_recursions.test_float32_follows_to_its_precision("lowpass")
"""

COUNT_PASSES = """
import sys
from numba.core import event

with event.install_recorder("numba:run_pass") as recorder:
    from rtflms.filters import LMS
    adaptive = LMS(4, 0.1)
    assert not recorder.buffer and "scipy.signal" not in sys.modules
    assert list(adaptive.process([1, 0], [2, 3])) == [2, 3]
print(len(recorder.buffer))
"""


def python(code, cache, *arguments):
    places = {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, env=os.environ | places, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("bits", ["256", "512"], ids=["as on ARM", "as with AVX-512"])
def test_the_portable_vector_code_follows_the_recursion(bits, tmp_path):
    python(CHECK, tmp_path, bits)


def test_a_kernel_compiles_on_first_use_and_never_again(tmp_path):
    assert int(python(COUNT_PASSES, tmp_path)) > 0
    assert int(python(COUNT_PASSES, tmp_path)) == 0

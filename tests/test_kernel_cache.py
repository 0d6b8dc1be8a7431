"""Trouble with numba's disk cache costs the time to compile, and no more."""

import runpy
import shutil
from pathlib import Path

import numba
import pytest

import rtflms

MODULE = """
from numba import types
from rtflms.dsp.compiled import c_function, kernel

def triple(x):
    return 3 * x

@kernel
def double(x):
    return 2 * x
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Import the module afresh and call its kernels. Gives how many came from the cache."""
    (tmp_path / "kernels.py").write_text(MODULE)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")
    # No folder can be made under a file, even by root.
    for home in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(home, str(tmp_path / "kernels.py"))

    def call(before=lambda: None):
        names = runpy.run_path(str(tmp_path / "kernels.py"), run_name=__name__)
        before()
        assert names["double"](4) == 8
        triple = names["c_function"](names["triple"], numba.intc(numba.intc))
        assert triple.ctypes(4) == 12
        return len(names["double"].stats.cache_hits) + triple.cache_hits

    return call


def test_with_no_writable_folder_it_compiles(run, tmp_path):
    (tmp_path / "__pycache__").touch()
    assert run() == 0


def test_a_folder_that_stops_being_writable(run, tmp_path):
    def spoil():
        shutil.rmtree(tmp_path / "__pycache__")
        (tmp_path / "__pycache__").touch()

    assert run(before=spoil) == 0


@pytest.mark.parametrize("kept_bytes", [0, 40])
@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_file_is_compiled_again_and_replaced(run, tmp_path, pattern, kept_bytes):
    run()
    for file in tmp_path.rglob(pattern):
        file.write_bytes(file.read_bytes()[:kept_bytes])
    assert [run(), run()] == [0, 2]


def test_no_kernel_goes_round_that_cache():
    files = Path(rtflms.__file__).parent.rglob("*.py")
    assert [file.name for file in files if b"cache=True" in file.read_bytes()] == ["compiled.py"]

"""Other people's LMS filters, and the loop that a C programmer would write, as jobs to time.

Each function returns a job that runs over all of x and d, or None if its library is missing.
"""

import ctypes
import ctypes.util
import shutil
import subprocess
import tempfile
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .measure import Job

Signal = NDArray[np.float32]

_PLAIN_LMS = """
void run(int taps, float mu, long n, const float *restrict x, const float *restrict d,
         float *restrict w, float *restrict e) {
    for (long k = 0; k < n; k++) {
        float y = 0;
        for (int i = 0; i < taps; i++) y += w[i] * x[k + i];
        e[k] = d[k] - y;
        float g = mu * e[k];
        for (int i = 0; i < taps; i++) w[i] += g * x[k + i];
    }
}
"""
# The loop is in C too, so that liquid-dsp pays nothing for Python.
_LIQUID_NLMS = """
void *eqlms_rrrf_create(float *, unsigned);
int eqlms_rrrf_push(void *, float), eqlms_rrrf_execute(void *, float *);
int eqlms_rrrf_step(void *, float, float), eqlms_rrrf_destroy(void *);

void run(int taps, float mu, long n, const float *x, const float *d, float *w, float *e) {
    void *filter = eqlms_rrrf_create(w, taps);
    for (long k = 0; k < n; k++) {
        float y;
        eqlms_rrrf_push(filter, x[k + taps - 1]);
        eqlms_rrrf_execute(filter, &y);
        eqlms_rrrf_step(filter, d[k], y);
        e[k] = d[k] - y;
    }
    eqlms_rrrf_destroy(filter);
}
"""


def plain_c(taps: int, mu: float, x: Signal, d: Signal) -> Job | None:
    """LMS in two loops, built with -O3 -march=native -ffast-math."""
    return _c_job(_build(_PLAIN_LMS), taps, mu, x, d)


def liquid(taps: int, mu: float, x: Signal, d: Signal) -> Job | None:
    """liquid-dsp's NLMS equaliser, at its own default step."""
    name = ctypes.util.find_library("liquid")
    if name is None:
        return None
    ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
    return _c_job(_build(_LIQUID_NLMS), taps, mu, x, d)


def padasip(taps: int, mu: float, x: Signal, d: Signal, kind: str = "LMS") -> Job | None:
    """padasip's LMS, RLS, or AP of order 4. Building its matrix of inputs is not counted."""
    if not find_spec("padasip"):
        return None
    from padasip.filters import FilterAP, FilterLMS, FilterRLS

    makers = {
        "LMS": partial(FilterLMS, mu=mu),
        "AP": partial(FilterAP, mu=0.5, order=4),
        "RLS": partial(FilterRLS, mu=0.9999),
    }
    rows = np.lib.stride_tricks.sliding_window_view(_padded(x, taps), taps).astype(float)
    return lambda: makers[kind](taps, w="zeros").run(d, rows)


def pyroomacoustics(taps: int, mu: float, x: Signal, d: Signal) -> Job | None:
    """pyroomacoustics' NLMS."""
    if not find_spec("pyroomacoustics"):
        return None
    from pyroomacoustics.adaptive import NLMS

    def job() -> None:
        nlms = NLMS(taps)
        for sample, wanted in zip(x, d, strict=True):
            nlms.update(sample, wanted)

    return job


def _padded(x: Signal, taps: int) -> Signal:
    return np.pad(x, (taps - 1, 0))


@cache
def _build(source: str) -> ctypes.CDLL | None:
    compiler = shutil.which("gcc") or shutil.which("cc")
    if compiler is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        code, part, library = (Path(folder, f"loop.{end}") for end in ("c", "o", "so"))
        code.write_text(source)
        flags = ["-O3", "-march=native", "-ffast-math", "-fPIC"]
        subprocess.run([compiler, *flags, "-c", code, "-o", part], check=True)
        # Linking with -ffast-math would flush denormals in the whole process, and hide our cliffs.
        subprocess.run([compiler, "-shared", part, "-o", library], check=True)
        return ctypes.CDLL(str(library))


def _c_job(library: ctypes.CDLL | None, taps: int, mu: float, x: Signal, d: Signal) -> Job | None:
    if library is None:
        return None
    floats = np.ctypeslib.ndpointer(np.float32, flags="C")
    library.run.argtypes = [ctypes.c_int, ctypes.c_float, ctypes.c_long, *[floats] * 4]
    padded, e = _padded(x, taps), np.empty_like(d)

    def job() -> Signal:
        library.run(taps, mu, len(d), padded, d, np.zeros(taps, np.float32), e)
        return e

    return job

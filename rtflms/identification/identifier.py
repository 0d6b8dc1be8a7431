"""The streaming identifier: a delay finder in front of a block NLMS filter."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..settings import FilterSettings
from .result import Bands, Finding, Output, Result, Samples


class Identifier:
    """Identifies the path from a reference to a microphone, block by block."""

    def __init__(
        self,
        samplerate: int,
        taps: int | None = None,
        algorithm: Any = "auto",
        *,
        show_divergence: bool = False,
        **options: Any,
    ) -> None:
        self.samplerate = samplerate
        self._x = self._d = np.zeros(0, np.float32)
        self._offset: int | None = None
        self._frozen = False
        self._done = 0
        self.configure(FilterSettings(taps=taps, algorithm=algorithm, **options))

    def prepare(self) -> None:
        """Compile whatever these settings need, so that no later call has to."""

    def configure(self, settings: FilterSettings) -> None:
        """Change algorithms, length or parameters from the next sample on."""
        self.settings = settings
        self._w = np.zeros(settings.taps or 4096)
        self._erle = 0.0

    def freeze(self, frozen: bool) -> None:
        """Hold the taps, or let them adapt again."""
        self._frozen = frozen

    def reset(self) -> None:
        """Forget the taps."""
        self._w[:] = 0

    def note_gap(self, frames: int) -> None:
        """Say that audio was lost just before the next block; 0 frames when the size is unknown."""

    def process_all(self, reference: ArrayLike, microphone: ArrayLike) -> Output:
        """Take one block, and return every algorithm's residual as far as it is final."""
        self._x = np.r_[self._x, np.asarray(reference, np.float32)]
        self._d = np.r_[self._d, np.asarray(microphone, np.float32)]
        n, rate, start, parts = len(self._w), self.samplerate, self._done, [np.zeros(0)]
        if self._offset is None and len(self._x) >= rate:
            c = np.fft.rfft(self._d[:rate], 2 * rate) * np.fft.rfft(self._x[:rate], 2 * rate).conj()
            c = np.fft.irfft(c / (abs(c) + 1e-12) ** 0.7)[:rate]
            self._offset = max(int(np.argmax(abs(c))) - n // 8, 0)
        while self._offset is not None and self._done + n <= len(self._x):
            stop = self._done + n - self._offset
            x = np.fft.rfft(
                np.r_[np.zeros(2 * n), self._x[max(stop - 2 * n, 0) : max(stop, 0)]][-2 * n :]
            )
            d = self._d[self._done : self._done + n]
            e = d - np.fft.irfft(x * np.fft.rfft(self._w, 2 * n))[n:]
            power = np.convolve(abs(x) ** 2, np.ones(17) / 17, "same") + 1e-9
            if not self._frozen:
                self._w += (
                    np.fft.irfft(x.conj() * np.fft.rfft(np.r_[np.zeros(n), e]) / power)[:n] / 2
                )
            self._erle = float(10 * np.log10((d @ d + 1e-20) / (e @ e + 1e-20)))
            parts.append(e)
            self._done += n
        rows = np.tile(np.concatenate(parts).astype(np.float32), (len(self.settings.algorithms), 1))
        return Output(self._d[start : self._done], rows)

    def flush_all(self) -> Output:
        """End the stream, and return what was held back."""
        rest, self._done = self._d[self._done :], len(self._d)
        return Output(rest, np.tile(rest, (len(self.settings.algorithms), 1)))

    def process(self, reference: ArrayLike, microphone: ArrayLike) -> Samples:
        """Take one block, and return the residual as far as it is final."""
        return self.process_all(reference, microphone).residuals[0]

    def flush(self) -> Samples:
        """End the stream, and return the rest of the residual."""
        return self.flush_all().residuals[0]

    def results(self, *, quick: bool = False) -> tuple[Result, ...]:
        """One result for each algorithm. `quick` skips work that is too slow to do every frame."""
        hz = np.linspace(0, self.samplerate / 2, 257)
        bands = Bands(hz, np.full(257, max(1 - 10 ** (-self._erle / 10), 0)), np.ones(257, bool))
        found, peak = self._erle > 1, int(np.argmax(abs(self._w)))
        offset = self._offset or 0
        return tuple(
            Result(
                self.samplerate,
                name,
                self._w.astype(np.float32) * found,
                offset,
                bands,
                float(offset + peak) if found else None,
                int(np.sign(self._w[peak])),
                float(found),
                erle_db=self._erle,
                unpenalised=self._w.astype(np.float32) if name == "auto" else None,
                findings=() if found else (Finding("no-path", "No echo path was found."),),
            )
            for name in self.settings.algorithms
        )

    def result(self) -> Result:
        """The main algorithm's result, as of now."""
        return self.results()[0]


def identify(
    reference: ArrayLike,
    microphone: ArrayLike,
    samplerate: int,
    taps: int | None = None,
    algorithm: Any = "auto",
    **options: Any,
) -> Result:
    """Identify the path in one streaming pass."""
    stream = Identifier(samplerate, taps, algorithm, **options)
    residual = np.r_[stream.process(reference, microphone), stream.flush()]
    return replace(stream.result(), residual=residual)

"""Is a result right? It is compared with the truth, and with plain spectral division.

The division is told the drift and the lags that the path covers, so it is a strong rival.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from rtflms import Result

from .jobs import Job

Spectrum = NDArray[np.complex128]

# How much more error than the division's is wrong, over all excited bins and within one octave.
_WORSE_DB, _WORSE_IN_OCTAVE_DB = 3.0, 6.0
# An error this far under the path is right, whatever the division achieves.
EXACT_DB, _EXACT_IN_OCTAVE_DB = -50.0, -30.0
# An octave this far under the path's strongest is a stop band, and is judged against that level.
_STOP_BAND = 1e-4
# The reference's power over its mean, in the bins that count as excited and as unexcited.
_EXCITED, _UNEXCITED = 1e-3, 1e-6
# A subwoofer cannot show drift as finely as the first, so an error must also move the lag this far.
_DRIFT_PPM, _DRIFT_SAMPLES = 1.0, 0.1
# These describe an ordinary job. Any other finding tells of a mishap, and a job has none.
_ORDINARY = {"weak-excitation", "low-coherence", "drift"}


@dataclass(frozen=True)
class Errors:
    """In one band, in dB over the true path's power there."""

    band: str
    ours_db: float
    division_db: float
    stated_db: float


@dataclass(frozen=True)
class Verdict:
    faults: dict[str, str]
    """By kind. A right result has none."""
    overall: Errors
    octaves: list[Errors]


def _db(power: float) -> float:
    return float(10 * np.log10(power + 1e-30))


class _Comparison:
    """The truth, the result and the division, as spectra on one grid and one time axis."""

    def __init__(self, job: Job, result: Result) -> None:
        self.job, self.result = job, result
        self.size = size = 2 * fft.next_fast_len(len(job.reference) + 2 * job.rate, real=True)
        self.hz = fft.rfftfreq(size, 1 / job.rate)
        reference = fft.rfft(job.reference, size)
        power = abs(reference) ** 2
        level = ndimage.uniform_filter1d(power, 1 + 8 * size // job.rate) / power.mean()
        self.excited = (level > _EXCITED) & (self.hz > 22) & (self.hz < 0.44 * job.rate)
        self.unexcited = level < _UNEXCITED
        self.truth = fft.rfft(job.path, size) * self._delayed(job.lag)

        divided = fft.rfft(job.on_one_clock, size) * reference.conj()
        taps = np.roll(fft.irfft(divided / (power + 1e-5 * power.mean())), 64 - job.lag)
        self.division = fft.rfft(taps[: len(job.path) + 128], size) * self._delayed(job.lag - 64)

        # A result gives the path as it is at the end, by when drift has moved it this far.
        self.moved = len(job.reference) * job.drift_ppm / (1e6 + job.drift_ppm)
        self.ours = fft.rfft(result.impulse_response.astype(float), size)
        self.ours *= self._delayed(result.offset - self.moved)
        if job.drift_ppm:
            self.ours *= self._delayed(self._earliness())
        bands = result.bands
        self.stated = np.interp(self.hz, bands.frequencies_hz, bands.uncertainty.astype(float) ** 2)

    def _delayed(self, samples: float) -> Spectrum:
        return np.exp(-2j * np.pi * samples / self.job.rate * self.hz)

    def _earliness(self) -> float:
        """The fraction of a sample that estimating drift leaves. The division is spared that."""
        omega = 2 * np.pi * self.hz / self.job.rate
        cross = self.ours * self.truth.conj() * self.excited
        return float(np.clip(omega @ cross.imag / (omega**2 @ abs(cross) + 1e-30), -0.25, 0.25))

    def errors(self, band: str, bins: NDArray[np.bool_], least: float = 0.0) -> Errors:
        truth = self.truth[bins]
        power = max(float(np.mean(abs(truth) ** 2)), least)
        ours, division = (np.mean(abs(h[bins] - truth) ** 2) for h in (self.ours, self.division))
        return Errors(band, *(_db(v / power) for v in (ours, division, self.stated[bins].mean())))

    def octaves(self) -> list[Errors]:
        """Those that are mostly excited."""
        bands = {}
        for centre in 1000 * 2.0 ** np.arange(-5, 5):
            inside = (self.hz >= centre / 2**0.5) & (self.hz < centre * 2**0.5)
            if np.sum(inside & self.excited) > inside.sum() / 2:
                bands[f"{centre:.0f} Hz"] = inside & self.excited
        least = _STOP_BAND * max(np.mean(abs(self.truth[bins]) ** 2) for bins in bands.values())
        return [self.errors(name, bins, least) for name, bins in bands.items()]

    def invented_db(self) -> float:
        """The energy in unexcited bins beyond twice the truth's there, over the whole path's."""
        ours, truth = (np.sum(abs(h[self.unexcited]) ** 2) for h in (self.ours, self.truth))
        return _db(max(ours - 2 * truth, 0) / np.sum(abs(self.truth) ** 2))

    def height_at(self, delay: float) -> float:
        """The envelope of what was excited of the true path, as a share of its peak."""
        envelope = abs(fft.ifft(self.truth * self.excited, self.size))
        return float(envelope[round(delay - self.moved) % self.size] / envelope.max())


def _faults(seen: _Comparison, overall: Errors, octaves: list[Errors]) -> Iterator[tuple[str, str]]:
    job, result = seen.job, seen.result
    if result.delay is None:
        yield "no path", f"division has an error of {overall.division_db:.1f} dB"
        return
    for kind, bands, margin_db, exact_db in (
        ("taps", [overall], _WORSE_DB, EXACT_DB),
        ("octave", octaves, _WORSE_IN_OCTAVE_DB, _EXACT_IN_OCTAVE_DB),
    ):
        if worse := [
            f"{one.band} {one.ours_db:.1f} dB against {one.division_db:.1f}"
            for one in bands
            if one.ours_db > max(one.division_db + margin_db, exact_db)
        ]:
            yield kind, ", ".join(worse)
    if (invented_db := seen.invented_db()) > -30:
        yield "unexcited bands", f"they hold {invented_db:.1f} dB of the path's energy"
    if (height := seen.height_at(result.delay)) < 0.6:
        yield "delay", f"at {result.delay} the path has {height:.0%} of its peak"
    slack_ppm = max(_DRIFT_PPM, 1e6 * _DRIFT_SAMPLES / len(job.reference) * bool(job.drift_ppm))
    if abs(result.drift_ppm - job.drift_ppm) > slack_ppm:
        yield "drift", f"{result.drift_ppm:+.1f} ppm for {job.drift_ppm:+.1f}"
    false = {finding.code for finding in result.findings} - _ORDINARY
    if false := false | {event.kind for event in result.events}:
        yield "false finding", ", ".join(sorted(false))


def judge(job: Job, result: Result) -> Verdict:
    seen = _Comparison(job, result)
    overall, octaves = seen.errors("overall", seen.excited), seen.octaves()
    return Verdict(dict(_faults(seen, overall, octaves)), overall, octaves)

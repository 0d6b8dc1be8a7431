"""What an identifier reports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..analysis.harmonics import Harmonics
from ..analysis.response import Response
from ..analysis.uncertainty import Bands
from ..dsp.arrays import Samples
from ..filters.feature_matrix import Feature


@dataclass(frozen=True)
class Finding:
    """One reason why a result is limited, and what to do about it."""

    code: str
    message: str


EventKind = Literal["dropout", "delay-jump", "path-change", "echo-stopped", "echo-resumed"]
_EVENT_WORDS = {
    "dropout": ("dropout", " of {:,.0f} frames"),
    "delay-jump": ("delay jumped", " by {:+,.1f} samples"),
    "path-change": ("path changed", ", gain {:+z.1f} dB"),
    "echo-stopped": ("echo stopped", ""),
    "echo-resumed": ("echo resumed", ""),
}


@dataclass(frozen=True)
class Event:
    """Something that happened during a run."""

    seconds: float
    kind: EventKind
    size: float | None = None
    """Frames lost in a dropout, samples gained in a jump, or the gain of a new path in dB."""

    @property
    def text(self) -> str:
        """What happened, in a few words."""
        words, size = _EVENT_WORDS[self.kind]
        return words if self.size is None else words + size.format(self.size)


@dataclass(frozen=True)
class Timeline:
    """The run in rows, each for the audio since the one before. NaN stands for not known."""

    seconds: Samples
    delay: Samples
    """The lag of the strongest arrival, in samples."""
    drift_ppm: Samples
    gain_db: Samples
    """The energy of the path, scaled to the level of the echo in that row."""
    erle_db: Samples


@dataclass(frozen=True)
class Result:
    """The path as one algorithm sees it. Lags are in samples, positive for a late microphone."""

    samplerate: int
    algorithm: str
    impulse_response: Samples
    """The taps, at true gain. With no path they are all zero."""
    offset: int
    """The lag of the first tap."""
    bands: Bands
    delay: float | None = None
    """The lag of the strongest arrival, or None when there is no path."""
    polarity: int = 0
    """The sign of the strongest arrival: 1, -1, or 0 where that is unknown."""
    confidence: float = 0.0
    """The share of the audio band, by octaves, whose response is known. From 0 to 1."""
    drift_ppm: float = 0.0
    """Positive when the delay grows, and 0 where it was not measured."""
    drift_measured: bool = False
    """False where the reference could not show drift, as in one pass of a sweep."""
    erle_db: float = 0.0
    """Echo removed over the last few seconds with an active reference."""
    return_loss_db: float | None = None
    """The reference's power over its echo's."""
    tail_ms: float | None = None
    """From the strongest arrival to where the path sinks into the noise."""
    noise_floor_dbfs: float | None = None
    """The usual power of what the path leaves of the microphone, apart from steady tones."""
    unpenalised: Samples | None = None
    """From `auto`: the taps before any penalty."""
    feature: str | None = None
    """The feature in use, as `--feature` spells it."""
    learned_feature: Feature | None = None
    """F itself, where it was learned. It has a column for each tap of `impulse_response`."""
    penalty_gain_db: float | None = None
    """From `auto`: its estimate of how much error the penalties removed in the measured bands."""
    diverged: str | None = None
    """Why the filter stopped adapting, where divergence is shown and not raised."""
    findings: tuple[Finding, ...] = ()
    events: tuple[Event, ...] = ()
    timeline: Timeline = field(default_factory=lambda: Timeline(*np.zeros((5, 0))))
    residual: Samples | None = None
    """From `identify`: the microphone minus the predicted echo."""
    harmonics: Harmonics | None = None
    """From a logarithmic sweep. A quick result has none."""

    @property
    def response(self) -> Response:
        """The taps, with their rate and their lags."""
        return Response(self.impulse_response, self.samplerate, self.offset)


@dataclass(frozen=True)
class Paths:
    """`paths[m, l]` is the `Result` from loudspeaker l to microphone m, counted from 0."""

    rows: tuple[tuple[Result, ...], ...]
    residual: Samples | None = None
    """From `identify_paths`: what is left of the microphones, with a column for each."""

    def __getitem__(self, index: tuple[int, int]) -> Result:
        microphone, loudspeaker = index
        return self.rows[microphone][loudspeaker]

    @property
    def shape(self) -> tuple[int, int]:
        """How many microphones and loudspeakers there are."""
        return len(self.rows), len(self.rows[0])

    def items(self) -> Iterator[tuple[tuple[int, int], Result]]:
        """Each path's index and its result."""
        for microphone, row in enumerate(self.rows):
            yield from (((microphone, index), result) for index, result in enumerate(row))

    def on_common_axis(self) -> tuple[Samples, int]:
        """The taps by microphone, loudspeaker and lag, and the lag of the first."""
        there = {at: one for at, one in self.items() if one.delay is not None} or {
            (0, 0): self[0, 0]
        }
        first = min(one.offset for one in there.values())
        stop = max(one.offset + len(one.impulse_response) for one in there.values())
        taps = np.zeros((*self.shape, stop - first), np.float32)
        for at, one in there.items():
            taps[at][one.offset - first :][: len(one.impulse_response)] = one.impulse_response
        return taps, first


@dataclass(frozen=True)
class Output:
    """The stretch of audio that became final in one call."""

    microphones: Samples
    """A row for each."""
    by_microphone: Samples
    """The residuals, by microphone, algorithm and sample. The main algorithm is the first."""

    @classmethod
    def joined(cls, parts: Sequence["Output"]) -> "Output":
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.microphones for part in parts], axis=-1),
            np.concatenate([part.by_microphone for part in parts], axis=-1),
        )

    @property
    def microphone(self) -> Samples:
        """The first."""
        return self.microphones[0]

    @property
    def residuals(self) -> Samples:
        """The first microphone's, with a row for each algorithm."""
        return self.by_microphone[0]

    @property
    def residual(self) -> Samples:
        """The main algorithm's. With several microphones it has a column for each."""
        rows = self.by_microphone[:, 0]
        return rows[0] if len(rows) == 1 else rows.T

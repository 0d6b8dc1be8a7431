"""The streaming identifier that every interface uses."""

from dataclasses import replace
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike

from .. import schema
from ..algorithms import ALGORITHMS, AUTO
from ..dsp.arrays import Samples
from ..dsp.resampler import resampled
from ..dsp.signals import significant_dc, stretch
from ..dsp.transform import rfft
from ..errors import InputError
from ..filters import features
from ..filters.checks import real_array, require_finite, whole_number
from ..filters.family import create
from ..settings import MAX_SAMPLERATE, MIN_SAMPLERATE, FilterSettings
from . import outcome
from .alignment.audio import Audio, Block, History
from .diagnosis.levels import Levels
from .investigation import Investigation, Knowledge
from .pipeline import Pipeline
from .result import Event, Output, Result
from .schedule import search_wait_s
from .search import Request

HOLD_BACK_S = 2.0
"""The most audio that waits for the path to be found, so as to be gone over again."""

EARLIEST_S, LATEST_S = -0.5, 1.0
# A path's strongest part can lie this long after its bulk delay.
_RISE_S = 0.3
# The open audio of the longest filter, that filter, and the lags mapped beyond it fit in this.
_HISTORY_S = 60.0
# The most audio that is taken in before it is processed.
_PIECE_S = 1.0


class Identifier:
    """Identifies the path from a reference to a microphone, block by block.

    `taps=None` lets the length follow the path. `options` are the other fields of
    `FilterSettings`, such as `feature`, `mu` and `compare`. A filter that diverges raises
    `DivergenceError`, or with `show_divergence` stops and says so in its result.

    Nothing depends on how the audio is cut into blocks. One thread may use it at a time.
    """

    def __init__(
        self,
        samplerate: float,
        taps: int | None = None,
        algorithm: str = AUTO.name,
        *,
        show_divergence: bool = False,
        **options: Any,
    ) -> None:
        whole = isinstance(samplerate, Real) and float(samplerate).is_integer()
        self.samplerate = whole_number(
            "samplerate", int(samplerate) if whole else samplerate, MIN_SAMPLERATE, MAX_SAMPLERATE
        )
        self._show_divergence = show_divergence
        self._history = History(self.samplerate, self._samples(_HISTORY_S), 1, 1)
        self._pipeline: Pipeline | None = None
        self._levels = Levels()
        self._dropouts: list[Event] = []
        self._returned = self._position = self._due = self._scanned = 0
        self._look_at = self._samples(search_wait_s(0))
        self._frozen = self._ended = False
        values = {"taps": taps, "algorithm": algorithm, **options}
        plain = {key: _as_setting(value, self.samplerate) for key, value in values.items()}
        self.configure(schema.convert(plain, FilterSettings))

    def configure(self, settings: FilterSettings) -> None:
        """Change algorithms, length or parameters from the next hop on, keeping the taps."""
        if any(ALGORITHMS[name].uses("feature") for name in settings.algorithms):
            fixed = features.parse(settings.feature, self.samplerate).taps
            settings = structs.replace(settings, taps=settings.taps or fixed)
        self._stand_ins = [
            create(name, settings, settings.taps or 256, self.samplerate)
            for name in settings.algorithms
            if name != AUTO.name
        ]
        self._history.reserve(self._samples(_HISTORY_S / 2) + 6 * (settings.taps or 0))
        delays = range(self._samples(EARLIEST_S - 0.05), self._samples(LATEST_S + _RISE_S))
        self._request = Request(settings.taps, delays)
        self.settings, self._due = settings, 0
        self._nothing = Output(
            np.zeros(0, np.float32), np.zeros((len(settings.algorithms), 0), np.float32)
        )
        if self._pipeline:
            self._pipeline.configure(self._request, settings)

    def prepare(self) -> None:
        """Compile whatever these settings need, so that no later call has to."""
        _rehearse()
        for stand_in in self._stand_ins:
            stand_in.prepare()

    def freeze(self, frozen: bool) -> None:
        """Hold the taps, or let them adapt again."""
        self._frozen = frozen
        if self._pipeline:
            self._pipeline.auto.frozen = frozen

    def reset(self) -> None:
        """Forget the taps, and keep the delay and the drift."""
        if self._pipeline:
            self._pipeline.reset()
            self._due = 0

    def note_gap(self, frames: int) -> None:
        """Say that audio was lost before the next block. The delay is followed either way."""
        self._dropouts.append(Event(self._history.end / self.samplerate, "dropout", frames or None))

    def process(self, reference: ArrayLike, microphone: ArrayLike) -> Samples:
        """Take one block of any length, and return the residual as far as it is final."""
        return self.process_all(reference, microphone).residuals[0]

    def flush(self) -> Samples:
        """End the stream, and return the rest of the residual."""
        return self.flush_all().residuals[0]

    def result(self) -> Result:
        """The main algorithm's result, as of now."""
        return self.results()[0]

    def process_all(self, reference: ArrayLike, microphone: ArrayLike) -> Output:
        """As `process`, with every algorithm's residual and the microphone that they go with."""
        x, d = _signal("reference", reference), _signal("microphone", microphone)
        if len(x) != len(d):
            raise InputError(
                "A block's reference and microphone must be equally long, "
                f"not {len(x)} and {len(d)} samples."
            )
        if self._ended:
            raise InputError("This stream has been flushed. Make a new Identifier for more audio.")
        outputs, piece = [], self._samples(_PIECE_S)
        for at in range(0, len(x), piece):
            self._history.append(Block(x[None, at : at + piece], d[None, at : at + piece]))
            if self._history.end >= self._due:
                outputs += self._catch_up()
        return self._joined(outputs)

    def flush_all(self) -> Output:
        """As `flush`, with every algorithm's residual."""
        end = self._history.end
        if self._ended:
            return self._joined([])
        self._ended = True
        self._scan()
        if not self._pipeline:
            self._look(end)
        if not self._pipeline:
            return self._pass_through(end)
        return self._joined(self._collect(self._pipeline.advance() + self._pipeline.finish()))

    def results(self, *, quick: bool = False) -> tuple[Result, ...]:
        """One result for each algorithm. `quick` leaves out the audio since the last solve."""
        self._scan()
        end, dropouts = self._history.end, tuple(self._dropouts)
        young = end < self._samples(HOLD_BACK_S) and not self._ended
        run = outcome.Run(
            self.samplerate, self.settings, self._levels, dropouts, (EARLIEST_S, LATEST_S), young
        )
        return (
            outcome.results(run, self._pipeline, end, quick)
            if self._pipeline
            else outcome.no_path(run)
        )

    def _samples(self, seconds: float) -> int:
        return round(seconds * self.samplerate)

    def _scan(self) -> None:
        history, start, self._scanned = self._history, self._scanned, self._history.end
        self._levels.add(
            *(
                side.read(0, start, history.end)
                for side in (history.references, history.microphones)
            )
        )

    def _catch_up(self) -> list[Output]:
        """Do all that the audio so far allows, and note when there will be more to do."""
        self._scan()
        outputs = []
        while not self._pipeline and self._look_at <= self._history.end:
            self._look(self._look_at)
            overdue = self._look_at - self._samples(HOLD_BACK_S)
            outputs.append(self._pass_through(0 if self._pipeline else overdue))
        if self._pipeline:
            outputs += self._collect(self._pipeline.advance())
        self._due = self._pipeline.due if self._pipeline else self._look_at
        return outputs

    def _look(self, now: int) -> None:
        self._look_at = now + self._samples(search_wait_s(now / self.samplerate))
        recent = self._history.references.read(0, max(now - self._samples(HOLD_BACK_S), 0), now)
        audio = Audio(self._history, range(now), significant_dc(recent) if now else 0.0)
        found = Investigation(audio, self._request, now).run(Knowledge(0))
        if found.estimate:
            self._position = start = min(found.estimate.model.start, self._returned)
            self._pipeline = Pipeline(
                audio,
                start,
                replace(found, start=start),
                self._request,
                self.settings,
                self._show_divergence,
            )
            self._pipeline.auto.frozen = self._frozen

    def _pass_through(self, stop: int) -> Output:
        """With no path, the residual is the microphone."""
        start, self._returned = self._returned, max(stop, self._returned)
        d = self._history.microphones.read(0, start, self._returned).copy()
        return Output(d, np.tile(d, (len(self.settings.algorithms), 1)))

    def _collect(self, parts: list[Samples]) -> list[Output]:
        """Audio that was passed through is gone over again, but not returned again."""
        outputs = []
        for part in parts:
            skip = max(self._returned - self._position, 0)
            self._position += part.shape[1]
            if self._position > self._returned:
                d = self._history.microphones.read(0, self._returned, self._position).copy()
                outputs.append(Output(d, part[:, skip:]))
                self._returned = self._position
        return outputs

    def _joined(self, outputs: list[Output]) -> Output:
        if len(outputs) <= 1:
            return outputs[0] if outputs else self._nothing
        return Output(
            np.concatenate([o.microphone for o in outputs]),
            np.concatenate([o.residuals for o in outputs], axis=1),
        )


def identify(
    reference: ArrayLike,
    microphone: ArrayLike,
    samplerate: float,
    taps: int | None = None,
    algorithm: str = AUTO.name,
    **options: Any,
) -> Result:
    """Identify the path in one streaming pass. The residual has the microphone's length.

    The two signals start together, and the reference counts as silent after its end.
    """
    stream = Identifier(samplerate, taps, algorithm, **options)
    x, d = (
        real_array("reference", reference, np.float32),
        real_array("microphone", microphone, np.float32),
    )
    x = x[: len(d)] if len(x) >= len(d) else stretch(x, 0, len(d))
    residual = np.concatenate([stream.process(x, d), stream.flush()])
    return replace(stream.result(), residual=residual)


def _as_setting(value: Any, samplerate: int) -> Any:
    """Settings hold only what a file can, so a feature is passed on as its name."""
    if not isinstance(value, features.Feature):
        return value.item() if isinstance(value, np.generic) else value
    if value.taps or features.parse(str(value), samplerate) != value:
        raise InputError(
            f"The feature {value} cannot be named at {samplerate} Hz. Give bandpass this sample "
            "rate; save a matrix with numpy.save and pass the file's name."
        )
    return str(value)


def _signal(name: str, values: ArrayLike) -> Samples:
    return require_finite(name, real_array(name, values, np.float32))


@cache
def _rehearse() -> None:
    """A short run through a smooth path, and what that does not call, loads every kernel."""
    x = np.random.default_rng(0).standard_normal(4096).astype(np.float32)
    rfft(x)
    d = np.convolve(resampled(x, -64, 0.0, 0.0, 0, 600), np.ones(40))[:600]
    identify(x[64:664], d + 0.01 * x[-600:], 2 * MIN_SAMPLERATE)

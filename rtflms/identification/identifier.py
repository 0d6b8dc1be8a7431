"""The streaming identifier that every interface uses."""

from dataclasses import replace
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike

from .. import schema
from ..algorithms import AUTO
from ..dsp.arrays import Samples
from ..dsp.resampler import resampled
from ..dsp.signals import significant_dc
from ..dsp.transform import rfft
from ..errors import InputError
from ..filters import features
from ..filters.checks import real_array, require_finite, whole_number
from ..settings import FILTER_KEYS, MAX_SAMPLERATE, MIN_SAMPLERATE, FilterSettings, is_learned
from . import outcome
from .alignment.audio import Audio, Block, History
from .alignment.lag_map import block_size
from .alignment.sweep import find_sweep
from .diagnosis.levels import Levels
from .estimators.factory import Filter, stand_in
from .estimators.own import named
from .estimators.starting_taps import checked_taps
from .pipeline import Pipeline
from .result import Event, Output, Result
from .schedule import search_wait_s
from .solving.feedback import is_electronic
from .solving.investigation import investigate
from .solving.job import LONGEST_SWEEP_S, OPEN_S, Job, Knowledge, Purpose, Request

HOLD_BACK_S = 2.0
"""The most audio that waits for the path to be found, so as to be gone over again."""

EARLIEST_S = -0.5
"""The earliest delay that a stream is searched at. The latest is the setting `max_delay`."""

LARGEST_SAMPLE = 1e12
"""The powers of much larger ones would overflow single precision."""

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
    `DivergenceError`, or with `show_divergence` stops and says so in its result. An algorithm may
    be a class of the caller's own. `initial` is a `Result`, a `Response` or taps to start from.

    Nothing depends on how the audio is cut into blocks. One thread may use it at a time.
    """

    def __init__(
        self,
        samplerate: float,
        taps: int | None = None,
        algorithm: str | type = AUTO.name,
        *,
        initial: Any = None,
        show_divergence: bool = False,
        **options: Any,
    ) -> None:
        whole = isinstance(samplerate, Real) and float(samplerate).is_integer()
        self.samplerate = whole_number(
            "samplerate", int(samplerate) if whole else samplerate, MIN_SAMPLERATE, MAX_SAMPLERATE
        )
        self._show_divergence = show_divergence
        self._initial = checked_taps(initial, self.samplerate)
        self._history = History(self.samplerate, self._samples(_HISTORY_S), 1, 1)
        self._pipeline: Pipeline | None = None
        self._levels, self._unfound = Levels(), Knowledge(0)
        self._dropouts: list[Event] = []
        self._returned = self._position = self._due = self._scanned = 0
        self._look_at = self._samples(search_wait_s(0))
        self._sweep_check_at = self._samples(_HISTORY_S / 2)
        self._frozen = self._ended = False
        self._offset: int | None = None
        self._features: dict[str, features.Feature] = {}
        self.configure(self._converted({"taps": taps, "algorithm": algorithm, **options}))

    @property
    def frames(self) -> int:
        """How many samples have come in."""
        return self._history.end

    @property
    def delays(self) -> range:
        """The lags at which a path is sought."""
        return self._request.delays

    @property
    def explained_db(self) -> float:
        """The echo that the last solve accounts for, or 0 until the path is beyond doubt."""
        known = self._pipeline.auto.known if self._pipeline else None
        return known.estimate.explained_db if known and known.estimate and known.sure else 0.0

    def restarted(self) -> "Identifier":
        """A new stream with the same settings."""
        stream = Identifier(self.samplerate, show_divergence=self._show_divergence)
        stream._features, stream._initial = self._features, self._initial
        stream.configure(self.settings)
        return stream

    def configure(self, settings: FilterSettings) -> None:
        """Change algorithms, length or parameters from the next hop on, keeping the taps."""
        settings, _ = self._checked(settings)
        self._history.reserve(self._samples(_HISTORY_S / 2) + 6 * (settings.taps or 0))
        latest = self._samples(settings.max_delay + _RISE_S)
        self._request = Request(settings.taps, range(self._samples(EARLIEST_S - 0.05), latest))
        self.settings, self._due = settings, 0
        self._nothing = Output(
            np.zeros(0, np.float32), np.zeros((len(settings.algorithms), 0), np.float32)
        )
        if self._pipeline:
            self._pipeline.configure(self._request, settings, self._feature(settings))

    def prepare(self, settings: FilterSettings | None = None) -> None:
        """Compile whatever the settings need, so that no later call has to.

        Given others that are to come, it checks and prepares those. Any thread may do that.
        """
        _, stand_ins = self._checked(self.settings if settings is None else settings)
        _rehearse()
        for one in stand_ins:
            one.prepare()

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

    def note_offset(self, samples: int) -> None:
        """Say that every lag has been searched, and the reference delayed by this much to suit.

        Results then give their lags behind the reference as it was before that.
        """
        self._offset = samples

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
        x, d = checked_signal("reference", reference), checked_signal("microphone", microphone)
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
        delays_s = (EARLIEST_S, self.settings.max_delay) if self._offset is None else None
        run = outcome.Run(
            self.samplerate,
            self.settings,
            self._levels,
            dropouts,
            delays_s,
            young,
            self._offset or 0,
        )
        return (
            outcome.results(run, self._pipeline, end, quick)
            if self._pipeline
            else outcome.no_path(run)
        )

    def _samples(self, seconds: float) -> int:
        return round(seconds * self.samplerate)

    def _converted(self, values: dict[str, Any]) -> FilterSettings:
        plain = {key: _as_setting(key, value, self.samplerate) for key, value in values.items()}
        return schema.convert(plain, FilterSettings)

    def _checked(self, settings: FilterSettings) -> tuple[FilterSettings, list[Filter]]:
        """The settings as they will apply, and a filter of each kind to show that they can."""
        if not isinstance(settings, FilterSettings):
            raise InputError(f"The settings must be FilterSettings, not {type(settings).__name__}.")
        settings = self._converted({key: getattr(settings, key) for key in FILTER_KEYS})
        if (feature := self._feature(settings)) is not None:
            settings = structs.replace(settings, taps=settings.taps or feature.taps)
        return settings, [
            stand_in(name, settings, self.samplerate, feature)
            for name in settings.algorithms
            if name != AUTO.name
        ]

    def _feature(self, settings: FilterSettings) -> features.Feature | None:
        """The fixed feature, if one is in use. A file is read once, as it may change or go."""
        if is_learned(settings.feature) or not any(map(settings.feature_of, settings.algorithms)):
            return None
        if settings.feature not in self._features:
            self._features[settings.feature] = features.parse(settings.feature, self.samplerate)
        return self._features[settings.feature]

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
        self._hold_sweep()
        outputs = []
        while not self._pipeline and self._look_at <= self._history.end:
            self._look(self._look_at)
            overdue = self._look_at - self._samples(HOLD_BACK_S)
            outputs.append(self._pass_through(0 if self._pipeline else overdue))
        if self._pipeline:
            outputs += self._collect(self._pipeline.advance())
        self._due = self._pipeline.due if self._pipeline else self._look_at
        return outputs

    def _hold_sweep(self) -> None:
        """Before the start of a slow sweep would leave the history, make room for all of it."""
        history, rate = self._history, self.samplerate
        while (stop := self._sweep_check_at) <= history.end:
            self._sweep_check_at += self._samples(_HISTORY_S / 2)
            x = history.references.read(0, stop - self._samples(OPEN_S), stop)
            if (sweep := find_sweep(x, 2 * block_size(rate), rate)) and not sweep.repeats:
                history.reserve(self._samples(LONGEST_SWEEP_S + _HISTORY_S))

    def _look(self, now: int) -> None:
        self._look_at = now + self._samples(search_wait_s(now / self.samplerate))
        oldest = now - self._samples(2 * OPEN_S) - self.delays.stop
        if not self._history.references.read(0, max(oldest, 0), now).any():
            return
        recent = self._history.references.read(0, max(now - self._samples(HOLD_BACK_S), 0), now)
        audio = Audio(self._history, range(now), significant_dc(recent) if now else 0.0)
        purpose = Purpose.RESULT if self._ended else Purpose.STEP
        found = investigate(Job(audio, self._request, now, purpose), self._unfound)
        self._unfound = Knowledge(0, tried=found.tried)
        # A loop takes longer to show than its amplifier, which would cancel the talker meanwhile.
        can_wait = self._look_at <= self._samples(HOLD_BACK_S) and not self._ended
        if found.estimate and not (can_wait and is_electronic(audio, found.estimate, now)):
            self._position = start = min(found.estimate.model.start, self._returned)
            self._pipeline = Pipeline(
                audio,
                start,
                replace(found, start=start),
                self._request,
                self.settings,
                self._feature(self.settings),
                self._show_divergence,
            )
            self._pipeline.auto.frozen = self._frozen
            if self._initial is not None:
                self._pipeline.start_from(self._initial)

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


def _as_setting(key: str, value: Any, samplerate: int) -> Any:
    """Settings hold only what a file can, so a feature is passed on as its name."""
    if key == "feature" and not isinstance(value, str | features.Feature):
        raise InputError(
            f"feature must be a name, not {type(value).__name__}. "
            "Save a matrix with numpy.save and pass the file's name."
        )
    if key in ("algorithm", "compare"):
        value = named(value)
    if isinstance(value, np.ndarray):
        return value.tolist()
    if not isinstance(value, features.Feature):
        return value.item() if isinstance(value, np.generic) else value
    if value.taps or features.parse(str(value), samplerate) != value:
        raise InputError(
            f"The feature {value} cannot be named at {samplerate} Hz. Give bandpass this sample "
            "rate; save a matrix with numpy.save and pass the file's name."
        )
    return str(value)


def checked_signal(name: str, values: ArrayLike) -> Samples:
    """The values as samples that an identifier can take."""
    samples = real_array(name, values, np.float32)
    if not -LARGEST_SAMPLE <= samples.min(initial=0) <= samples.max(initial=0) <= LARGEST_SAMPLE:
        at = int(np.argmax(abs(require_finite(name, samples))))
        raise InputError(
            f"The {name} has a sample of {samples[at]:.3g}, and the limit is "
            f"{LARGEST_SAMPLE:g}. Scale it down."
        )
    return samples


@cache
def _rehearse() -> None:
    """A short run with a smooth path and hum, and what that does not call, loads every kernel."""
    x = np.random.default_rng(0).standard_normal(4096).astype(np.float32)
    rfft(x)
    length = len(x) - 128
    d = np.convolve(resampled(x, -64, 0.0, 0.0, 0, length), np.ones(40))[:length]
    hum = 0.1 * np.sin(0.3 * np.arange(length))
    stream = Identifier(2 * MIN_SAMPLERATE)
    stream.process(x[64:-64], d + hum + 0.01 * x[::-1][:length])
    stream.flush()
    stream.result()

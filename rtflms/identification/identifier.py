"""The streaming identifier that every interface uses."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike

from ..algorithms import AUTO
from ..dsp.arrays import Samples
from ..dsp.resampler import resampled
from ..dsp.signals import power_of_two, stretch
from ..dsp.transform import rfft
from ..errors import InputError
from ..filters import features
from ..filters.checks import whole_number
from ..settings import (
    FILTER_KEYS,
    MAX_LOUDSPEAKERS,
    MAX_MICROPHONES,
    MAX_SAMPLERATE,
    MIN_SAMPLERATE,
    FilterSettings,
    is_learned,
)
from . import outcome
from .alignment.audio import Block, History
from .alignment.lag_map import block_size
from .alignment.sweep import find_sweep
from .arguments import checked_rows, converted
from .diagnosis.levels import Levels
from .estimators.factory import Filter, stand_in
from .estimators.kalman import hop_for
from .estimators.starting_taps import checked_paths
from .microphone import HOLD_BACK_S, Microphone
from .result import Event, Output, Paths, Result
from .solver_thread import SolverThread
from .solving.job import LONGEST_SWEEP_S, OPEN_S, Request
from .stream_setup import Setup, Timing

EARLIEST_S = -0.5
"""The earliest delay that a stream is searched at. The latest is the setting `max_delay`."""

# A path's strongest part can lie this long after its bulk delay.
_RISE_S = 0.3
# The open audio of the longest filter, that filter, and the lags mapped beyond it fit in this.
_HISTORY_S = 60.0
# The most audio that is taken in before it is processed.
_PIECE_S = 1.0
# A fixed latency is one hop, and the rest lets the taps begin before lag 0.
_LATENCY_S = 0.016
# On an even schedule a hop is about this long at the most, so that the taps move 20 times a second.
_EVEN_HOP_S = 0.032


class Identifier:
    """Identifies the paths from some loudspeakers to some microphones, block by block.

    `taps=None` lets the length follow the path. `options` are the other fields of
    `FilterSettings`, such as `feature`, `mu` and `compare`. A filter that diverges raises
    `DivergenceError`, or with `show_divergence` stops and says so in its result. An algorithm may
    be a class of the caller's own. `initial` is a `Result`, a `Response` or taps to start from.

    With `even`, solves run on a thread beside the audio, so that no call takes long.
    `fixed_latency` adds to that: each call returns as many samples as it is given.

    Nothing depends on how the audio is cut into blocks. One thread may use it at a time.
    """

    def __init__(
        self,
        samplerate: float,
        taps: int | None = None,
        algorithm: str | type = AUTO.name,
        *,
        loudspeakers: int = 1,
        microphones: int = 1,
        fixed_latency: bool = False,
        even: bool = False,
        initial: Any = None,
        show_divergence: bool = False,
        **options: Any,
    ) -> None:
        whole = isinstance(samplerate, Real) and float(samplerate).is_integer()
        self.samplerate = whole_number(
            "samplerate", int(samplerate) if whole else samplerate, MIN_SAMPLERATE, MAX_SAMPLERATE
        )
        self.loudspeakers = whole_number("loudspeakers", loudspeakers, 1, MAX_LOUDSPEAKERS)
        self.microphones = whole_number("microphones", microphones, 1, MAX_MICROPHONES)
        self._initial = checked_paths(initial, self.samplerate, (microphones, loudspeakers))
        self._features: dict[str, features.Feature] = {}
        self.latency = int(_LATENCY_S * self.samplerate) if fixed_latency else None
        """With `fixed_latency`, the samples by which the residual trails the microphone."""
        self.even, self._show_divergence = even or fixed_latency, show_divergence
        self._begin(converted({"taps": taps, "algorithm": algorithm, **options}, self.samplerate))

    def _begin(self, settings: FilterSettings) -> None:
        shape = self.loudspeakers, self.microphones
        self._history = History(self.samplerate, self._samples(_HISTORY_S), *shape)
        self._levels, self._ended = Levels(*shape), False
        self._dropouts: list[Event] = []
        self._returned, self._due, self._scanned = -(self.latency or 0), 0, 0
        self._sweep_check_at = self._samples(_HISTORY_S / 2)
        self._offset: int | None = None
        hop = (
            hop_for(0, self.samplerate)
            if self.latency
            else power_of_two(self._samples(_EVEN_HOP_S))
        )
        self._solver = SolverThread(self._history, self.even)
        timing = Timing(self._solver, hop if self.even else None, self.latency)
        self._setup = Setup(settings, Request(None, range(0)), None, timing, self._show_divergence)
        self._microphones = [
            Microphone(self._history, channel, self._setup, taps)
            for channel, taps in enumerate(self._initial)
        ]
        self.configure(settings)

    @property
    def settings(self) -> FilterSettings:
        return self._setup.settings

    @property
    def frames(self) -> int:
        """How many samples have come in."""
        return self._history.end

    @property
    def delays(self) -> range:
        """The lags at which a path is sought."""
        return self._setup.request.delays

    @property
    def explained_db(self) -> float:
        """The most echo that a last solve accounts for, or 0 until a path is beyond doubt."""
        known = [one.pipeline.auto.known for one in self._microphones if one.pipeline]
        return max((k.estimate.explained_db for k in known if k.estimate and k.sure), default=0.0)

    def restarted(self) -> "Identifier":
        """A new stream with the same settings."""
        stream = copy(self)
        stream._begin(self.settings)
        return stream

    def configure(self, settings: FilterSettings) -> None:
        """Change algorithms, length or parameters from the next hop on, keeping the taps."""
        settings, _ = self._checked(settings)
        self._history.reserve(self._samples(_HISTORY_S / 2) + 6 * (settings.taps or 0))
        latest = self._samples(settings.max_delay + _RISE_S)
        memory = self._samples(settings.memory) if settings.memory else None
        request = Request(settings.taps, range(self._samples(EARLIEST_S - 0.05), latest), memory)
        self._change(settings=settings, request=request, feature=self._feature(settings))
        empty = np.zeros((self.microphones, len(settings.algorithms), 0), np.float32)
        self._nothing = Output(empty[:, 0], empty)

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
        self._change(frozen=frozen)

    def reset(self) -> None:
        """Forget the taps, and keep the delay and the drift."""
        for one in self._microphones:
            if one.pipeline:
                one.pipeline.reset()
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
        """Take one block of any length, and return the residual as far as it is final.

        Several channels are columns, here and in the residual.
        """
        return self.process_all(reference, microphone).residual

    def flush(self) -> Samples:
        """End the stream, and return the rest of the residual."""
        return self.flush_all().residual

    def result(self) -> Result:
        """The main algorithm's result for the first path, as of now."""
        return self.results()[0]

    def paths(self) -> Paths:
        """The main algorithm's result for every path, as of now."""
        return self.all_paths()[0]

    def process_all(self, reference: ArrayLike, microphone: ArrayLike) -> Output:
        """As `process`, with every algorithm's residual and the microphone that they go with."""
        x = checked_rows("reference", reference, self.loudspeakers)
        d = checked_rows("microphone", microphone, self.microphones)
        if x.shape[1] != d.shape[1]:
            raise InputError(
                "A block's reference and microphone must be equally long, "
                f"not {x.shape[1]} and {d.shape[1]} samples."
            )
        if self._ended:
            raise InputError("This stream has been flushed. Make a new Identifier for more audio.")
        outputs, piece = [], self._samples(_PIECE_S)
        for at in range(0, x.shape[1], piece):
            self._history.append(Block(x[:, at : at + piece], d[:, at : at + piece]))
            if self._history.end >= self._due:
                self._catch_up(Microphone.advance)
            if (stop := self._ready()) > self._returned:
                outputs.append(self._take(stop))
        return Output.joined(outputs) if outputs else self._nothing

    def flush_all(self) -> Output:
        """As `flush`, with every algorithm's residual."""
        if not self._ended:
            self._ended = True
            self._catch_up(Microphone.finish)
            self._solver.close()
        return self._take(self.frames) if self.frames > self._returned else self._nothing

    def results(self, *, quick: bool = False) -> tuple[Result, ...]:
        """The first path's result for each algorithm."""
        return tuple(paths[0, 0] for paths in self.all_paths(quick=quick))

    def all_paths(self, *, quick: bool = False) -> tuple[Paths, ...]:
        """Every path for each algorithm. `quick` leaves out the audio since the last solve."""
        self._scan()
        end = self._history.end
        run = outcome.Run(
            self.samplerate,
            self.loudspeakers,
            self.settings,
            self._levels,
            tuple(self._dropouts),
            (EARLIEST_S, self.settings.max_delay) if self._offset is None else None,
            end < self._samples(HOLD_BACK_S) and not self._ended,
            self._offset or 0,
        )
        found = outcome.all_paths(run, [one.pipeline for one in self._microphones], end, quick)
        self._history.shared.clear()
        return found

    def _change(self, **changes: Any) -> None:
        self._setup, self._due = replace(self._setup, **changes), 0
        for one in self._microphones:
            one.configure(self._setup)

    def _samples(self, seconds: float) -> int:
        return round(seconds * self.samplerate)

    def _checked(self, settings: FilterSettings) -> tuple[FilterSettings, list[Filter]]:
        """The settings as they will apply, and a filter of each kind to show that they can."""
        if not isinstance(settings, FilterSettings):
            raise InputError(f"The settings must be FilterSettings, not {type(settings).__name__}.")
        settings = converted({key: getattr(settings, key) for key in FILTER_KEYS}, self.samplerate)
        if (feature := self._feature(settings)) is not None:
            settings = structs.replace(settings, taps=settings.taps or feature.taps)
        return settings, [
            stand_in(name, settings, self.samplerate, feature, self.loudspeakers)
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
        sides = history.references, history.microphones
        self._levels.add(*(side.read(slice(None), start, history.end) for side in sides))

    def _catch_up(self, step: Callable[[Microphone], None]) -> None:
        """Let every microphone take this step, and note when there will be more to do."""
        self._scan()
        self._hold_sweep()
        for one in self._microphones:
            step(one)
        self._solver.end_round()
        self._due = min(one.due for one in self._microphones)

    def _ready(self) -> int:
        """The sample up to which the residual is to be returned."""
        if self.latency:
            return self._history.end - self.latency
        return min(one.final for one in self._microphones)

    def _take(self, stop: int) -> Output:
        start, self._returned = self._returned, stop
        d = self._history.microphones.read(slice(None), start, stop).copy()
        residuals = np.array([one.take(max(stop, 0)) for one in self._microphones])
        if start < 0:  # A fixed latency begins with silence.
            residuals = stretch(residuals, start, stop)
        return Output(d, residuals)

    def _hold_sweep(self) -> None:
        """Before the start of a slow sweep would leave the history, make room for all of it."""
        history, rate = self._history, self.samplerate
        while (stop := self._sweep_check_at) <= history.end:
            self._sweep_check_at += self._samples(_HISTORY_S / 2)
            x = history.references.read(slice(None), stop - self._samples(OPEN_S), stop)
            if (sweep := find_sweep(x, 2 * block_size(rate), rate)) and not sweep.repeats:
                history.reserve(self._samples(LONGEST_SWEEP_S + _HISTORY_S))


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

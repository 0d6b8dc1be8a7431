"""One filter on one trial's signals."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..algorithms import AUTO
from ..filters.adaptive import Diverged
from ..filters.checks import Floats
from ..filters.family import Penalised
from ..filters.features import parse
from .contenders import Contender
from .panel import Panel

# A diverged trial's error is held no higher than this, so that sums of squares stay finite.
_CEILING = 1e50


@dataclass
class Trial:
    """The errors, the taps at each checkpoint, and the reason if it diverged."""

    e: Floats
    misalignment: Floats
    weights: Floats
    reason: str = ""


class Runner:
    """Runs one contender, on trial after trial."""

    def __init__(self, panel: Panel, contender: Contender) -> None:
        self._panel, self._contender = panel, contender
        is_auto = contender.settings.algorithm == AUTO.name
        self._filter = None if is_auto else panel.new_filter(contender)
        self._rows = {int(at): row for row, at in enumerate(panel.checkpoints)}
        self._features = []
        if later := contender.feature_after_change:
            first = contender.settings.feature_of(contender.settings.algorithm)
            self._features = [parse(text, panel.samplerate) for text in (str(first), later)]

    def run(self, x: Floats, d: Floats, pieces: Iterable[slice]) -> Trial:
        """`x` starts before `d`. The pieces end at every checkpoint, and at the change."""
        points, lead = len(self._rows), len(x) - len(d)
        tracked = len(self._panel.tracked)
        trial = Trial(np.zeros(len(d)), np.ones(points), np.zeros((points, tracked)))
        self._note(trial, 0, np.zeros(1))
        if self._filter is None:
            self._identify(trial, x[lead:], d, pieces)
        else:
            self._adapt(trial, x[:lead], x[lead:], d, pieces)
        return trial

    def _adapt(
        self, trial: Trial, past: Floats, x: Floats, d: Floats, pieces: Iterable[slice]
    ) -> None:
        adaptive, starts = self._filter, (stage.start for stage in self._panel.stages)
        assert adaptive
        features = dict(zip(starts, self._features, strict=False))
        adaptive.reset()
        adaptive.set_history(past)
        for piece in pieces:
            if piece.start in features and isinstance(adaptive, Penalised):
                adaptive.feature = features[piece.start]
            try:
                trial.e[piece] = adaptive.process(x[piece], d[piece])
            except Diverged as error:
                stop = piece.start + len(error.errors)
                trial.e[piece.start : stop] = np.clip(error.errors, -_CEILING, _CEILING)
                trial.e[stop:], trial.reason = abs(trial.e).max(), str(error)
                for at in self._panel.checkpoints[self._panel.checkpoints >= piece.stop]:
                    self._note(trial, at, adaptive.weights.clip(-_CEILING, _CEILING))
                return
            if piece.stop in self._rows:
                self._note(trial, piece.stop, adaptive.weights)

    def _identify(self, trial: Trial, x: Floats, d: Floats, pieces: Iterable[slice]) -> None:
        """`auto` runs whole, with its search for the delay. Its taps are the last solve's."""
        stream, errors = self._panel.new_identifier(self._contender), []
        for piece in pieces:
            errors.append(stream.process(x[piece], d[piece]))
            if piece.stop in self._rows:
                (result,) = stream.results(quick=True)
                self._note(trial, piece.stop, result.impulse_response, result.offset)
        trial.e[:] = np.concatenate([*errors, stream.flush()])

    def _note(self, trial: Trial, at: int, weights: Floats, offset: int = 0) -> None:
        """Record the taps after `at` iterations. The first of them has the lag `offset`."""
        if at not in self._rows:
            return
        panel, row, early = self._panel, self._rows[at], max(-offset, 0)
        system = panel.systems[-1 if at > panel.stages[0].stop else 0]
        taps = np.zeros(early + max(offset + len(weights), panel.reach))
        taps[early + offset :][: len(weights)] = weights
        trial.weights[row] = taps[early:][panel.tracked]
        taps[early:][: len(system)] -= system
        trial.misalignment[row] = np.square(taps).sum() / (np.square(system).sum() or 1)

"""The identifier, and the story of how it has done so far."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from ..analysis import Response, misalignment
from ..dsp.arrays import Samples
from ..files.sidecar import Event
from ..identification import Identifier, Result
from ..identification.result import Output
from ..settings import FilterSettings, filter_settings
from .history import History, LevelMeter
from .snapshot import Mark, Snapshot, Trace

MAX_MARKS = 200

_MARK_TEXT = {"freeze": "frozen", "thaw": "adapting", "reset": "reset"}


def prepared_identifier(settings: FilterSettings, samplerate: int) -> Identifier:
    """An identifier whose settings have been checked, and whose kernels are compiled."""
    options = asdict(filter_settings(settings))
    identifier = Identifier(samplerate, show_divergence=True, **options)
    identifier.prepare()
    return identifier


class Monitor:
    """Feeds the identifier, and keeps the curves, meters, marks and counts that snapshots show."""

    def __init__(
        self,
        identifier: Identifier,
        settings: FilterSettings,
        true_path: Callable[[int], Response | None],
    ) -> None:
        self.frames = 0
        """Frames taken in."""
        self.final_frames = 0
        """Frames whose residual has come out."""
        self.lost_frames = 0
        self._identifier = identifier
        self._settings = filter_settings(settings)
        self._true_path = true_path
        self._samplerate = rate = identifier.samplerate
        self._dropouts = 0
        self._frozen = False
        self._marks: deque[Mark] = deque(maxlen=MAX_MARKS)
        self._meters = LevelMeter(rate), LevelMeter(rate)
        self._microphone_power = History(rate)
        self._error_power: dict[str, History] = defaultdict(partial(History, rate))
        self._misalignment: dict[str, History] = defaultdict(partial(History, rate))
        self._truth: Response | None = None
        self._traces: tuple[Trace, ...] | None = None

    def take(self, frames: NDArray[np.float32]) -> Samples:
        """Process frames, and return the main residual as far as it is final."""
        channels = np.ascontiguousarray(frames.T)
        for meter, samples in zip(self._meters, channels, strict=True):
            meter.add(samples)
        output = self._identifier.process_all(*channels)
        self.frames += len(frames)
        return self._log(output)

    def flush(self) -> Samples:
        """End the stream, and return the rest of the main residual."""
        return self._log(self._identifier.flush_all())

    def apply(self, event: Event, settings: FilterSettings) -> None:
        """Act on an event, after which the settings are `settings`."""
        self._traces = None
        seconds = self.frames / self._samplerate
        if event.kind == "gap":
            self._identifier.note_gap(event.lost)
            self._dropouts += 1
            self.lost_frames += event.lost
            text = f"{event.lost} frames lost" if event.lost else "dropout"
            self._marks.append(Mark(seconds, "dropout", text))
            return
        if event.kind == "reset":
            self._identifier.reset()
        elif event.kind in ("freeze", "thaw"):
            self._frozen = event.kind == "freeze"
            self._identifier.freeze(self._frozen)
        elif (wanted := filter_settings(settings)) != self._settings:
            self._identifier.configure(wanted)
            self._settings = wanted
        self._marks.append(Mark(seconds, "setting", _MARK_TEXT.get(event.kind) or _spell(event)))

    def traces(self, *, final: bool = False) -> tuple[Trace, ...]:
        """Every algorithm's state. Each new one also adds a point to its misalignment curve."""
        if self._traces is None or final:
            self._truth = self._true_path(self.final_frames)
            results = self._identifier.results(quick=not final)
            self._traces = tuple(self._trace(result) for result in results)
        return self._traces

    def fill_in(self, snapshot: Snapshot, *, final: bool = False) -> Snapshot:
        """`snapshot` with all that is known here."""
        traces = self.traces(final=final)
        return replace(
            snapshot,
            seconds=self.frames / self._samplerate,
            traces=traces,
            microphone_power=self._microphone_power.curve(),
            marks=self._marks_with(traces[0].result),
            true_path=self._truth,
            reference_meter=self._meters[0].read(),
            microphone_meter=self._meters[1].read(),
            dropouts=self._dropouts,
            lost_frames=self.lost_frames,
            frozen=self._frozen,
        )

    def _marks_with(self, result: Result) -> tuple[Mark, ...]:
        """The latest marks in order of time, with the result's events among them."""
        events = [event for event in result.events if event.kind != "dropout"][-MAX_MARKS:]
        marks = [*self._marks, *(Mark(event.seconds, "event", event.text) for event in events)]
        return tuple(sorted(marks, key=lambda mark: mark.seconds)[-MAX_MARKS:])

    def _log(self, output: Output) -> Samples:
        if len(output.microphone):
            self._microphone_power.add_signal(self.final_frames, output.microphone)
            for name, residual in zip(self._settings.algorithms, output.residuals, strict=True):
                self._error_power[name].add_signal(self.final_frames, residual)
            self.final_frames += len(output.microphone)
            self._traces = None
        return output.residuals[0]

    def _trace(self, result: Result) -> Trace:
        error_power = self._error_power[result.algorithm].curve()
        if self._truth is None:
            return Trace(result, error_power, None)
        history = self._misalignment[result.algorithm]
        if self.final_frames:
            history.add_point(self.final_frames, misalignment(result.response, self._truth))
        return Trace(result, error_power, history.curve())


def _spell(event: Event) -> str:
    return ", ".join(f"{key} {_spell_value(value)}" for key, value in event.values.items())


def _spell_value(value: object) -> str:
    if isinstance(value, list | tuple):
        return " ".join(value) or "none"
    if isinstance(value, float):
        return f"{value:g}"
    return "unset" if value is None else str(value)

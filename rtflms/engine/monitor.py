"""The identifier, and the story of how it has done so far."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from ..analysis import misalignment
from ..dsp.arrays import Samples
from ..files.sidecar import Event
from ..identification import Identifier
from ..identification.result import Output, Paths
from ..settings import FilterSettings, Layout, filter_settings
from ..simulation.paths import Scene
from .events import merged_events
from .history import History, LevelMeters
from .numbering import renumbered
from .snapshot import EchoPath, Mark, Snapshot, Trace

MAX_MARKS = 200

_MARK_TEXT = {"freeze": "frozen", "thaw": "adapting", "reset": "reset"}


def prepared_identifier(
    settings: FilterSettings, samplerate: int, layout: Layout, even: bool = False
) -> Identifier:
    """An identifier whose settings have been checked, and whose kernels are compiled."""
    counts = {side: len(channels) for side, channels in layout._asdict().items()}
    options: dict[str, Any] = asdict(filter_settings(settings)) | counts
    identifier = Identifier(samplerate, even=even, show_divergence=True, **options)
    identifier.prepare()
    return identifier


class Monitor:
    """Feeds the identifier, and keeps the curves, meters, marks and counts that snapshots show."""

    def __init__(
        self,
        identifier: Identifier,
        settings: FilterSettings,
        layout: Layout,
        true_paths: Callable[[int], Scene | None],
    ) -> None:
        self.frames = 0
        """Frames taken in."""
        self.final_frames = 0
        """Frames whose residual has come out."""
        self.lost_frames = 0
        self._identifier = identifier
        self._settings = filter_settings(settings)
        self._layout, self._true_paths = layout, true_paths
        self._samplerate = rate = identifier.samplerate
        self._dropouts = 0
        self._frozen = False
        self._marks: deque[Mark] = deque(maxlen=MAX_MARKS)
        self._meters = LevelMeters(rate, layout.width)
        by_microphone = partial(History, rate, len(layout.microphones))
        self._microphone_power = by_microphone()
        self._error_power: dict[str, History] = defaultdict(by_microphone)
        self._misalignment: dict[str, History] = defaultdict(partial(History, rate, layout.paths))
        # Each path's microphone and loudspeaker, from 0, in the order of a snapshot's.
        self._places = [place[::-1] for place in np.ndindex(*map(len, layout))]
        self._paths: tuple[EchoPath, ...] | None = None
        self._paths_at = 0

    def take(self, frames: NDArray[np.float32]) -> Samples:
        """Process frames, and return each microphone's main residual as far as it is final."""
        rows, loudspeakers = np.ascontiguousarray(frames.T), len(self._layout.loudspeakers)
        self._meters.add(rows)
        output = self._identifier.process_all(rows[:loudspeakers].T, rows[loudspeakers:].T)
        self.frames += len(frames)
        return self._log(output)

    def flush(self) -> Samples:
        """End the stream, and return the rest of the main residual."""
        return self._log(self._identifier.flush_all())

    def apply(self, event: Event, settings: FilterSettings) -> None:
        """Act on an event, after which the settings are `settings`."""
        self._paths = None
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

    def paths(self, *, final: bool = False) -> tuple[EchoPath, ...]:
        """Every path's state. Each new one also adds a point to its misalignment curves."""
        if self._paths is None or self._paths_at != self.final_frames or final:
            self._paths_at = self.final_frames
            truth = self._true_paths(self.final_frames)
            by_algorithm = self._identifier.all_paths(quick=not final)
            traces = [self._traces(paths, truth) for paths in by_algorithm]
            loudspeakers, microphones = self._layout
            powers = self._microphone_power.curves()
            self._paths = tuple(
                EchoPath(
                    loudspeakers[source],
                    microphones[sink],
                    of_path,
                    powers[sink],
                    truth[sink][source] if truth else None,
                )
                for (sink, source), of_path in zip(
                    self._places, zip(*traces, strict=True), strict=True
                )
            )
        return self._paths

    def fill_in(self, snapshot: Snapshot, *, final: bool = False) -> Snapshot:
        """`snapshot` with all that is known here.

        The paths are as they were last asked for, unless this is the end or an event came since.
        """
        paths = self.paths(final=final) if final or self._paths is None else self._paths
        meters, loudspeakers = self._meters.read(), len(self._layout.loudspeakers)
        return replace(
            snapshot,
            seconds=self.frames / self._samplerate,
            marks=self._marks_with(paths),
            reference_meters=meters[:loudspeakers],
            microphone_meters=meters[loudspeakers:],
            dropouts=self._dropouts,
            lost_frames=self.lost_frames,
            frozen=self._frozen,
        ).with_paths(paths)

    def _marks_with(self, paths: Iterable[EchoPath]) -> tuple[Mark, ...]:
        """The latest marks in order of time, with the paths' events among them."""
        merged = merged_events(path.result for path in paths)
        events = [event for event in merged if event.kind != "dropout"][-MAX_MARKS:]
        found = (Mark(event.seconds, "event", event.text) for event in events)
        return tuple(sorted((*self._marks, *found), key=lambda mark: mark.seconds)[-MAX_MARKS:])

    def _log(self, output: Output) -> Samples:
        if frames := output.microphones.shape[1]:
            self._microphone_power.add_signals(self.final_frames, output.microphones)
            for index, name in enumerate(self._settings.algorithms):
                self._error_power[name].add_signals(
                    self.final_frames, output.by_microphone[:, index]
                )
            self.final_frames += frames
        return output.by_microphone[:, 0].T

    def _traces(self, paths: Paths, truth: Scene | None) -> list[Trace]:
        """One algorithm's, in the order of `_places`."""
        name = paths[0, 0].algorithm
        results = [renumbered(paths[place], self._layout) for place in self._places]
        by_microphone = self._error_power[name].curves()
        error_powers = [by_microphone[sink] for sink, _ in self._places]
        if truth is None:
            return list(map(Trace, results, error_powers, repeat(None)))
        history = self._misalignment[name]
        if self.final_frames:
            true_paths = (truth[sink][source] for sink, source in self._places)
            errors = map(misalignment, (result.response for result in results), true_paths)
            history.add_points(self.final_frames, list(errors))
        return list(map(Trace, results, error_powers, history.curves()))


def _spell(event: Event) -> str:
    return ", ".join(f"{key} {_spell_value(value)}" for key, value in event.values.items())


def _spell_value(value: object) -> str:
    if isinstance(value, list | tuple):
        return " ".join(value) or "none"
    if isinstance(value, float):
        return f"{value:g}"
    return "unset" if value is None else str(value)

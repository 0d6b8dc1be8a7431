"""Files as a source, with a recording's gaps and changes of setting played back in their places."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from ..audio.block import Block
from ..files.audio import open_pair
from ..files.channels import choose_channels
from ..files.sidecar import Event, Header, read_sidecar, sidecar_of, with_filter_values
from ..files.track import Track
from ..identification import Identifier
from ..identification.offset import widest_search
from ..identification.recordings import find_offset
from ..settings import FILTER_KEYS, Settings, differences
from .source import AudioSource, Notify, frames_wanted

# In files up to this long, a search of every lag costs less than finding the path.
_SHORT_S = 60


class ReplaySource(AudioSource):
    """Reads one recording, or a pair of files."""

    def __init__(self, files: Sequence[Path], settings: Settings, notify: Notify) -> None:
        sidecar = read_sidecar(files[0]) if len(files) == 1 else None
        recorded = sidecar[0].layout if sidecar else None
        self._channels, self.layout = choose_channels(files, settings, notify, recorded)
        self._pair = open_pair(files, self._channels)
        self.samplerate = self._pair.samplerate
        self._end = frames_wanted(settings, self.samplerate)
        self.total_frames = min(self._pair.frames, self._end or self._pair.frames)
        self._settings = settings
        self._files, self._recorded = files, sidecar is not None
        self._position = 0
        self._events: deque[Event] = deque()
        # What the user has set for this replay wins over what was set during the recording.
        self._overridden: set[str] = set()
        if sidecar:
            self._follow(files[0], *sidecar, notify)

    def line_up(self, identifier: Identifier, stopped: Callable[[], bool]) -> None:
        if self._recorded:  # It must give the same taps as its run, which could not read ahead.
            return
        files, rate, settings = self._files, self.samplerate, self._settings
        channels = self._channels
        probe = Identifier(
            rate,
            identifier.settings.taps,
            max_delay=settings.max_delay,
            loudspeakers=identifier.loudspeakers,
            microphones=identifier.microphones,
        )
        with (
            closing(Track(files[0], channels[0], rate, None, stopped)) as reference,
            closing(Track(files[-1], channels[1], rate, self._end, stopped)) as microphone,
        ):
            reads, self.offset = (reference.read, microphone.read), 0
            # The probe's solves would be made twice, and either of the two can rule out an offset.
            if self._pair.frames > _SHORT_S * rate or widest_search(*reads, rate, probe.delays):
                self.offset, _ = find_offset(probe, *reads)
        self._pair.delay_reference(self.offset)

    def read(self, most: int) -> Block | Event | None:
        while self._events and self._events[0].frame <= self._position:
            event = self._events.popleft()
            if event.kind != "settings":
                return event
            if values := self._usable_values(event):
                self._settings = with_filter_values(self._settings, values)
                return replace(event, values=values)
        if self._position == self._end:
            return None
        for end in (self._end, self._events[0].frame if self._events else None):
            most = most if end is None else min(most, end - self._position)
        frames = self._pair.read(most)
        self._position += len(frames)
        return Block(frames) if len(frames) or not most else None

    def configure(self, settings: Settings) -> None:
        self._overridden |= differences(self._settings, settings).keys()
        self._settings = settings

    def stop(self) -> None:
        self._end = self._position

    def close(self) -> None:
        self._pair.close()

    def _follow(self, file: Path, header: Header, events: list[Event], notify: Notify) -> None:
        self.offset, self.even = header.offset, bool(header.even)
        resized = any(event.kind == "end" and event.frame != self._pair.frames for event in events)
        if resized or header.samplerate != self.samplerate:
            notify(
                f"{file} has been edited since it was recorded, so the gaps and changes of "
                f"setting in {sidecar_of(file).name} are left out."
            )
            return
        if header.first_frame:
            notify(
                f"This recording began {header.first_frame / self.samplerate:.1f} s into its run. "
                "The replay has not heard that part, so its taps will differ a little."
            )
        self._events.extend(event for event in events if event.kind != "end")
        recorded = with_filter_values(self._settings, header.settings)
        self._overridden |= differences(recorded, self._settings).keys()

    def _usable_values(self, event: Event) -> dict[str, object]:
        keys = set(FILTER_KEYS) - self._overridden
        return {key: value for key, value in event.values.items() if key in keys}

"""Which channels of the files to replay are loudspeakers, and which are microphones."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..errors import InputError
from ..settings import MAX_LOUDSPEAKERS, MAX_MICROPHONES, Layout, Settings, listed, spelt
from .audio import count_channels
from .copies import SILENT, distinct, originals

Notify = Callable[[str], None]


def choose_channels(
    files: Sequence[Path], settings: Settings, notify: Notify, recorded: Layout | None = None
) -> tuple[Layout, Layout]:
    """The channels to read, and the numbers that they go by.

    Those differ only in one of our recordings, where they keep the numbers of the `recorded` run.
    """
    if len(files) not in (1, 2):
        raise InputError(f"Give one recording, or a reference and a microphone, not {len(files)}.")
    named = Layout(listed(settings.reference_channel), listed(settings.input_channel))
    if len(files) == 2:
        channels = Layout(
            named.loudspeakers or _loudspeakers(files[0], notify),
            named.microphones or _microphones(files[1], notify),
        )
        return _within_limits(channels, files), channels
    count = count_channels(files[0])
    if count == 1:
        raise InputError(
            f"{files[0]} has only one channel. Give the reference and the microphone as "
            "two files, or as two channels of one."
        )
    if recorded is None or recorded.width != count:
        channels = _within_limits(_sides(named, count, 1), files)
        if count > 2 and not all(named):
            notify(
                f"{files[0]} has {count} channels. They are read as with --reference-channel "
                f"{spelt(channels.loudspeakers)} --input-channel {spelt(channels.microphones)}."
            )
        return channels, channels
    channels = _within_limits(_sides(named, count, len(recorded.loudspeakers)), files)
    return channels, channels if any(named) else recorded


def _sides(named: Layout, count: int, loudspeakers: int) -> Layout:
    """In one file the references come first, and a side that is not named takes what is left."""
    free = [channel for channel in range(1, count + 1) if channel not in sum(named, ())]
    first = [channel for channel in free if channel <= loudspeakers]
    references = named.loudspeakers or tuple(first or free[:1])
    rest = [channel for channel in free if channel not in references]
    # The references of other loudspeakers are no microphones.
    later = [channel for channel in rest if channel > loudspeakers > 1]
    return Layout(references, named.microphones or tuple(later or rest))


def _within_limits(channels: Layout, files: Sequence[Path]) -> Layout:
    sides = (
        (files[0], "loudspeakers", MAX_LOUDSPEAKERS, "--reference-channel"),
        (files[-1], "microphones", MAX_MICROPHONES, "--input-channel"),
    )
    for chosen, (file, noun, most, flag) in zip(channels, sides, strict=True):
        if not chosen:
            raise InputError(f"{file} has no channel left for the {noun}: all are the other side.")
        if len(chosen) > most:
            raise InputError(
                f"{file} holds {len(chosen)} {noun}; the limit is {most}. Choose some with {flag}."
            )
    return channels


def _loudspeakers(file: Path, notify: Notify) -> tuple[int, ...]:
    signals = originals(file)
    channels = distinct(signals) or (1,)
    _tell_of_others(file, signals, channels, "--reference-channel", notify)
    return channels


def _microphones(file: Path, notify: Notify) -> tuple[int, ...]:
    """A silent one stays among them, so that it is reported as dead."""
    signals = originals(file, microphones=True)
    channels = tuple(n for n, signal in enumerate(signals, 1) if signal in (n, SILENT))
    channels = channels if any(signals) else (1,)
    _tell_of_others(file, signals, channels, "--input-channel", notify)
    return channels


def _tell_of_others(
    file: Path, signals: tuple[int, ...], used: tuple[int, ...], flag: str, notify: Notify
) -> None:
    reasons = [
        f"channel {channel} is {'silent' if signal == SILENT else f'a copy of {signal}'}"
        for channel, signal in enumerate(signals, 1)
        if channel not in used
    ]
    if reasons:
        notify(f"In {file}, {' and '.join(reasons)}, so it is read as with {flag} {spelt(used)}.")

"""What happened in a run, from what each of its paths saw."""

from collections.abc import Iterable
from dataclasses import replace

from ..identification.result import Event, Result

# Each microphone dates an event by its own audio, so their times for one event differ a little.
_SAME_EVENT_SECONDS = 0.25


def merged_events(results: Iterable[Result]) -> list[Event]:
    """In order of time. One that several paths saw comes once, with its size if they agree."""
    first, *others = dict.fromkeys(result.events for result in results)
    if not others:
        return list(first)
    timed = (
        (event, seen_by) for seen_by, events in enumerate((first, *others)) for event in events
    )
    merged: list[Event] = []
    latest: dict[str, tuple[int, set[int]]] = {}
    for event, seen_by in sorted(timed, key=lambda pair: pair[0].seconds):
        at, witnesses = latest.get(event.kind, (0, {seen_by}))
        if seen_by in witnesses or event.seconds - merged[at].seconds > _SAME_EVENT_SECONDS:
            latest[event.kind] = len(merged), {seen_by}
            merged.append(event)
            continue
        witnesses.add(seen_by)
        if event.text != merged[at].text:
            merged[at] = replace(merged[at], size=None)
    return merged

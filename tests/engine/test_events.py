from types import SimpleNamespace

from rtflms.engine.events import merged_events
from rtflms.identification.result import Event


def test_what_several_paths_saw_comes_once_and_what_one_saw_twice_comes_twice():
    jumps = Event(1.0, "delay-jump", 40), Event(1.1, "delay-jump", -40)
    paths = [
        (*jumps, Event(6.0, "path-change", -1)),
        (*jumps, Event(6.1, "path-change", -3)),
        (Event(3.0, "path-change", 2),),
        (),
    ]
    assert merged_events(SimpleNamespace(events=events) for events in paths) == [
        *jumps,
        Event(3.0, "path-change", 2),
        Event(6.0, "path-change"),
    ]

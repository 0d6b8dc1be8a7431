"""The compiled callback, called through its C address as PortAudio calls it."""

import ctypes
import re

import numpy as np
import pytest
from numba import cfunc

from rtflms.audio import callback as module
from rtflms.audio.callback import Callback, Routing
from rtflms.audio.ring import Ring
from rtflms.audio.stimulus import Stimulus, make_stimulus
from rtflms.settings import Settings

RATE = 8000
MONO = Routing(inputs=1, outputs=1, microphones=(0,), references=(), loudspeakers=((0,),))
STEADY = Stimulus(np.ones((1, 100), np.float32), 1.0)
POINTER, NUMBER = ctypes.c_void_p, ctypes.c_ulong
PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_int, POINTER, POINTER, NUMBER, POINTER, NUMBER, POINTER)
INPUT_OVERFLOW, PRIMING_OUTPUT = 0x2, 0x10


class Driver:
    def __init__(self, stimulus=STEADY, routing=MONO, level=-20.0, frames=None):
        self.ring, self.routing = Ring(30 * RATE, len(routing.columns)), routing
        self.callback = Callback(self.ring, stimulus, routing, RATE, frames)
        self.callback.set_level(level)

    def run(self, frames, heard=None, flags=0):
        heard = np.zeros((frames, self.routing.inputs), np.float32) if heard is None else heard
        played = np.full((frames, self.routing.outputs), np.nan, np.float32)
        sink = played.ctypes.data if self.routing.outputs else None
        function, state = PROTOTYPE(self.callback.function_address), self.callback.state_address
        assert function(heard.ctypes.data, sink, frames, None, flags, state) == 0
        return played


def noise(frames, channels):
    return np.random.default_rng(0).standard_normal((frames, channels), np.float32)


def test_the_stimulus_rises_over_a_second_whatever_the_block_sizes():
    driver = Driver()
    played = np.concatenate([driver.run(frames) for frames in (1, 0, 255, 4001, 7743)])[:, 0]
    assert played == pytest.approx(0.1 * np.minimum(np.arange(12_000) / RATE, 1), abs=1e-7)


def test_the_level_falls_quickly_and_rises_slowly_while_running():
    driver = Driver()
    driver.run(RATE)
    driver.callback.set_level(-40)
    assert driver.run(RATE)[[0, 200, 400, -1], 0] == pytest.approx([0.1, 0.055, 0.01, 0.01])
    driver.callback.set_level(-20)
    assert driver.run(RATE + 1)[[0, RATE // 2, -1], 0] == pytest.approx([0.01, 0.055, 0.1])


@pytest.mark.parametrize("name", ["pink", "white", "sweep"])
def test_no_level_peaks_above_the_ceiling(name):
    stimulus = make_stimulus(Settings(stimulus=name), RATE, 3)
    routing = Routing(1, 3, (0,), (), ((0,), (1,), (2,)))
    played = Driver(stimulus, routing, level=0).run(stimulus.table.shape[1] + RATE)
    assert -1.001 < 20 * np.log10(np.abs(played).max()) <= -1


def test_the_timing_marks_are_played_once():
    stimulus = make_stimulus(Settings(stimulus="sweep"), RATE, 2)
    driver = Driver(stimulus, Routing(1, 3, (0,), (), ((0,), (2,))))
    played = np.concatenate([driver.run(frames) for frames in (7, 3000, 1000, 9 * RATE)])
    rise = 0.1 * np.minimum(np.arange(len(played)) / RATE, 1)
    assert np.allclose(played.T[[0, 2]], stimulus.played(0, len(played)) * rise, atol=1e-6)
    assert played[: RATE // 2, 2].any()
    assert not played[8 * RATE :, 2].any()
    assert not played[:, 1].any()


def test_capture_ends_on_the_frame_and_the_stimulus_then_fades():
    driver = Driver(frames=RATE + 7)
    driver.run(RATE + 100)
    fade = driver.run(500)[:, 0]
    assert driver.ring.backlog == RATE + 7
    assert fade == pytest.approx(0.1 * np.maximum(1 - np.arange(500) / 400, 0), abs=1e-7)


def test_ending_early_fades_too():
    driver = Driver()
    driver.run(RATE)
    driver.callback.end()
    driver.run(10)
    assert driver.callback.frames_past_end >= 0
    assert driver.run(500)[[0, 200, -1], 0] == pytest.approx([0.1, 0.05, 0])


def test_the_ring_gets_what_was_played_beside_the_microphone():
    stimulus = Stimulus(np.float32([[1] * 9, [-2] * 9]), 2.0)
    driver, heard = Driver(stimulus, Routing(4, 3, (3, 0, 1), (), ((2,), (0,)))), noise(500, 4)
    played = driver.run(500, heard)
    assert played[1:, 2].all()
    assert np.array_equal(played, played[:, 2:] * [-2, 0, 1])
    frames = driver.ring.read(500).frames
    assert np.array_equal(frames, np.c_[played[:, [2, 0]], heard[:, [3, 0, 1]]])


def test_one_signal_can_play_on_two_outputs():
    played = Driver(routing=Routing(1, 4, (0,), (), ((0, 1),))).run(500)
    assert played[1:, 0].all()
    assert np.array_equal(played, played[:, :1] * [1, 1, 0, 0])


@pytest.mark.parametrize("outputs", [0, 1])
def test_the_reference_can_be_a_second_input(outputs):
    driver, heard = (
        Driver(routing=Routing(3, outputs, (0,), (2,), ((0,),) * outputs)),
        noise(500, 3),
    )
    driver.run(500, heard)
    assert np.array_equal(driver.ring.read(500).frames, heard[:, [2, 0]])


def test_no_input_reaches_the_output():
    routing = Routing(2, 2, (0,), (1,), ((0,),))
    loud, quiet = Driver(routing=routing), Driver(routing=routing)
    assert np.array_equal(loud.run(500, noise(500, 2)), quiet.run(500))


def test_a_dropout_flag_marks_a_gap_once_the_stream_has_settled():
    driver = Driver()
    driver.run(RATE, flags=INPUT_OVERFLOW)
    driver.run(10, flags=PRIMING_OUTPUT)
    driver.run(20, flags=INPUT_OVERFLOW)
    blocks = [driver.ring.read(2 * RATE) for _ in range(2)]
    assert [(len(block.frames), block.gap) for block in blocks] == [(RATE + 10, None), (20, 0)]


def test_the_callback_calls_no_allocator_and_no_python():
    # Code loaded from numba's cache cannot be inspected, so this compiles a copy.
    code = cfunc(module._compiled()._sig, error_model="numpy")(module._exchange).inspect_llvm()
    bodies = dict(re.findall(r'^define [^\n]*?@"?([\w.$]+)"?\((.*?)^}', code, re.M | re.S))
    # The wrapper named cfunc.* takes the GIL only to report an exception, and none is raised.
    waiting, reached = [name for name in bodies if re.match("_Z.*_exchange", name)], set()
    while waiting:
        reached.add(name := waiting.pop())
        waiting += set(re.findall(r'call [^\n]*?@"?([\w.$]+)', bodies.get(name, ""))) - reached
    assert any("load atomic" in bodies.get(name, "") for name in reached)
    assert not [name for name in reached if re.search("alloc|^Py|gil|mutex", name, re.I)]

"""The window under seeded random use: nothing raises, and every export is whole."""

import json
import random

import pytest

from rtflms.engine import Freeze, Reset
from rtflms.engine.simulated_source import SimulatedSource
from rtflms.files.results import UNPENALISED
from rtflms.reports.contents import DELAYS, HARMONICS, NAMES, RESIDUAL
from rtflms_gui import dialogs

STEPS = 40
# Both good and bad values, for few enough kernels that little has to be compiled.
VALUES = {
    "algorithm": ["auto", "nlms", "flms"],
    "compare": [(), ("nlms",), ("auto", "flms")],
    "taps": [None, 1, 2, 37, 512, -5],
    "feature": ["lowpass", "highpass", "nonsense"],
    "step": [0.001, 0.5, 1.99],
    "level": [-120, -30, -3, 0],
    "path": ["steps", "hybrid", "loopback", "cathedral"],
    "snr": [-40, 40, 200],
    "delay": [-500, 0, 10, 1000],
    "drift": [0, 1000],
    "talker": [None, 40],
    "dropout_every": [None, 0.1],
    "samplerate": [None, 1000, 8000],
    "seconds": [None, 0.001],
    "speed": [0.001, 8, 100],
}


@pytest.mark.parametrize(("seed", "can_wait"), [(0, True), (2, False)])
def test_random_use_breaks_nothing(open_window, tmp_path, monkeypatch, seed, can_wait):
    # A source that cannot wait is run as a sound card is, with new filters compiled beside it.
    monkeypatch.setattr(SimulatedSource, "can_wait", can_wait)
    rng, hands = random.Random(seed), open_window(out=tmp_path / "out")
    window, runner, exports, errors = hands.window, hands.window.runner, [], []
    monkeypatch.setattr(dialogs, "folder", lambda *_: exports[-1])
    runner.trouble.connect(errors.append)

    def edit():
        key = rng.choice(list(VALUES))
        window.plan.edit(key, rng.choice(VALUES[key]))

    def press(*keys):
        window.tick()
        window.menus.actions[rng.choice(keys)].trigger()

    def export():
        window.tick()
        if window.menus.actions["export"].isEnabled():
            exports.append(tmp_path / f"export-{len(exports)}")
            press("export")

    actions = {
        edit: 14,
        export: 1,
        lambda: runner.active or press("start"): 3,
        lambda: press("start", "keep", "clear", "fit", "response", "feature", "side"): 3,
        lambda: press("keep", "gate", "undo", "redo", "fill", "distortion", "delete", "up"): 3,
        lambda: runner.send(rng.choice([Reset(), Freeze(True), Freeze(False)])): 2,
        lambda: hands.zoom(rng.choice([hands.taps, hands.error]), 1, 3): 1,
        lambda: hands.until(lambda: runner.snapshot.state == "running" or not runner.active): 3,
    }
    hands.listen(0.1)
    export()
    for action in rng.choices(list(actions), list(actions.values()), k=STEPS):
        action()
        hands.qtbot.wait(rng.choice([0, 1, 20]))
    hands.until(lambda: not runner.active or runner.snapshot.settings == window.plan.settings)
    export()
    window.finish()

    assert not [error for error in errors if "unexpected" in error]
    assert (tmp_path / "out" / "summary.json").exists()
    sometimes = {RESIDUAL, UNPENALISED, HARMONICS, DELAYS}
    for folder in exports:
        assert {file.name for file in folder.iterdir()} >= set(NAMES) - sometimes
        json.loads((folder / "summary.json").read_text(), parse_constant=pytest.fail)

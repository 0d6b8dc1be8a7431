"""Draws docs/images/echo-removed.png. Run it with `python -m benchmarks.plot`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from . import speex
from .accuracy import SEEDS, make_scene
from .scenes import RATE, Signal

_FILE = Path(__file__).parents[1] / "docs" / "images" / "echo-removed.png"
_PANELS = {
    "music": "Music",
    "double talk": "Speech, with a talker from 8 to 12 s",
    "path change": "Speech, with a new room at 8 s",
    "drift": "Speech, with 40 to 150 ppm of drift",
}
_STEP_S = 0.5


def _powers(samples: Signal) -> Signal:
    return (samples.reshape(-1, round(_STEP_S * RATE)) ** 2).sum(axis=1)


def main() -> None:
    figure = Figure(figsize=(9, 5.6), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True, sharey=True)
    for axes, (name, title) in zip(panels.flat, _PANELS.items(), strict=True):
        scenes = [make_scene(name, seed) for seed in SEEDS]
        echoes = np.array([_powers(speex.notched(scene.echo)) for scene in scenes])
        for label, colour, left in (
            ("rtflms auto", "#0072B2", [scene.left_by_us() for scene in scenes]),
            ("rtflms nlms", "#009E73", [scene.left_by_us("nlms") for scene in scenes]),
            ("Speex", "#D55E00", [scene.left_by_speex() for scene in scenes]),
        ):
            removed = np.median(10 * np.log10(echoes / [_powers(e) for e in left]), axis=0)
            axes.plot(_STEP_S * (np.arange(len(removed)) + 0.5), removed, color=colour, label=label)
        axes.set_title(title, fontsize=10, loc="left")
        axes.grid(alpha=0.3)
    figure.supxlabel("Time (s)", fontsize=10)
    figure.supylabel(f"Echo removed (dB), median of {len(SEEDS)} rooms", fontsize=10)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.savefig(_FILE, dpi=110)


if __name__ == "__main__":
    main()

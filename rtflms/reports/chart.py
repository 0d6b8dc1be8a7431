"""Line charts on a page, drawn with Pillow.

Importing matplotlib and drawing four axes with it takes longer than identifying a short recording,
and every run with `--out` would pay that.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..dsp.arrays import Samples
from .plotting import round_step

INK, FAINT_INK = "#222222", "#5f5f5f"
_RULE = "#e2e2e2"
# Pillow's lines are jagged, so they are drawn this much larger and then reduced.
_OVERSAMPLING = 2
_MOST_TICKS = 8


@dataclass(frozen=True)
class Line:
    """A curve, broken where `y` is NaN. One with a label is listed in the legend."""

    x: Samples
    y: Samples
    colour: str
    label: str = ""
    width: float = 1.5


@dataclass(frozen=True)
class Axis:
    """What one direction of a chart shows."""

    label: str
    low: float
    high: float
    log: bool = False

    def share(self, values: Samples) -> Samples:
        """How far along the axis the values lie, from 0 to 1."""
        if self.log:
            return np.log(values / self.low) / math.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low)

    def ticks(self) -> dict[str, float]:
        """Round values within the range: each one's text, and how far along it lies."""
        if self.log:
            values = np.outer(10.0 ** np.arange(7), (1, 2, 5)).ravel()
            texts = [f"{value / 1000:g}k" if value >= 1000 else f"{value:g}" for value in values]
        else:
            step = round_step((self.high - self.low) / _MOST_TICKS)
            values = step * np.arange(math.floor(self.low / step), self.high / step + 1)
            texts = [f"{value:z.8g}".replace("-", "−") for value in values]
        shares = zip(texts, self.share(values), strict=True)
        return {text: share for text, share in shares if -1e-9 <= share <= 1 + 1e-9}


@dataclass(frozen=True)
class Chart:
    """Lines against two axes. Later lines cover earlier ones."""

    title: str
    x: Axis
    y: Axis
    lines: Sequence[Line]


class Page:
    """A white picture. Positions and sizes are in pixels from its top left."""

    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("RGB", (width, height), "white")
        self._pen = ImageDraw.Draw(self._image)

    def text(
        self, x: float, y: float, text: str, size: int, colour: str = INK, anchor: str = "ls"
    ) -> None:
        """Write one line. `anchor` is Pillow's; by default the position is where it starts."""
        self._pen.text((round(x), round(y)), text, colour, _font(size), anchor)

    def chart(self, chart: Chart, left: int, top: int, width: int, height: int) -> None:
        """Draw a chart whose plotting area is this rectangle; its words go around that."""
        self._image.paste(_plot(chart, width, height), (left, top))
        for text, share in chart.x.ticks().items():
            self.text(left + share * width, top + height + 22, text, 15, FAINT_INK, "ms")
        for text, share in chart.y.ticks().items():
            self.text(left - 8, top + (1 - share) * height, text, 15, FAINT_INK, "rm")
        self.text(left + width / 2, top + height + 46, chart.x.label, 15, INK, "ms")
        label = Image.new("L", (height, 20))
        ImageDraw.Draw(label).text((height // 2, 15), chart.y.label, 255, _font(15), "ms")
        widest = max(map(_font(15).getlength, chart.y.ticks()))
        self._image.paste(INK, (left - 38 - round(widest), top), label.rotate(90, expand=True))
        self.text(left, top - 13, chart.title, 19)
        self._legend(chart.lines, left + width, top - 13)

    def save(self, file: Path) -> None:
        """Write the page as a PNG."""
        self._image.save(file, "PNG", compress_level=2)

    def _legend(self, lines: Sequence[Line], right: float, baseline: int) -> None:
        for line in lines:
            if line.label:
                self.text(right, baseline, line.label, 14, INK, "rs")
                right -= _font(14).getlength(line.label) + 7
                self._pen.line((right - 18, baseline - 5, right, baseline - 5), line.colour, 3)
                right -= 34


def _plot(chart: Chart, width: int, height: int) -> Image.Image:
    image = Image.new("RGB", (width * _OVERSAMPLING, height * _OVERSAMPLING), "white")
    pen = ImageDraw.Draw(image)
    right, bottom = (side - _OVERSAMPLING for side in image.size)
    for share in (0, *chart.x.ticks().values(), 1):
        pen.line((share * right, 0, share * right, bottom), _RULE, _OVERSAMPLING)
    for share in (0, *chart.y.ticks().values(), 1):
        pen.line((0, (1 - share) * bottom, right, (1 - share) * bottom), _RULE, _OVERSAMPLING)
    for line in chart.lines:
        shares = np.column_stack([chart.x.share(line.x), 1 - chart.y.share(line.y)])
        points = np.clip(shares, -0.1, 1.1) * (right, bottom)
        drawn = np.flatnonzero(np.isfinite(line.y))
        for run in np.split(drawn, np.flatnonzero(np.diff(drawn) > 1) + 1):
            pen.line(points[run].ravel().tolist(), line.colour, round(line.width * _OVERSAMPLING))
    return image.reduce(_OVERSAMPLING)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """The typeface of the experiments' figures, which matplotlib carries on every platform."""
    package = find_spec("matplotlib")
    assert package
    assert package.origin
    file = Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    return ImageFont.truetype(file, size, layout_engine=ImageFont.Layout.BASIC)

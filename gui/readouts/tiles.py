"""The row of large figures above the plots."""

from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from rtflms.engine.snapshot import EchoPath, Snapshot
from rtflms.identification.result import Result

from ..names import ALGORITHMS, NOTHING, POLARITIES, absence, number
from ..theme import Theme
from ..widgets import Card, Words
from .meters import LevelMeter

_HIGH_LOAD = 0.8
"""Above this a sound card is about to outrun the worker."""


class Tile(QWidget):
    """A caption, a figure and a line of detail."""

    def __init__(self, caption: str, tip: str) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setAccessibleName(caption)
        self.heading, self.detail = Words(0.9, "muted"), Words(0.9, "muted")
        self.figure = Words(1.6)
        self.heading.setText(caption)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(1)
        for line in (self.heading, self.figure, self.detail):
            column.addWidget(line)
        self.present(NOTHING)

    def present(self, figure: str, detail: str = "", colour: str | None = None) -> None:
        self.figure.setText(figure)
        self.detail.setText(detail)
        style = f"color: {colour};" if colour else ""
        if style != self.figure.styleSheet():
            self.figure.setStyleSheet(style)


class Tiles(Card):
    """The main algorithm's result, and the health of the run."""

    def __init__(self) -> None:
        super().__init__()
        self.delay = Tile(
            "Delay", "Lag of the strongest arrival in ms and samples, and its polarity"
        )
        self.removed = Tile(
            "Echo removed",
            "Microphone power over error power in the last few seconds (ERLE), in dB",
        )
        self.drift = Tile("Drift", "Clock drift in parts per million; positive as the delay grows")
        self.feature = Tile(
            "Feature",
            "The structure that the penalty on Fw favours. From auto, also how much closer to the "
            "true path it reckons that its penalties, on Fw and on w, have brought it, in dB",
        )
        self.dropouts = Tile(
            "Dropouts", "Gaps in the audio, and frames that the worker had to drop"
        )
        self.load = Tile("Load", "The worker's time per second of audio; over 100 % is too slow")
        self.meter = LevelMeter()
        row = QHBoxLayout()
        row.setSpacing(10)
        widths = (
            (self.delay, 19),
            (self.removed, 12),
            (self.drift, 15),
            (self.feature, 17),
            (self.dropouts, 8),
            (self.load, 8),
            (self.meter, 24),
        )
        for widget, width in widths:
            row.addWidget(widget, width)
        self.body.addLayout(row)

    def present(self, snapshot: Snapshot, path: EchoPath | None, theme: Theme) -> None:
        """`path` is the one that the snapshot shows, if it has several."""
        self.delay.heading.setText(f"Delay, {path.name.lower()}" if path else "Delay")
        if not snapshot.traces:
            for tile in self.findChildren(Tile):
                tile.present(NOTHING)
            return
        self._present_result(snapshot.traces[0].result, path)
        lost = f"{snapshot.lost_frames} lost" if snapshot.lost_frames else ""
        self.dropouts.present(
            str(snapshot.dropouts), lost, theme.warning if snapshot.dropouts else None
        )
        self._present_load(snapshot, theme)

    def _present_load(self, snapshot: Snapshot, theme: Theme) -> None:
        figure = number(100 * snapshot.load, ".0f", "%")
        if snapshot.source == "live" and snapshot.load > _HIGH_LOAD:
            self.load.present(figure, "too high", theme.danger)
        elif snapshot.source != "live" and snapshot.load * snapshot.settings.speed > 1:
            self.load.present(figure, "slows run", theme.warning)
        else:
            self.load.present(figure)

    def _present_result(self, result: Result, path: EchoPath | None) -> None:
        feature, _, options = (result.feature or "none").partition(":")
        if result.penalty_gain_db is not None:
            gain = number(result.penalty_gain_db, unit="dB")
            options = f"{options}, gains {gain}" if options else f"penalty gains {gain}"
        self.feature.present(feature, options)
        if result.delay is None:
            self.delay.present(NOTHING, absence(result))
            self.removed.present(NOTHING)
            self.drift.present(NOTHING)
            return
        self.delay.present(
            number(1000 * result.delay / result.samplerate, ".2f", "ms"),
            f"{number(result.delay)} samples, {POLARITIES[result.polarity]}",
        )
        where = f" at mic {path.microphone}" if path else ""
        self.removed.present(
            number(result.erle_db, unit="dB"), f"by {ALGORITHMS[result.algorithm]}{where}"
        )
        if result.drift_measured:
            self.drift.present(number(result.drift_ppm, unit="ppm"))
        else:
            self.drift.present(NOTHING, "not measured")

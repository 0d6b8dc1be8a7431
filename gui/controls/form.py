"""A titled group of settings, with the seldom used ones folded away."""

from collections.abc import Sequence
from html import escape

from msgspec import inspect
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QLabel

from rtflms.audio import stimulus
from rtflms.schema import Setting, describe, kinds
from rtflms.settings import LEARNED, Settings, Source
from rtflms.simulation.paths import PATH_NAMES

from .. import dialogs, names
from ..widgets import Card, label, option
from .editors import ChoiceEditor, Editor, NumberEditor, SetEditor, TextEditor

FIELDS = {setting.key: setting for setting in describe(Settings)}
FEATURES = (
    "lowpass",
    "highpass",
    "lowpass:spacing=2",
    "highpass:spacing=2",
    "lowpass:nested=1",
    "highpass:nested=1",
    "bandpass:hz=1000",
    "linear-phase",
    "antisymmetric",
)
_OPTIONAL_NUMBERS = {
    "taps": ("automatic", 4096),
    "memory": ("automatic", 2.0),
    "mu": ("normalised", 0.01),
    "forgetting": ("self-scaled", 0.9999),
    "seconds": ("no limit", 10.0),
    "samplerate": ("automatic", 48000),
    "output_channel": ("mono", 1),
    "reference_channel": ("first", 2),
    "talker": ("off", 0.0),
    "change_at": ("never", 5.0),
    "dropout_every": ("never", 2.0),
}
"""What an empty box means, and the value that its tick starts from."""
_UNSET_CHANNELS = {
    "reference_channel": {"live": "signal played", "replay": "automatic"},
    "input_channel": {"replay": "automatic"},
}
"""An empty channel box means the first channel, but for these."""
_LABEL_WIDTH = "Signal to noise"


def editor_for(field: Setting) -> Editor:
    """The editor that suits a setting's type."""
    kind = field.kind
    values = getattr(kinds(getattr(kind, "item_type", kind))[0], "values", ())
    choices = {name: text for name, text in names.ALGORITHMS.items() if name in values}
    choices |= {value: value for value in values if value not in choices}
    if isinstance(kind, inspect.CollectionType):
        return SetEditor(choices, kind.max_length or len(choices))
    if isinstance(kind, inspect.IntType | inspect.FloatType):
        return NumberEditor(field, *_OPTIONAL_NUMBERS.get(field.key, ("default", 1)))
    if field.key == "path":
        return TextEditor(field, PATH_NAMES, dialogs.RESPONSES)
    if field.key == "feature":
        return TextEditor(field, (LEARNED, *FEATURES, "none"), dialogs.MATRICES)
    if field.key == "stimulus":
        return TextEditor(field, stimulus.NAMES, dialogs.AUDIO)
    return ChoiceEditor({None: "default", **choices} if field.default is None else choices)


def _tip(field: Setting) -> str:
    unit = f" ({field.unit})" if field.unit else ""
    flag = "--" + field.key.replace("_", "-")
    return f"<b>{field.label}{unit}</b><br>{escape(field.text)}.<br><nobr><tt>{flag}</tt></nobr>"


class Form(Card):
    """Editors for some of the settings. Those that the source does not use are hidden."""

    edited = Signal(str, object)

    def __init__(self, title: str, keys: Sequence[str]) -> None:
        super().__init__(title)
        self._common: Sequence[str] = ()
        self._source = ""
        self.editors: dict[str, Editor] = {}
        self._labels: dict[str, QLabel] = {}
        self.more = option("More", "Show the settings that are seldom needed", checkable=True)
        self.more.toggled.connect(self._fold)
        self.heading.addStretch()
        self.heading.addWidget(self.more)
        self.rows = QFormLayout()
        self.rows.setContentsMargins(0, 2, 0, 2)
        self.rows.setVerticalSpacing(4)
        self.rows.setHorizontalSpacing(8)
        self.rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.body.addLayout(self.rows)
        for key in keys:
            self._add(FIELDS[key])

    def _add(self, field: Setting) -> None:
        editor, caption = editor_for(field), label(field.label)
        caption.setWordWrap(True)
        caption.setFixedWidth(caption.fontMetrics().horizontalAdvance(_LABEL_WIDTH) + 2)
        caption.setBuddy(editor)
        editor.setAccessibleName(field.label)
        for widget in (editor, caption):
            widget.setToolTip(_tip(field))
        editor.edited.connect(lambda value: self.edited.emit(field.key, value))
        self.editors[field.key], self._labels[field.key] = editor, caption
        self.rows.addRow(caption, editor)

    def present(
        self, source: Source, settings: Settings, common: Sequence[str], idle: set[str]
    ) -> None:
        """Show the values. `common` keys are not folded away, and `idle` ones are greyed."""
        for key, editor in self.editors.items():
            if isinstance(editor, SetEditor):
                editor.taken = settings.algorithm
            if isinstance(editor, NumberEditor) and key in _UNSET_CHANNELS:
                editor.box.lineEdit().setPlaceholderText(_UNSET_CHANNELS[key].get(source, "first"))
            editor.present(getattr(settings, key))
            editor.setEnabled(key not in idle)
            self._labels[key].setEnabled(key not in idle)
        self._source, self._common = source, common
        self._fold()

    def _fold(self) -> None:
        for key, editor in self.editors.items():
            wanted = self.more.isChecked() or key in self._common
            self.rows.setRowVisible(editor, wanted and self._source in FIELDS[key].sources)

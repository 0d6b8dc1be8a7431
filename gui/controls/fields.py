"""The settings' definition, in the terms that a form needs."""

from dataclasses import dataclass
from typing import Any

from msgspec import inspect

from rtflms.schema import kinds
from rtflms.settings import Settings

_KINDS: dict[type, type] = {
    inspect.IntType: int,
    inspect.FloatType: float,
    inspect.VarTupleType: tuple,
}


@dataclass(frozen=True)
class Field:
    """One setting."""

    key: str
    label: str
    text: str
    unit: str
    sources: tuple[str, ...]
    kind: type
    optional: bool
    choices: tuple[str, ...]
    rule: Any

    def allows(self, value: float) -> bool:
        rule = self.rule
        return (
            (rule.ge is None or value >= rule.ge)
            and (rule.gt is None or value > rule.gt)
            and (rule.le is None or value <= rule.le)
            and (rule.lt is None or value < rule.lt)
        )


def _describe(field: Any) -> Field:
    about: Any = field.type
    rule, *others = kinds(about)
    return Field(
        field.name,
        about.extra_json_schema["title"],
        about.extra_json_schema["description"],
        about.extra["unit"],
        about.extra["sources"],
        _KINDS.get(type(rule), str),
        inspect.NoneType() in others,
        getattr(getattr(rule, "item_type", rule), "values", ()),
        rule,
    )


_DEFINITION: Any = inspect.type_info(Settings)
FIELDS = {field.name: _describe(field) for field in _DEFINITION.fields}

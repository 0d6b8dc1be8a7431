"""Check typed values against a struct's definition, and say in plain words what it allows."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import inspect

from .errors import InputError

S = TypeVar("S", bound=msgspec.Struct)

# TOML and flags have no null, so these words stand for it wherever it is allowed.
_UNSET = ("auto", "none")
_RANGE = re.compile(r"(\d{1,4})\s*[-\u2013]\s*(\d{1,4})")


@dataclass(frozen=True)
class Setting:
    """One field of a struct of settings, as a flag or a form presents it."""

    key: str
    label: str
    text: str
    unit: str
    sources: tuple[str, ...]
    default: Any
    kind: inspect.Type
    """Its type, with the range or the choices. None is also allowed when that is the default."""
    allowed: str
    """What it may be, in words."""
    most: int
    """Above 1, it also takes a list of up to so many different values of that type."""


_type_info = cache(inspect.type_info)


class _Choices(inspect.LiteralType):
    """Names from a list that can grow while the program runs, so that msgspec cannot check them."""


def describe(struct_type: type[msgspec.Struct]) -> list[Setting]:
    """Every field of a struct whose fields are described as those of `Settings` are."""
    info = _type_info(struct_type)
    assert isinstance(info, inspect.StructType)
    settings = []
    for field in info.fields:
        assert isinstance(field.type, inspect.Metadata)
        words, extra = field.type.extra_json_schema or {}, field.type.extra or {}
        about = (words["title"], words["description"], extra["unit"], extra["sources"])
        options = kinds(field.type)
        limits = options[0], allowed(field.type), _most(options)
        settings.append(Setting(field.name, *about, field.default, *limits))
    return settings


def convert(values: dict[str, Any], struct_type: type[S], prefix: str = "") -> S:
    """The values as a struct, or an InputError that starts with `prefix` and names the key."""
    try:
        tidied = _tidy(values, _type_info(struct_type), "")
    except InputError as error:
        raise InputError(f"{prefix}{error}") from None
    try:
        return msgspec.convert(tidied, struct_type, strict=False)
    except msgspec.ValidationError:
        raise InputError(prefix + _explain(tidied, struct_type, "")) from None


def kinds(info: inspect.Type) -> list[inspect.Type]:
    """The types that a value may have, without their descriptions."""
    if isinstance(info, inspect.Metadata):
        if choices := (info.extra or {}).get("choices"):
            return [_Choices(tuple(sorted(choices)))]
        return kinds(info.type)
    if isinstance(info, inspect.UnionType):
        return [kind for member in info.types for kind in kinds(member)]
    return [info]


def allowed(info: inspect.Type) -> str:
    """What a value may be, such as "a whole number from 1 to 1,024"."""
    options = kinds(info)
    if (most := _most(options)) > 1:
        return f"{_describe(options[0])}, or a list of up to {most} different ones"
    return " or ".join(
        _describe(kind) for kind in options if not isinstance(kind, inspect.NoneType)
    )


def _most(options: list[inspect.Type]) -> int:
    """The longest list that may stand in the place of one whole number."""
    match options:
        case [inspect.IntType(), inspect.VarTupleType(max_length=int(most)), *_]:
            return most
    return 1


def _describe(kind: inspect.Type) -> str:
    match kind:
        case _Choices():
            return f"one of {', '.join(_choices(kind))}, or a --plugin's"
        case inspect.LiteralType():
            return "one of " + ", ".join(_choices(kind))
        case inspect.IntType() | inspect.FloatType():
            noun = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
            if kind.ge is not None and kind.le is not None:
                return f"{noun} from {kind.ge:,.10g} to {kind.le:,.10g}"
            bounds = {"above": kind.gt, "at least": kind.ge, "below": kind.lt, "up to": kind.le}
            words = [f"{word} {edge:,.10g}" for word, edge in bounds.items() if edge is not None]
            return f"{noun} {' and '.join(words)}".strip()
        case inspect.CollectionType():
            most = f" of up to {kind.max_length}" if kind.max_length else ""
            return f"a list{most}, each {allowed(kind.item_type)}"
        case inspect.BoolType():
            return "true or false"
        case inspect.StrType():
            return "text"
    return "a list" if isinstance(kind, inspect.TupleType) else "a table"


def _choices(kind: inspect.LiteralType) -> list[str]:
    return [str(value) for value in kind.values]


def _tidy(value: Any, info: inspect.Type, key: str) -> Any:
    """Put right what has only one meaning, such as "NLMS" or a device index with no quotes."""
    options = kinds(info)
    takes_text = any(isinstance(kind, inspect.StrType) for kind in options)
    if isinstance(value, str):
        _check_text(value, key)
        unset = not value or (not takes_text and value.lower() in _UNSET)
        if unset and inspect.NoneType() in options:
            return None
    if _most(options) > 1 and isinstance(value, str | list | tuple):
        return _one_or_several(value, info, key)
    match options[0], value:
        case inspect.StructType(fields=fields), dict():
            return _tidy_keys(value, {field.encode_name: field.type for field in fields})
        case inspect.CollectionType(item_type=item), list() | tuple():
            return [_tidy(entry, item, key) for entry in value]
        case inspect.CollectionType(), str() if len(options) == 1:
            return _tidy(_words(value), info, key)
        case _Choices(values=choices), str():
            if value.strip().lower() not in choices:
                raise InputError(_refusal(value, info, key))
            return value.strip().lower()
        case inspect.LiteralType(values=choices), str() if value not in choices:
            return value.strip().lower()
        case inspect.IntType() | inspect.FloatType(), str() if not takes_text:
            return _number(value)
        case inspect.StrType(), int() if not isinstance(value, bool) and len(options) < 3:
            return str(value)
    return value


def _one_or_several(value: str | Sequence[Any], info: inspect.Type, key: str) -> Any:
    """Whole numbers, from a list or from text such as "1,3-5". One alone is no list."""

    def spelt_out(ends: re.Match[str]) -> str:
        return " ".join(map(str, range(int(ends[1]), int(ends[2]) + 1))) or ends[0]

    text = value.strip("[]() ") if isinstance(value, str) else ",".join(map(str, value))
    numbers = [_number(word) for word in _words(_RANGE.sub(spelt_out, text))]
    if len(set(numbers)) < len(numbers):
        raise InputError(_refusal(value, info, key))
    return numbers[0] if len(numbers) == 1 else numbers


def _tidy_keys(values: dict[str, Any], types: dict[str, inspect.Type]) -> dict[str, Any]:
    tidied: dict[str, Any] = {}
    for name, value in values.items():
        key = name if name in types else plain_key(name)
        if key in tidied:
            raise InputError(f"{key} is set twice.")
        tidied |= {key: _tidy(value, types[key], key)} if key in types else {name: value}
    return tidied


def plain_key(name: str) -> str:
    """A key that may have been spelt like a flag or a label, as the definition spells it."""
    return name.lower().replace("-", "_")


def _words(text: str) -> list[str]:
    return [] if text.lower() == "none" else text.replace(",", " ").split()


def _number(text: str) -> int | float | str:
    for kind in (int, float):
        try:
            return kind(text.replace("\u2212", "-"))
        except ValueError:
            continue
    return text


def _check_text(text: str, key: str) -> None:
    if "\ufffd" in text:
        raise InputError(f"{key} has a character that is not UTF-8. Save the file as UTF-8.")
    if re.search(r"[\t\b\f\r]|\S\n\S*\.\w+$", text):
        raise InputError(
            f"{key} = {text!r} holds a backslash escape. "
            "Write a Windows path in single quotes, or with forward slashes."
        )


def _fits(value: Any, annotation: Any) -> bool:
    try:
        msgspec.convert(value, annotation, strict=False)
    except msgspec.ValidationError:
        return False
    return True


def _explain(value: Any, annotation: Any, key: str) -> str:
    """Why a value does not fit its type, found by following the first part of it that does not."""
    info = inspect.type_info(annotation)
    parts: Iterable[tuple[Any, Any, str]] = ()
    for kind in kinds(info):
        if isinstance(kind, inspect.StructType) and isinstance(value, dict):
            if fault := _wrong_key(value, kind, f" in {key}" if key else ""):
                return fault
            parts = [
                (value[name], field.type, f"{key}.{name}" if key else name)
                for field in msgspec.structs.fields(kind.cls)
                if (name := field.encode_name) in value
            ]
        elif isinstance(kind, inspect.CollectionType) and isinstance(value, list):
            item = _item_type(annotation)
            parts = ((part, item, f"{key}[{index}]") for index, part in enumerate(value))
    for part, part_type, place in parts:
        if not _fits(part, part_type):
            return _explain(part, part_type, place)
    return _refusal(value, info, key)


def _refusal(value: Any, info: inspect.Type, key: str) -> str:
    shown = json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, float):
        shown = str(value)  # JSON spells nan and inf otherwise than TOML does
    return f"{key} = {shown[:80]} is not allowed. It must be {allowed(info)}."


def _item_type(annotation: Any) -> Any:
    """The type of the entries of the list that an annotation allows, or None."""
    if get_origin(annotation) in (list, tuple):
        return get_args(annotation)[0]
    return next(filter(None, map(_item_type, get_args(annotation))), None)


def _wrong_key(values: dict[str, Any], kind: inspect.StructType, inside: str) -> str | None:
    from difflib import get_close_matches

    keys = [field.encode_name for field in kind.fields]
    for name, value in values.items():
        if kind.forbid_unknown_fields and name not in keys:
            close = get_close_matches(name.lower(), keys, 1)
            advice = f" Did you mean {close[0]}?" if close else ""
            if isinstance(value, dict) and value.keys() & keys:
                advice = f" Remove the [{name}] line: these keys stand under no heading."
            return f"unknown key {name}{inside}.{advice} The keys are {', '.join(keys)}."
    for field in kind.fields:
        if field.required and field.encode_name not in values:
            return f"{field.encode_name} is missing{inside}."
    return None

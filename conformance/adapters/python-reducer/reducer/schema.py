"""Checks events against schemas/event.schema.json, with just the keywords that it uses."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from .values import Json, Object, equal, is_integer, is_number

_SCHEMA: Object = json.loads((Path(__file__).resolve().parents[4] / "schemas/event.schema.json").read_bytes())
_NOTES = {"title", "description", "default", "then", "else"}


def for_type(event_type: str) -> Object | None:
    """The schema of the events of this type, if the spec defines it."""
    if event_type in _BY_TYPE:
        return _BY_TYPE[event_type]
    return _EXTENSION if fits(event_type, _EXTENSION["properties"]["type"]) else None


def fits(value: Json, schema: Object | bool) -> bool:
    """Whether `value` is valid. An unknown keyword raises `KeyError`, so none is passed over."""
    if isinstance(schema, bool):
        return schema
    return all(_KEYWORDS[name](value, schema[name], schema) for name in schema if name not in _NOTES)


def _resolve(reference: str) -> Object:
    definition: Object = _SCHEMA["$defs"][reference.removeprefix("#/$defs/")]
    return definition


def _properties(value: Json, members: Object, _schema: Object) -> bool:
    return not isinstance(value, dict) or all(fits(value[name], members[name]) for name in members if name in value)


def _additional(value: Json, wanted: Object | bool, schema: Object) -> bool:
    declared = schema.get("properties", {})
    return not isinstance(value, dict) or all(fits(value[name], wanted) for name in value if name not in declared)


_TYPES: dict[str, Callable[[Json], bool]] = {
    "object": lambda value: isinstance(value, dict),
    "array": lambda value: isinstance(value, list),
    "string": lambda value: isinstance(value, str),
    "boolean": lambda value: isinstance(value, bool),
    "number": is_number,
    "integer": is_integer,
}

_KEYWORDS: dict[str, Callable[[Json, Json, Object], bool]] = {
    "$ref": lambda value, reference, _: fits(value, _resolve(reference)),
    "type": lambda value, name, _: _TYPES[name](value),
    "const": lambda value, wanted, _: equal(value, wanted),
    "enum": lambda value, options, _: any(equal(value, option) for option in options),
    "minimum": lambda value, bound, _: not is_number(value) or value >= bound,
    "maximum": lambda value, bound, _: not is_number(value) or value <= bound,
    "pattern": lambda value, pattern, _: not isinstance(value, str) or bool(re.search(pattern, value)),
    "items": lambda value, wanted, _: not isinstance(value, list) or all(fits(item, wanted) for item in value),
    "required": lambda value, names, _: not isinstance(value, dict) or all(name in value for name in names),
    "properties": _properties,
    "additionalProperties": _additional,
    "not": lambda value, unwanted, _: not fits(value, unwanted),
    "anyOf": lambda value, options, _: any(fits(value, option) for option in options),
    "oneOf": lambda value, options, _: sum(fits(value, option) for option in options) == 1,
    "if": lambda value, test, schema: fits(value, schema.get("then" if fits(value, test) else "else", True)),
}

_EVENTS = [_resolve(option["$ref"]) for option in _resolve("DefinedEvent")["oneOf"]]
_EXTENSION = _resolve("ExtEvent")
_BY_TYPE = {each["properties"]["type"]["const"]: each for each in _EVENTS}

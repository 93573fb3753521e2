"""JSON values, and the few things that every chapter does with them."""

import re
from typing import Any, TypeAlias

# The schema gives each member its type before any rule reads it.
Json: TypeAlias = Any
Object: TypeAlias = dict[str, Json]

_SURROGATE = re.compile("[\ud800-\udfff]")


def pick(source: Object, *names: str) -> Object:
    """Those of the named members that `source` has: the spec's "copy"."""
    return {name: source[name] for name in names if name in source}


def merge(target: Object, source: Object, name: str) -> None:
    """Merges the object `source[name]`, if there is one, into `target[name]` by top-level member."""
    if name in source:
        target[name] = target.get(name, {}) | source[name]


def is_number(value: Json) -> bool:
    """Whether this is a JSON number. In Python, `True` is an `int` too."""
    return type(value) in (int, float)


def is_integer(value: Json) -> bool:
    """Whether this is an integer by value, as `3.0` is."""
    return type(value) is int or (type(value) is float and value.is_integer())


def equal(left: Json, right: Json) -> bool:
    """Equality of JSON values: `1.0` is `1`, and `true` is not."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(equal(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(equal, left, right))
    return is_number(left) == is_number(right) and bool(left == right)


def repair(text: str) -> str:
    """Joins the surrogate pairs in `text`, and replaces lone surrogates with U+FFFD."""
    if not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")

"""What one schema allows and another does not."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

from jsonschema import Draft202012Validator
from jsonschema.exceptions import UnknownType

from ghostlab._internal.diff.alternatives import (
    ALL_TYPES,
    LOWER_BOUNDS,
    UPPER_BOUNDS,
    TooComplexError,
    alternatives,
    is_number,
)
from ghostlab_formats.document import JsonObject, canonical
from ghostlab_formats.parsing.loose_json import list_at, object_at

_MOST_STEPS = 50_000
_SIZES = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
}
# Of these only equality can be told, so any change counts as a tighter constraint.
_OPAQUE = {
    "string": ("pattern", "format"),
    "array": ("uniqueItems", "contains", "minContains", "maxContains", "prefixItems", "unevaluatedItems"),
    "object": (
        "patternProperties",
        "propertyNames",
        "dependentRequired",
        "dependentSchemas",
        "dependencies",
        "unevaluatedProperties",
    ),
}
_OPAQUE_FOR_ANY = ("$ref", "not", "if", "then", "else")
_SCALAR_KEYWORDS = ("type", "enum", "pattern", *LOWER_BOUNDS, *UPPER_BOUNDS)


class Loss(NamedTuple):
    """Something that the looser schema allows at `path` and the tighter one does not."""

    path: str
    keyword: str
    looser: Any = None
    tighter: Any = None


def losses(looser: JsonObject, tighter: JsonObject) -> list[Loss]:
    """Raises TooComplexError."""
    try:
        found = _Comparison(looser, tighter).between(looser, tighter, "")
        return list({canonical(loss): loss for loss in found}.values())
    except RecursionError:
        raise TooComplexError from None


class _Comparison:
    def __init__(self, looser_root: JsonObject, tighter_root: JsonObject) -> None:
        self._roots = looser_root, tighter_root
        self._open: set[str] = set()
        self._steps = 0

    def between(self, looser: Any, tighter: Any, path: str) -> list[Loss]:
        pair = canonical([looser, tighter])
        if pair in self._open or tighter in (True, {}) or (looser == tighter and '"$ref"' not in pair):
            return []
        self._open.add(pair)
        found: list[Loss] = []
        offered = alternatives(tighter, self._roots[1])
        for each in alternatives(looser, self._roots[0]):
            found += self._of_members(each, offered, path) if "enum" in each else self._of_types(each, offered, path)
        self._open.remove(pair)
        return found

    def _of_members(self, looser: JsonObject, offered: list[JsonObject], path: str) -> list[Loss]:
        members = [member for member in list_at(looser, "enum") if _fits(member, looser)]
        lost = [member for member in members if not any(_fits(member, each) for each in offered)]
        return [Loss(path, "enum member", lost)] if lost else []

    def _of_types(self, looser: JsonObject, offered: list[JsonObject], path: str) -> list[Loss]:
        found, lost_types = [], []
        for name in [str(looser["type"])] if "type" in looser else ALL_TYPES:
            takers = (name, "number") if name == "integer" else (name,)
            candidates = [each for each in offered if each.get("type", name) in takers]
            if candidates:
                closest = min((list(self._of_type(name, looser, each, path)) for each in candidates), key=len)
                found += closest
            else:
                lost_types.append(name)
        return [Loss(path, "type", lost_types), *found] if lost_types else found

    def _of_type(self, name: str, looser: JsonObject, tighter: JsonObject, path: str) -> Iterator[Loss]:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise TooComplexError
        for keyword in ("enum", *_OPAQUE_FOR_ANY, *_OPAQUE.get(name, ())):
            is_off = keyword == "uniqueItems" and not tighter.get(keyword)
            if keyword in tighter and tighter[keyword] != looser.get(keyword) and not is_off:
                yield Loss(path, keyword, looser.get(keyword), tighter[keyword])
        if name in ("number", "integer"):
            yield from _of_numbers(looser, tighter, path, whole=name == "integer")
        elif name in _SIZES:
            yield from _of_sizes(looser, tighter, path, *_SIZES[name])
        if name == "array":
            yield from self._of_items(looser.get("items", True), tighter.get("items", True), path)
        elif name == "object":
            yield from self._of_objects(looser, tighter, path)

    def _of_items(self, looser: Any, tighter: Any, path: str) -> list[Loss]:
        is_tuple = isinstance(tighter, list)
        if is_tuple and looser != tighter:
            return [Loss(path, "items", looser, tighter)]
        return [] if is_tuple else self.between(looser, tighter, f"{path}[]")

    def _of_objects(self, looser: JsonObject, tighter: JsonObject, path: str) -> Iterator[Loss]:
        for name in list_at(tighter, "required"):
            if name not in list_at(looser, "required"):
                yield Loss(f"{path}.{name}", "required", looser=name in object_at(looser, "properties"))
        others = tighter.get("additionalProperties", True)
        for name, schema in object_at(looser, "properties").items():
            if name in object_at(tighter, "properties"):
                yield from self.between(schema, object_at(tighter, "properties")[name], f"{path}.{name}")
            else:
                refused = others is False or self.between(schema, others, path)
                yield Loss(f"{path}.{name}", "property", tighter="refused" if refused else "ignored")
        if others is not False:
            yield from self.between(looser.get("additionalProperties", True), others, f"{path}.*")
        elif looser.get("additionalProperties") is not False:
            yield Loss(path, "additionalProperties", looser.get("additionalProperties"), False)


def _fits(value: Any, schema: JsonObject) -> bool:
    """By the keywords that a scalar can break. One that is malformed constrains nothing."""
    for keyword in schema.keys() & _SCALAR_KEYWORDS:
        with suppress(UnknownType, TypeError, re.error):
            if not Draft202012Validator({keyword: schema[keyword]}).is_valid(value):
                return False
    return True


def _of_sizes(looser: JsonObject, tighter: JsonObject, path: str, least: str, most: str) -> Iterator[Loss]:
    if _number(tighter, least, 0) > _number(looser, least, 0):
        yield Loss(path, least, looser.get(least), tighter[least])
    if _number(tighter, most, math.inf) < _number(looser, most, math.inf):
        yield Loss(path, most, looser.get(most), tighter[most])


def _of_numbers(looser: JsonObject, tighter: JsonObject, path: str, *, whole: bool) -> Iterator[Loss]:
    for sign, closed, opened in ((1, "minimum", "exclusiveMinimum"), (-1, "maximum", "exclusiveMaximum")):
        if _bound(tighter, sign, closed, opened, whole) > _bound(looser, sign, closed, opened, whole):
            keyword = opened if tighter.get(opened) not in (None, looser.get(opened)) else closed
            yield Loss(path, keyword, looser.get(keyword), tighter.get(keyword))
    step, earlier = _number(tighter, "multipleOf", 0), _number(looser, "multipleOf", int(whole))
    if step and (not earlier or Fraction(str(earlier)) % Fraction(str(step))):
        yield Loss(path, "multipleOf", looser.get("multipleOf"), step)


def _bound(schema: JsonObject, sign: int, closed: str, opened: str, whole: bool) -> tuple[float, bool]:
    """The tighter a bound, the greater. An upper bound is mirrored."""
    bounds = [(sign * schema[key], key == opened) for key in (closed, opened) if is_number(schema.get(key))]
    if whole:
        bounds = [(math.floor(value) + 1 if is_open else math.ceil(value), False) for value, is_open in bounds]
    return max(bounds, default=(-math.inf, False))


def _number(schema: JsonObject, keyword: str, default: float) -> float:
    value: float = schema[keyword] if is_number(schema.get(keyword)) else default
    return value

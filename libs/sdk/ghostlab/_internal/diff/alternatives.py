"""A schema as a list of plain alternatives, so that two ways to write the same thing compare as equal."""

from itertools import islice
from typing import Any
from urllib.parse import unquote

from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import list_at, object_at

ALL_TYPES = ("string", "number", "boolean", "array", "object", "null")
LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_MOST_ALTERNATIVES = 500


class TooComplexError(Exception):
    """The schema has more combinations than can be compared in reasonable time."""


def alternatives(schema: Any, root: JsonObject, following: tuple[str, ...] = ()) -> list[JsonObject]:
    """Each has at most one type, and no combinator or local `$ref` of its own."""
    if not isinstance(schema, dict):
        return [] if schema is False else [{}]
    own = {key: value for key, value in schema.items() if key not in ("allOf", "anyOf", "oneOf", "const")}
    if "const" in schema:
        own["enum"] = [schema["const"]]
    factors = [alternatives(part, root, following) for part in list_at(schema, "allOf")]
    for keyword in ("anyOf", "oneOf"):
        if branches := list_at(schema, keyword):
            factors.append([each for branch in branches for each in alternatives(branch, root, following)])
    reference = own.get("$ref")
    if isinstance(reference, str) and reference not in following and (target := _target(reference, root)) is not None:
        del own["$ref"]
        factors.append(alternatives(target, root, (*following, reference)))
    found = [own | {"type": name} for name in list_at(own, "type")] or [own]
    for factor in factors:
        pairs = (both for one in found for other in factor if (both := _both(one, other)) is not None)
        found = list(islice(pairs, _MOST_ALTERNATIVES + 1))
        if len(found) > _MOST_ALTERNATIVES:
            raise TooComplexError
    return found


def is_number(value: object) -> bool:
    return type(value) in (int, float)


def _target(reference: str, root: JsonObject) -> Any:
    first, *steps = unquote(reference).split("/")
    found: Any = root if first == "#" else None
    for step in steps:
        members = {str(index): item for index, item in enumerate(found)} if isinstance(found, list) else found
        found = members.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(members, dict) else None
    return found


def _both(one: JsonObject, other: JsonObject) -> JsonObject | None:
    """The constraints of both, or None if their types exclude each other."""
    merged = one | other
    for keyword in one.keys() & other.keys():
        first, second = one[keyword], other[keyword]
        if first == second:
            continue
        if keyword == "type":
            if {str(first), str(second)} != {"number", "integer"}:
                return None
            merged["type"] = "integer"
        elif keyword == "properties":
            mine, theirs = object_at(one, "properties"), object_at(other, "properties")
            merged[keyword] = (
                mine | theirs | {key: {"allOf": [mine[key], theirs[key]]} for key in mine if key in theirs}
            )
        elif keyword == "required":
            merged[keyword] = list_at(one, keyword) + list_at(other, keyword)
        elif keyword == "enum":
            merged[keyword] = [member for member in list_at(one, keyword) if member in list_at(other, keyword)]
        elif keyword in LOWER_BOUNDS + UPPER_BOUNDS and is_number(first) and is_number(second):
            merged[keyword] = (max if keyword in LOWER_BOUNDS else min)(first, second)
    return merged

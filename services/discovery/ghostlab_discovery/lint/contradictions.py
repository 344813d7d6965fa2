"""Constraints that no value can meet."""

import math
import re
from fractions import Fraction

from ghostlab_discovery.lint.schema_tree import Node
from ghostlab_discovery.pattern_tree import match_lengths, parse_pattern
from ghostlab_formats.document import canonical
from ghostlab_formats.parsing.loose_json import list_at, object_at, text_at

_SIZES = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
}
_SHORTEST_OF_FORMAT = {"uuid": 36, "date": 10, "date-time": 20, "time": 9, "ipv4": 7}
_ANNOTATIONS = {"description", "title"}


def contradiction(node: Node) -> str | None:
    """Why no value fits the node, taken together with its `allOf`. The node's keywords must be valid."""
    parts = [node, *(child for child in node.children() if child.keyword == "allOf")]
    checks = (
        _no_choice,
        _no_type,
        _no_branch,
        _no_number,
        _no_size,
        _no_text,
        _no_format,
        _no_array,
        _no_object,
        _no_room,
    )
    return next(filter(None, (check(parts) for check in checks)), None)


def _numbers(parts: list[Node], keyword: str) -> list[float]:
    values = (part.schema.get(keyword) for part in parts)
    return [value for value in values if type(value) in (int, float) and abs(value) < math.inf]  # type: ignore[misc,arg-type]


def _no_choice(parts: list[Node]) -> str | None:
    choices = [part.schema["enum"] for part in parts if "enum" in part.schema]
    choices += [[part.schema["const"]] for part in parts if "const" in part.schema]
    if choices and not any(all(value in others for others in choices) for value in choices[0]):
        return "its `enum` is empty" if [] in choices else "its `enum` and `const` have no value in common"
    branches = [canonical(branch) for branch in list_at(parts[0].schema, "oneOf")]
    if len(branches) > 1 and len(set(branches)) == 1:
        return "all the branches of its `oneOf` are the same, and exactly one must fit"
    return None


def _no_type(parts: list[Node]) -> str | None:
    allowed = [{*part.types, *(["integer"] if "number" in part.types else [])} for part in parts if part.types]
    return "its `allOf` asks for types that exclude each other" if allowed and not set.intersection(*allowed) else None


def _no_branch(parts: list[Node]) -> str | None:
    node = parts[0]
    for keyword in ("anyOf", "oneOf"):
        branches = [child for child in node.children() if child.keyword == keyword]
        is_whole = len(branches) == len(list_at(node.schema, keyword))
        if branches and is_whole and all(_no_type([node, branch]) for branch in branches):
            return f"no branch of its `{keyword}` has its `type`"
    excluded = {key: value for key, value in object_at(node.schema, "not").items() if key not in _ANNOTATIONS}
    if excluded and all(key in node.schema and node.schema[key] == value for key, value in excluded.items()):
        return "its `not` rules out just what it asks for"
    return None


def _may_be(parts: list[Node], *types: str) -> bool:
    return all(not part.types or not set(types).isdisjoint(part.types) for part in parts)


def _no_number(parts: list[Node]) -> str | None:
    lows = [
        (value, keyword != "minimum")
        for keyword in ("minimum", "exclusiveMinimum")
        for value in _numbers(parts, keyword)
    ]
    highs = [
        (value, keyword == "maximum")
        for keyword in ("maximum", "exclusiveMaximum")
        for value in _numbers(parts, keyword)
    ]
    if not (lows and highs and _may_be(parts, "number", "integer")):
        return None
    (low, low_is_open), (high, high_is_closed) = max(lows), min(highs)
    bounds = f"{'above' if low_is_open else 'at least'} {low} and {'at most' if high_is_closed else 'below'} {high}"
    if low > high or (low == high and (low_is_open or not high_is_closed)):
        return f"no number is {bounds}"
    steps = [step for step in _numbers(parts, "multipleOf") if step > 0] + ([] if _may_be(parts, "number") else [1])
    for step in steps:
        first, last = (Fraction(str(bound)) / Fraction(str(step)) for bound in (low, high))
        lowest = math.floor(first) + 1 if low_is_open else math.ceil(first)
        if lowest > last or (lowest == last and not high_is_closed):
            return f"no {'whole number' if step == 1 else f'multiple of {step}'} is {bounds}"
    return None


def _no_size(parts: list[Node]) -> str | None:
    for kind, (at_least, at_most) in _SIZES.items():
        low, high = max(_numbers(parts, at_least), default=0), min(_numbers(parts, at_most), default=math.inf)
        if low > high and _may_be(parts, kind):
            return f"`{at_least}` is {low} and `{at_most}` is {high}"
    return None


def _no_text(parts: list[Node]) -> str | None:
    pattern = text_at(parts[0].schema, "pattern")
    low, high = max(_numbers(parts, "minLength"), default=0), min(_numbers(parts, "maxLength"), default=math.inf)
    # Engines differ on where `[^]`, `[]` and `[[:alpha:]]` end.
    if not pattern or re.search(r"\[\^?\]|\[\[", pattern):
        return None
    if (tree := parse_pattern(pattern)) is None:
        return None
    shortest, longest = match_lengths(tree)
    if shortest > high:
        return f"its `pattern` needs {shortest} characters and `maxLength` is {high}"
    is_anchored = pattern.startswith("^") and pattern.endswith("$") and "|" not in pattern and pattern[-2] != "\\"
    if is_anchored and longest < low:
        return f"its `pattern` allows {longest} characters and `minLength` is {low}"
    return None


def _no_format(parts: list[Node]) -> str | None:
    name, most = text_at(parts[0].schema, "format"), min(_numbers(parts, "maxLength"), default=math.inf)
    if (shortest := _SHORTEST_OF_FORMAT.get(name, 0)) > most:
        return f"its format `{name}` needs {shortest} characters and `maxLength` is {most}"
    return None


def _no_array(parts: list[Node]) -> str | None:
    schema = parts[0].schema
    items = object_at(schema, "items")
    members = list_at(items, "enum") or ([True, False] if items.get("type") == "boolean" else [])
    needed = max(_numbers(parts, "minItems"), default=0)
    if schema.get("uniqueItems") is True and "prefixItems" not in schema and 0 < len(members) < needed:
        return f"it needs {needed} different items and only {len(members)} are allowed"
    return None


def _no_object(parts: list[Node]) -> str | None:
    node = parts[0]
    required = {name for part in parts for name in part.required}
    if len(required) > (most := min(_numbers(parts, "maxProperties"), default=math.inf)):
        return f"it requires {len(required)} properties and `maxProperties` is {most}"
    for name in node.required:
        schema = node.properties.get(name)
        if schema is False or (isinstance(schema, dict) and schema.get("not") in ({}, True)):
            return f"it requires '{name}' and allows no value for it"
    is_closed = node.schema.get("additionalProperties") is False and "patternProperties" not in node.schema
    if is_closed and (fewest := max(_numbers(parts, "minProperties"), default=0)) > len(node.properties):
        return f"`minProperties` is {fewest} and it allows only {len(node.properties)} properties"
    return None


def _no_room(parts: list[Node]) -> str | None:
    """`additionalProperties` does not see into an `allOf`, so a closed part forbids what the others add."""
    for closed in parts:
        if closed.schema.get("additionalProperties") is False and "patternProperties" not in closed.schema:
            for part in parts:
                if shut_out := [name for name in part.required if name in part.properties.keys() - closed.properties]:
                    return f"one part of its `allOf` requires '{shut_out[0]}', and a closed one does not allow it"
    return None

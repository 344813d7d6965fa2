"""A JSON Schema that may be broken, recursive or costly, read without ever fetching or hanging."""

import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from jsonschema import ValidationError

from ghostlab_formats.document import JsonObject
from ghostlab_mcp.validation import WHOLE, UnusableSchemaError, validator_of, violation

MOST_SHAPES = 12
DEEPEST_REFERENCE = 8

_TYPE_BY_KEYWORD = {
    "properties": "object",
    "required": "object",
    "items": "array",
    "prefixItems": "array",
    "minimum": "number",
    "maximum": "number",
}


class Schema:
    """One node of a schema document."""

    def __init__(self, node: Any, root: "Schema | None" = None) -> None:
        self.node = node
        self.root: Schema = root or self

    def at(self, node: Any) -> "Schema":
        return Schema(node, self.root)

    def violation(self, value: Any) -> ValidationError | None:
        return violation(self.root._validator, value, WHOLE if self.root is self else self.node)

    def accepts(self, value: Any) -> bool:
        return self._fits(value) is True

    def rejects(self, value: Any) -> bool:
        return self._fits(value) is False

    @cached_property
    def shapes(self) -> list["Shape"]:
        """The alternatives that this node allows, each with its references and combinators folded in."""
        typed = [Shape(keywords, kind, self.root) for keywords in self._fold(self.node, 0) for kind in _types(keywords)]
        return sorted(typed, key=lambda shape: shape.type == "null")[:MOST_SHAPES]

    @cached_property
    def properties(self) -> dict[str, "Schema"]:
        """The properties of every alternative."""
        return {name: schema for shape in reversed(self.shapes) for name, schema in shape.properties.items()}

    @cached_property
    def _validator(self) -> Any:
        return validator_of(self.node)

    def _fits(self, value: Any) -> bool | None:
        try:
            return self.violation(value) is None
        except UnusableSchemaError:
            return None

    def _fold(self, node: Any, depth: int) -> list[JsonObject]:
        if not isinstance(node, dict) or depth > DEEPEST_REFERENCE:
            return [] if node is False else [{}]
        folded = [node]
        for alternatives in self._conjuncts(node):
            options = [option for each in alternatives[:MOST_SHAPES] for option in self._fold_once(each, depth + 1)]
            folded = [_merge(option, own) for own in folded for option in options][:MOST_SHAPES]
        return folded

    def _fold_once(self, node: Any, depth: int) -> list[JsonObject]:
        """References fan out exponentially unless each target is folded once."""
        if not isinstance(node, dict):
            return self._fold(node, depth)
        known = self.root._folded
        if (id(node), depth) not in known:
            known[id(node), depth] = (node, self._fold(node, depth))
        return known[id(node), depth][1]

    @cached_property
    def _folded(self) -> dict[tuple[int, int], tuple[JsonObject, list[JsonObject]]]:
        return {}

    def _conjuncts(self, node: JsonObject) -> Iterator[list[Any]]:
        """Lists of subschemas, of which one from each list must hold."""
        if isinstance(node.get("$ref"), str):
            yield [self._referenced(node["$ref"])]
        yield from ([part] for part in _listed(node.get("allOf")))
        yield from (node[keyword] for keyword in ("anyOf", "oneOf") if _listed(node.get(keyword)))
        if "if" in node:
            yield [node.get("else", {}), {"allOf": [node["if"], node.get("then", {})]}]

    def _referenced(self, reference: str) -> Any:
        node = self.root.node
        if reference != "#" and not reference.startswith("#/"):
            return {}
        for token in reference.split("/")[1:]:
            members = {str(index): item for index, item in enumerate(node)} if isinstance(node, list) else node
            key = unquote(token).replace("~1", "/").replace("~0", "~")
            node = members.get(key, {}) if isinstance(members, dict) else {}
        return node


class Shape:
    """One alternative of a schema, with one type. It guides generation; only `Schema` judges a value."""

    def __init__(self, keywords: JsonObject, kind: str, root: Schema) -> None:
        self.keywords = keywords
        self.type = kind
        self.root = root

    def number(self, keyword: str) -> float | None:
        value = self.keywords.get(keyword)
        if isinstance(value, bool) or not isinstance(value, int | float):
            return None
        return value if abs(value) <= sys.float_info.max else None

    def count(self, keyword: str) -> int | None:
        value = self.number(keyword)
        return None if value is None else int(min(value, 2**63))

    def text(self, keyword: str) -> str:
        value = self.keywords.get(keyword)
        return value if isinstance(value, str) else ""

    def listed(self, keyword: str) -> list[Any]:
        return _listed(self.keywords.get(keyword))

    def mapping(self, keyword: str) -> JsonObject:
        value = self.keywords.get(keyword)
        return value if isinstance(value, dict) else {}

    @property
    def members(self) -> list[Any]:
        """The only values allowed, if they are listed."""
        return [self.keywords["const"]] if "const" in self.keywords else self.listed("enum")

    @property
    def required(self) -> list[str]:
        return [name for name in self.listed("required") if isinstance(name, str)]

    @cached_property
    def properties(self) -> dict[str, Schema]:
        return {name: self.root.at(node) for name, node in self.mapping("properties").items()}

    def member(self, name: str) -> Schema:
        return self.properties.get(name) or self.root.at(self.keywords.get("additionalProperties", {}))

    @property
    def positions(self) -> list[Any]:
        """The schemas of a tuple's first items."""
        return self.listed("prefixItems") or self.listed("items")

    def item(self, index: int) -> Schema:
        return self.root.at(self.positions[index] if index < len(self.positions) else self.mapping("items"))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _types(keywords: JsonObject) -> list[str]:
    declared = keywords.get("type")
    named = [kind for kind in _listed(declared) or [declared] if isinstance(kind, str)]
    return named or [next((kind for key, kind in _TYPE_BY_KEYWORD.items() if key in keywords), "string")]


def _merge(inner: JsonObject, outer: JsonObject) -> JsonObject:
    merged = inner | outer
    if "required" in merged:
        merged["required"] = _listed(outer.get("required")) + _listed(inner.get("required"))
    ours, theirs = outer.get("properties"), inner.get("properties")
    if isinstance(ours, dict) and isinstance(theirs, dict):
        both = {name: {"allOf": [ours[name], theirs[name]]} for name in ours if name in theirs}
        merged["properties"] = ours | theirs | both
    return merged

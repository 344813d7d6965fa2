"""Walking a JSON Schema that may be wrong in any way."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import object_at

COMBINATORS = ("anyOf", "oneOf", "allOf")
DEFINITIONS = ("$defs", "definitions")
SAME_VALUE = (*COMBINATORS, "not", "if", "then", "else", "dependentSchemas", "dependencies")
"""Keywords whose subschemas describe the same value as their parent does."""
SCHEMA_MAPS = frozenset({"properties", "patternProperties", "dependentSchemas", "dependencies", *DEFINITIONS})
SCHEMA_HOLDERS = SCHEMA_MAPS | {
    *SAME_VALUE,
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
}


@dataclass(frozen=True, eq=False)
class Node:
    """A subschema, and where it is in the tool's definition."""

    schema: JsonObject
    path: tuple[str | int, ...]
    parent: "Node | None" = None
    keyword: str = ""

    @property
    def param(self) -> str | None:
        """The tool's parameter that this is part of."""
        return str(self.path[2]) if self.path[:2] == ("inputSchema", "properties") else None

    @property
    def types(self) -> list[str]:
        declared = self.schema.get("type")
        return strings_in(declared if isinstance(declared, list) else [declared])

    @property
    def properties(self) -> JsonObject:
        return object_at(self.schema, "properties")

    @property
    def required(self) -> list[str]:
        return strings_in(self.schema.get("required"))

    @property
    def is_a_test(self) -> bool:
        """Whether it is under `not` or `if`, where a value is free not to fit."""
        return any(node.keyword in ("not", "if") for node in self.lineage())

    def pointer(self, *steps: str | int) -> str:
        return json_pointer((*self.path, *steps))

    def lineage(self) -> Iterator["Node"]:
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    def children(self) -> Iterator["Node"]:
        for keyword, value in self.schema.items():
            if keyword not in SCHEMA_HOLDERS:
                continue
            if isinstance(value, dict) and keyword not in SCHEMA_MAPS:
                yield Node(value, (*self.path, keyword), self, keyword)
            elif isinstance(value, dict | list):
                for step, child in value.items() if isinstance(value, dict) else enumerate(value):
                    if isinstance(child, dict):
                        yield Node(child, (*self.path, keyword, step), self, keyword)


def walk(schema: JsonObject, key: str) -> list[Node]:
    """Every subschema of a tool's `inputSchema` or `outputSchema`, the root first."""
    nodes = [Node(schema, (key,))]
    for node in nodes:
        nodes.extend(node.children())
    return nodes


def json_pointer(path: tuple[str | int, ...]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def strings_in(values: Any) -> list[str]:
    return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []


def texts_in(definition: Any) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """Every string in a definition, keys included, with its path."""
    pending: list[tuple[tuple[str | int, ...], Any]] = [((), definition)]
    for path, value in pending:
        if isinstance(value, str):
            yield path, value
        elif isinstance(value, list):
            pending.extend(((*path, index), item) for index, item in enumerate(value))
        elif isinstance(value, dict):
            pending.extend(((*path, key), part) for key, item in value.items() for part in (key, item))

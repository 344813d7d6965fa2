"""The things in a tool's definition that some host cannot take. Which host, and what it does then, is data."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ghostlab_discovery.lint.schema_tree import COMBINATORS, Node
from ghostlab_formats.checks.finding_kinds import hosts as kinds
from ghostlab_formats.checks.findings import Kind
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import list_at, text_at
from ghostlab_formats.targets.host_limits import HostCheck, HostRule


@dataclass(frozen=True)
class HostSubject:
    name: str
    description: str
    definition: JsonObject
    nodes: list[Node]
    prefix: str


class HostObstacle(NamedTuple):
    what: str
    pointer: str
    param: str | None = None
    keyword: str = ""
    limit: str = ""
    """What this host allows, where hosts differ."""
    fix: str = ""


Check = Callable[[HostSubject, HostRule], Iterator[HostObstacle]]


def _name_pattern(tool: HostSubject, rule: HostRule) -> Iterator[HostObstacle]:
    if rule.pattern and not re.fullmatch(rule.pattern, tool.name):
        yield HostObstacle(f"The name '{tool.name}' has a character that is not allowed", "/name")


def _name_length(tool: HostSubject, rule: HostRule) -> Iterator[HostObstacle]:
    if _over(len(tool.prefix + tool.name), rule):
        limit = f"limit {rule.limit}" + (f", with its prefix '{tool.prefix}'" if tool.prefix else "")
        yield HostObstacle(f"The name has {len(tool.name)} characters", "/name", limit=limit)


def _description_length(tool: HostSubject, rule: HostRule) -> Iterator[HostObstacle]:
    if _over(len(tool.description), rule):
        what = f"The description has {len(tool.description):,} characters"
        yield HostObstacle(what, "/description", limit=f"limit {rule.limit}")


def _over(amount: int, rule: HostRule) -> bool:
    return rule.limit is not None and amount > rule.limit


def _at_the_root(*keywords: str) -> Check:
    def check(tool: HostSubject, _rule: HostRule) -> Iterator[HostObstacle]:
        for keyword in filter(tool.nodes[0].schema.__contains__, keywords):
            yield HostObstacle(
                f"The input schema has `{keyword}` at its root", f"/inputSchema/{keyword}", keyword=keyword
            )

    return check


def _array_without_items(tool: HostSubject, _rule: HostRule) -> Iterator[HostObstacle]:
    for node in tool.nodes:
        if "array" in node.types and "items" not in node.schema:
            yield HostObstacle("The array has no `items`", node.pointer(), node.param)


def _property_key(tool: HostSubject, rule: HostRule) -> Iterator[HostObstacle]:
    root = tool.nodes[0]
    for key in root.properties:
        if rule.pattern and not re.fullmatch(rule.pattern, key):
            yield HostObstacle(f"The parameter name '{key}' is not allowed", root.pointer("properties", key), key)


def _first_node(keyword: str, what: str, test: Callable[[Node, HostRule], object]) -> Check:
    """One habit, such as a generator's, is one obstacle however often it shows in a tool."""

    def check(tool: HostSubject, rule: HostRule) -> Iterator[HostObstacle]:
        if node := next((node for node in tool.nodes if test(node, rule)), None):
            pointer = node.pointer(keyword) if keyword in node.schema else node.pointer()
            yield HostObstacle(f"The input schema {what}", pointer, keyword=keyword)

    return check


def _keywords(*keywords: str) -> Check:
    def using(keyword: str) -> Check:
        return _first_node(keyword, f"uses `{keyword}`", lambda node, _: keyword in node.schema)

    checks = [using(keyword) for keyword in keywords]
    return lambda tool, rule: (obstacle for check in checks for obstacle in check(tool, rule))


def _total(keyword: str, noun: str, amount: Callable[[list[Node]], int]) -> Check:
    def check(tool: HostSubject, rule: HostRule) -> Iterator[HostObstacle]:
        if _over(total := amount(tool.nodes), rule):
            what = f"The input schema has {total:,} {noun}"
            yield HostObstacle(what, "/inputSchema", keyword=keyword, limit=f"limit {rule.limit}")

    return check


def _depth(nodes: list[Node]) -> int:
    return max(sum(each.keyword in ("properties", "items") for each in node.lineage()) for node in nodes)


def _refers_to_an_ancestor(node: Node, _rule: HostRule) -> bool:
    reference = text_at(node.schema, "$ref")
    return reference.startswith("#") and node.pointer().startswith(f"/inputSchema{reference[1:]}/")


def _needs_many_items(node: Node, rule: HostRule) -> bool:
    return isinstance(fewest := node.schema.get("minItems"), int) and _over(fewest, rule)


def _has_other_than_text(node: Node, _rule: HostRule) -> bool:
    return not all(isinstance(member, str) for member in list_at(node.schema, "enum"))


def _is_open(node: Node, _rule: HostRule) -> bool:
    return "object" in node.types and node.schema.get("additionalProperties") is not False


_UNFRIENDLY, _STRICT = kinds.HOST_UNFRIENDLY_SCHEMA, kinds.STRICT_MODE_SCHEMA
CHECKS: dict[HostCheck, tuple[Kind, Check]] = {
    "name_pattern": (kinds.UNSUPPORTED_TOOL_NAME, _name_pattern),
    "name_length": (kinds.TOOL_NAME_TOO_LONG, _name_length),
    "description_length": (kinds.DESCRIPTION_TRUNCATED, _description_length),
    "root_combinator": (kinds.TOP_LEVEL_COMBINATOR, _at_the_root(*COMBINATORS)),
    "root_conditional": (_UNFRIENDLY, _at_the_root("if", "not")),
    "array_without_items": (kinds.ARRAY_WITHOUT_ITEMS, _array_without_items),
    "property_key": (kinds.UNSUPPORTED_PROPERTY_NAME, _property_key),
    "reference": (_UNFRIENDLY, _keywords("$ref")),
    "conditional": (_UNFRIENDLY, _first_node("if", "uses `if`", lambda node, _: node.parent and "if" in node.schema)),
    "pattern_properties": (_UNFRIENDLY, _keywords("patternProperties")),
    "type_list": (
        _UNFRIENDLY,
        _first_node("type", "has a list of types", lambda node, _: isinstance(node.schema.get("type"), list)),
    ),
    "non_string_enum": (_UNFRIENDLY, _first_node("enum", "has an `enum` that is not all text", _has_other_than_text)),
    "open_object": (_STRICT, _first_node("additionalProperties", "has an object that is not closed", _is_open)),
    "optional_property": (
        _STRICT,
        _first_node("required", "has an optional property", lambda node, _: node.properties.keys() - node.required),
    ),
    "one_of": (_STRICT, _keywords("oneOf", "not")),
    "recursion": (_STRICT, _first_node("$ref", "is recursive", _refers_to_an_ancestor)),
    "min_items": (_STRICT, _first_node("minItems", "has too high a `minItems`", _needs_many_items)),
    "schema_depth": (_STRICT, _total("items", "levels", _depth)),
    "property_count": (
        _STRICT,
        _total("properties", "properties", lambda nodes: sum(len(n.properties) for n in nodes)),
    ),
    "enum_values": (
        _STRICT,
        _total("enum", "enum values", lambda nodes: sum(len(list_at(n.schema, "enum")) for n in nodes)),
    ),
}

"""Whether a model can tell from a tool's name and descriptions how to use it."""

import re
import unicodedata
from collections.abc import Iterator

from ghostlab_discovery.lint.registry import ListedTool
from ghostlab_discovery.lint.schema_tree import COMBINATORS, Node
from ghostlab_formats.checks.finding_kinds import definitions as kinds
from ghostlab_formats.checks.findings import Finding, tool_place
from ghostlab_formats.parsing.loose_json import list_at, text_at
from ghostlab_formats.targets.inventory import input_schema

_GENERIC_NAMES = ("run", "execute", "do", "call", "invoke", "process", "handle", "action", "main", "tool")
_TYPING_KEYWORDS = {"type", "enum", "const", "$ref", "$dynamicRef", *COMBINATORS}
_SHORTEST_DESCRIPTION = 20
_MOST_PARAMS = 12
_MOST_UNEXPLAINED_MEMBERS = 6


def check_tool(tool: ListedTool) -> Iterator[Finding]:
    name = tool.name
    place, description = tool_place(name), text_at(tool.definition, "description").strip()
    if not description:
        yield kinds.MISSING_TOOL_DESCRIPTION.at(place, "The tool has no description.")
    elif len(description) < _SHORTEST_DESCRIPTION and _weight(description) < _SHORTEST_DESCRIPTION:
        yield kinds.WEAK_TOOL_DESCRIPTION.at(place, f"The description is only '{description}'.", pointer="/description")
    if name.lower() in _GENERIC_NAMES:
        yield kinds.GENERIC_TOOL_NAME.at(place, f"The name '{name}' does not say what the tool does.")
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        yield kinds.UNCONVENTIONAL_TOOL_NAME.at(place, f"The name '{name}' is not in lower snake_case.")
    root = Node(input_schema(tool.definition), ("inputSchema",))
    if len(root.properties) > _MOST_PARAMS:
        yield kinds.LARGE_INPUT_SURFACE.at(place, f"The tool has {len(root.properties)} parameters.")
    for node in root.children():
        if node.param is not None:
            yield from _param_findings(tool_place(name, node.param), node, root, description)


def _weight(text: str) -> int:
    """A Chinese, Japanese or Korean character says about as much as three letters."""
    return sum(3 if unicodedata.east_asian_width(character) == "W" else 1 for character in text)


def _param_findings(place: str, node: Node, root: Node, tool_description: str) -> Iterator[Finding]:
    param = node.param or ""
    if _TYPING_KEYWORDS.isdisjoint(node.schema):
        yield kinds.UNTYPED_PARAM.at(place, f"'{param}' has no type.", pointer=node.pointer(), param=param)
    if _is_described(node, root) or _is_listed_in(tool_description, param):
        return
    if (members := len(list_at(node.schema, "enum"))) > _MOST_UNEXPLAINED_MEMBERS:
        message = f"'{param}' has {members} allowed values and no description."
        yield kinds.UNDOCUMENTED_ENUM.at(place, message, pointer=node.pointer(), param=param)
    else:
        severity = "warning" if param in root.required else "info"
        message = f"'{param}' has no description."
        yield kinds.UNDOCUMENTED_PARAM.at(place, message, severity=severity, pointer=node.pointer(), param=param)


def _is_described(node: Node, root: Node) -> bool:
    """On the parameter itself, or on what it is made of: a branch, its items, its members, or its definition."""
    parts = [node, *node.children()]
    references = {text_at(part.schema, "$ref") for part in parts} - {""}
    if references:
        parts += [
            child for child in root.children() if "#" + child.pointer().removeprefix("/inputSchema") in references
        ]
    return any(text_at(part.schema, "description").strip() for part in parts)


def _is_listed_in(description: str, param: str) -> bool:
    """As a docstring's list of arguments has it, which the model reads just as well."""
    if param not in description:
        return False
    entry = rf"^[ \t]*(?:[-*] |:param )?[`*]*{re.escape(param)}[`*]* ?(?:\([^)\n]*\))? ?(?::|- )\s*\S"
    return re.search(entry, description, re.MULTILINE) is not None

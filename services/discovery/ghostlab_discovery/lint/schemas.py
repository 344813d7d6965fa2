"""Faults in a tool's input or output schema, at any depth."""

from collections.abc import Iterator
from typing import Any

from ghostlab_discovery.lint.contradictions import contradiction
from ghostlab_discovery.lint.dialects import SchemaReader, breaks_format, dialect_of, invalid_keywords, pattern_matches
from ghostlab_discovery.lint.schema_tree import DEFINITIONS, SAME_VALUE, Node, walk
from ghostlab_formats.checks.finding_kinds import schemas as kinds
from ghostlab_formats.checks.findings import Finding, Kind, tool_place
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import list_at, object_at, text_at
from ghostlab_mcp.revisions import STATELESS_REVISION

FIRST_REVISION_WITH_ANY_OUTPUT = "2026-07-28"
_MOST_VALUES_CHECKED = 200


def schema_findings(name: str, tool: JsonObject, revision: str | None) -> Iterator[Finding]:
    for key in ("inputSchema", "outputSchema"):
        schema = tool.get(key)
        if (key == "inputSchema" or key in tool) and (finding := _root_finding(name, key, schema, revision)):
            yield finding
        if isinstance(schema, dict):
            yield from _SchemaLint(name, nodes := walk(schema, key), revision).findings()
            yield from _refused_by_clients(name, nodes, is_stateless=revision == STATELESS_REVISION)


def _refused_by_clients(name: str, nodes: list[Node], *, is_stateless: bool) -> Iterator[Finding]:
    """What JSON Schema allows and MCP does not."""
    root = nodes[0]
    for param, schema in root.properties.items():
        if isinstance(schema, bool) and not is_stateless:
            message = f"The schema of '{param}' is {str(schema).lower()}. Clients refuse a list unless it is an object."
            pointer = root.pointer("properties", param)
            yield kinds.INVALID_SCHEMA.at(tool_place(name), message, pointer=pointer)
    if root.path == ("inputSchema",) and (marked := [node for node in nodes if "x-mcp-header" in node.schema]):
        from mcp.shared.inbound import find_invalid_x_mcp_header  # It takes a second to import.

        if problem := find_invalid_x_mcp_header(root.schema):
            message = f"Clients of {STATELESS_REVISION} leave the tool out: {problem}."
            details = {"pointer": marked[0].pointer("x-mcp-header"), "severity": "error" if is_stateless else "warning"}
            yield kinds.INVALID_SCHEMA.at(tool_place(name), message, **details)


def _root_finding(name: str, key: str, schema: Any, revision: str | None) -> Finding | None:
    if isinstance(schema, dict) and schema.get("type") == "object":
        return None
    problem = 'does not have `"type": "object"` at its root' if isinstance(schema, dict) else "is not an object"
    if key == "inputSchema":
        return kinds.MISSING_INPUT_SCHEMA.at(tool_place(name), f"`inputSchema` {problem}.", pointer="/inputSchema")
    if isinstance(schema, dict) and (revision or "") >= FIRST_REVISION_WITH_ANY_OUTPUT:
        return None
    return kinds.INVALID_SCHEMA.at(tool_place(name), f"`outputSchema` {problem}.", pointer="/outputSchema")


class _SchemaLint:
    def __init__(self, tool: str, nodes: list[Node], revision: str | None) -> None:
        self._tool = tool
        self._nodes = nodes
        self._dialect = dialect_of(nodes, revision)
        self._reader = SchemaReader(nodes[0], self._dialect)

    def findings(self) -> Iterator[Finding]:
        invalid = [finding for node in self._nodes for finding in self._invalid_keywords(node)]
        yield from invalid
        for node in self._nodes:
            yield from self._broken_reference(node)
            if node.is_a_test:
                continue
            yield from self._undefined_required(node)
            # What an invalid schema means is anyone's guess, so its values are judged once it is valid.
            if not invalid:
                yield from self._impossible_values(node)

    def _finding(self, kind: Kind, node: Node, steps: tuple[str | int, ...], message: str, **details: Any) -> Finding:
        details = ({"param": node.param} if node.param else {}) | details
        return kind.at(tool_place(self._tool, node.param), message, pointer=node.pointer(*steps), **details)

    def _invalid_keywords(self, node: Node) -> Iterator[Finding]:
        for keyword, problem in invalid_keywords(node, self._dialect):
            message = f"`{keyword}` is invalid: {problem}."
            yield self._finding(kinds.INVALID_SCHEMA, node, (keyword,), message, keyword=keyword)

    def _broken_reference(self, node: Node) -> Iterator[Finding]:
        reference = text_at(node.schema, "$ref")
        if not reference:
            return
        if isinstance(self._reader.target(node), dict | bool):
            if self._leads_only_to_itself(node):
                yield self._finding(kinds.DANGLING_REF, node, ("$ref",), f"'{reference}' leads only back to itself.")
        elif ":" in reference.partition("#")[0] or "." in reference.partition("#")[0]:
            yield self._finding(kinds.REMOTE_REF, node, ("$ref",), f"'{reference}' is outside the schema.")
        else:
            yield self._finding(kinds.DANGLING_REF, node, ("$ref",), f"'{reference}' points at nothing in the schema.")

    def _leads_only_to_itself(self, node: Node) -> bool:
        seen: set[int] = set()
        schema = self._reader.target(node)
        while isinstance(schema, dict) and "$ref" in schema and id(schema) not in seen:
            seen.add(id(schema))
            schema = self._reader.target(Node(schema, ()))
        return id(node.schema) in seen

    def _undefined_required(self, node: Node) -> Iterator[Finding]:
        missing = [name for name in node.required if name not in node.properties]
        if not missing:
            return
        owner = next(ancestor for ancestor in node.lineage() if ancestor.keyword not in SAME_VALUE)
        relatives = self._describing_the_same_value(owner)
        declared = {name for relative in relatives for name in relative.properties}
        patterns = [pattern for relative in relatives for pattern in object_at(relative.schema, "patternProperties")]
        is_mixin = owner.keyword in DEFINITIONS and not declared
        is_map = not declared and object_at(owner.schema, "additionalProperties")
        if is_mixin or is_map or any("$ref" in each.schema and self._reader.target(each) is None for each in relatives):
            return
        for name in missing:
            if name not in declared and not any(pattern_matches(pattern, name) for pattern in patterns):
                steps = ("required", node.schema["required"].index(name))
                message = f"'{name}' is required and is not among the properties."
                yield self._finding(kinds.REQUIRED_PARAM_UNDEFINED, node, steps, message, param=name)

    def _describing_the_same_value(self, owner: Node) -> list[Node]:
        relatives, seen = [owner], {id(owner.schema)}
        for node in relatives:
            relatives.extend(child for child in node.children() if child.keyword in SAME_VALUE)
            target = self._reader.target(node) if "$ref" in node.schema else None
            if isinstance(target, dict) and id(target) not in seen:
                seen.add(id(target))
                relatives.append(Node(target, ()))
        return relatives

    def _impossible_values(self, node: Node) -> Iterator[Finding]:
        if why := contradiction(node):
            yield self._finding(kinds.UNSATISFIABLE_SCHEMA, node, (), f"No value fits: {why}.")
            return
        schema = node.schema
        if "default" in schema and (why := self._reader.misfit(schema["default"], node)):
            severity = "info" if schema["default"] is None else kinds.INVALID_DEFAULT.severity
            message = f"The default breaks its own schema: {why}."
            yield self._finding(kinds.INVALID_DEFAULT, node, ("default",), message, severity=severity)
        yield from self._off_format(node)
        if "const" in schema and (why := self._reader.misfit(schema["const"], node)):
            yield self._finding(kinds.INVALID_ENUM_MEMBER, node, ("const",), f"The `const` can never be sent: {why}.")
        yield from self._first_misfit(node, "examples", kinds.INVALID_EXAMPLE, "An example breaks its own schema")
        yield from self._first_misfit(node, "enum", kinds.INVALID_ENUM_MEMBER, "A member of `enum` can never be sent")

    def _off_format(self, node: Node) -> Iterator[Finding]:
        """Never an error, since validators need not enforce `format`."""
        for kind, keyword, values in (
            (kinds.INVALID_DEFAULT, "default", [node.schema.get("default")]),
            (kinds.INVALID_EXAMPLE, "examples", list_at(node.schema, "examples")),
        ):
            if wrong := [str(value) for value in values if breaks_format(value, node)]:
                message = f"{wrong[0][:80]!r} in `{keyword}` is not of the format `{node.schema['format']}`."
                yield self._finding(kind, node, (keyword,), message, severity="warning")

    def _first_misfit(self, node: Node, keyword: str, kind: Kind, what: str) -> Iterator[Finding]:
        for index, value in enumerate(list_at(node.schema, keyword)[:_MOST_VALUES_CHECKED]):
            if why := self._reader.misfit(value, node):
                yield self._finding(kind, node, (keyword, index), f"{what}: {why}.")
                return

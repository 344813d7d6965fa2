"""The cases that need no model: smoke, edge, apps, and the observed part of security."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ghostlab_formats.document import JsonObject, slug
from ghostlab_formats.ids import stable_slugs
from ghostlab_formats.jobs.plan import NOT_A_MEMBER, Case, Expect, Suite
from ghostlab_formats.targets.contract import ToolContract
from ghostlab_formats.targets.inventory import input_schema
from ghostlab_mcp.apps.openers import openers
from ghostlab_planner.planning.inputs import PlanInputs, new_case

_RENDERS = Expect(non_empty_body=True, no_console_errors=True, bridge_initialized=True)


def protocol_cases(inputs: PlanInputs) -> Iterator[Case]:
    yield from _smoke(inputs)
    for tool in inputs.tools:
        yield from _refusals(inputs, tool)
        yield from _exploration(inputs, tool)
        yield from _comparisons(inputs, tool)
    yield _whole_server("edge", "conformance", "The server keeps to the protocol revision that it agreed")
    yield from _widgets(inputs)
    yield from _promises(inputs)


def _whole_server(suite: Suite, check: str, title: str, tools: Sequence[str] = ()) -> Case:
    return new_case(suite, check, "protocol", title, f"protocol_coverage:{check}", list(tools), type=check)


def _of_tool(suite: Suite, name: str, title: str, tool: ToolContract, **execution: Any) -> Case:
    reason = f"tool_coverage:{tool.name}" if suite == "smoke" else f"risk_coverage:input_validation:{tool.name}"
    return new_case(suite, name, "protocol", f"{tool.name} {title}", reason, [tool.name], tool=tool.name, **execution)


def _smoke(inputs: PlanInputs) -> Iterator[Case]:
    inventory = inputs.request.inventory
    yield _whole_server("smoke", "discovery", "The server starts and lists what it offers")
    for tool in inputs.tools:
        call = {"type": "tool_call", "expect": Expect(no_error=True), **call_of(inputs, tool)}
        yield _of_tool("smoke", f"call-{inputs.slugs[tool.name]}", "answers a valid call", tool, **call)
    yield from _further_fixtures(inputs)
    if inventory.resources or inventory.resource_templates:
        yield _whole_server("smoke", "resources", "The listed resources can be read")
    if inventory.prompts:
        yield _whole_server("smoke", "prompts", "The listed prompts can be fetched")


def _further_fixtures(inputs: PlanInputs) -> Iterator[Case]:
    tools, seen = {tool.name: tool for tool in inputs.tools}, Counter[str]()
    for fixture in inputs.request.fixtures:
        seen[fixture.tool] += 1
        if (number := seen[fixture.tool]) > 1 and (tool := tools.get(fixture.tool)):
            name, title = f"call-{inputs.slugs[tool.name]}-fixture-{number}", f"answers its fixture number {number}"
            call = {"arguments": fixture.arguments, "source": "fixture", "expect": Expect(no_error=True)}
            yield _of_tool("smoke", name, title, tool, type="tool_call", **call)


def call_of(inputs: PlanInputs, tool: ToolContract) -> JsonObject:
    """The keys of an execution that say what to send."""
    arguments = inputs.arguments(tool.name)
    if arguments is None:
        return {"blocked": inputs.suggested.blocked.get(tool.name, "no arguments are known")}
    return {"arguments": arguments, "source": "fixture" if tool.name in inputs.fixtures else "generated"}


def _refusals(inputs: PlanInputs, tool: ToolContract) -> Iterator[Case]:
    name, params = inputs.slugs[tool.name], _params(inputs.definitions.get(tool.name, {}))
    refusal = {"type": "tool_call", "expect": Expect(graceful_error=True)}
    # A server is free to fill in the default of a required parameter.
    if any("default" not in params.get(param, {}) for param in tool.params.required):
        title = "refuses a call with no arguments"
        yield _of_tool("edge", f"{name}-missing-required", title, tool, arguments={}, **refusal)
    choices = sorted(param for param, schema in params.items() if isinstance(schema.get("enum"), list))
    valid = inputs.arguments(tool.name)
    if choices and valid is not None:
        title = f"refuses an unknown value of {choices[0]}"
        arguments = valid | {choices[0]: NOT_A_MEMBER}
        yield _of_tool("edge", f"{name}-invalid-enum-{slug(choices[0])}", title, tool, arguments=arguments, **refusal)


def _params(definition: JsonObject) -> dict[str, JsonObject]:
    declared = input_schema(definition).get("properties")
    items = declared.items() if isinstance(declared, dict) else ()
    return {name: schema for name, schema in items if isinstance(schema, dict)}


def _exploration(inputs: PlanInputs, tool: ToolContract) -> Iterator[Case]:
    name = inputs.slugs[tool.name]
    has_params = bool(tool.params.required or tool.params.optional)
    # With no parameters there is one valid input, which the smoke case sends.
    if has_params:
        yield _of_tool(
            "edge", f"{name}-valid-input", "handles unusual valid input", tool, type="explore", input="valid"
        )
        yield _of_tool("edge", f"{name}-invalid-input", "refuses invalid input", tool, type="explore", input="invalid")


def _comparisons(inputs: PlanInputs, tool: ToolContract) -> Iterator[Case]:
    name, has_params = inputs.slugs[tool.name], bool(tool.params.required or tool.params.optional)
    if has_params or not tool.risk.read_only:
        yield _of_tool("edge", f"{name}-state", "agrees with what other calls show", tool, type="state")
    if has_params:
        yield _of_tool(
            "security", f"{name}-injection", "keeps text as text, and paths in their folder", tool, type="injection"
        )


def _widgets(inputs: PlanInputs) -> Iterator[Case]:
    showing = openers(inputs.definitions.get(tool.name, {}) for tool in inputs.tools)
    names = stable_slugs(uri.removeprefix("ui://") for uri in showing)
    for index, (uri, tool) in enumerate(sorted(showing.items())):
        name, why = names[uri.removeprefix("ui://")], (f"ui_coverage:{uri}", [tool])
        widget = {"tool": tool, "resource": uri, "arguments": inputs.arguments(tool)}
        render = widget | {"type": "app_render", "expect": _RENDERS}
        if index == 0:
            yield new_case("smoke", "render-first-widget", "ui", f"{uri} renders", *why, **render)
        yield new_case("apps", f"render-{name}", "ui", f"{uri} renders", *why, **render)
        yield new_case("apps", f"interact-{name}", "ui", f"{uri} can be operated", *why, type="app_interact", **widget)


def _promises(inputs: PlanInputs) -> Iterator[Case]:
    if promising := [tool.name for tool in inputs.tools if tool.risk.read_only]:
        title = "Read-only tools change nothing"
        yield _whole_server("security", "annotations", title, promising)
    if inputs.tools:
        yield _whole_server("security", "definitions", "No definition changes without notice")

"""`discovery`, `host_smoke` and `definitions`: what the server lists, and whether that stays so."""

from collections.abc import Iterator

from ghostlab_discovery.budget import CallBudget
from ghostlab_discovery.cases import tool_call
from ghostlab_discovery.cases.context import CaseContext, CaseFailedError, CaseSkippedError
from ghostlab_discovery.effects.differences import differences
from ghostlab_discovery.lint.schema_tree import json_pointer
from ghostlab_formats.checks.finding_kinds.behaviour import DEFINITION_CHANGED
from ghostlab_formats.checks.findings import Finding, tool_place
from ghostlab_formats.document import JsonObject
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.text.wording import count
from ghostlab_mcp.exchange import received


async def discovery(context: CaseContext) -> str:
    inventory = context.server.inventory
    if not_served := context.server.probe.lists_not_served:
        raise not_served[0]
    if not (inventory.tools or inventory.resources or inventory.resource_templates or inventory.prompts):
        raise CaseFailedError("The server lists no tool, resource or prompt.")
    return f"{inventory.server_label} lists {count(len(inventory.tools), 'tool')}"


async def host_smoke(context: CaseContext) -> str:
    listed = await discovery(context)
    return await tool_call.run(context) if context.case.execution.tool else listed


async def definitions(context: CaseContext) -> str:
    server = context.server
    await server.ensure_running()
    budget = CallBudget(context.limits.calls, context.limits.seconds)
    # The process may be fresh, and a definition that changes does so after use.
    for tool in server.tools.values():
        if tool.risk.read_only and not tool.reaches_out and budget.spend():
            await context.working.find(tool)
    await server.ensure_running()
    listing = await server.probe.read_tools()
    if not listing.is_whole:
        raise CaseSkippedError("unavailable", "The tools could not be listed again, so they were not compared.")
    changes = list(_changes(server.first_listed, listing.items))
    if changes:
        # The notice may trail the reply that shows the change.
        await server.ping()
    if not changes or server.probe.announced_tool_changes:
        return "The tools changed, with notice" if changes else "The tools are as they were first listed"
    for finding in changes:
        context.trials.report(finding)
    return ""


def _changes(before: list[JsonObject], after: list[JsonObject]) -> Iterator[Finding]:
    old, new = (Inventory(tools=tools).tools_by_name() for tools in (before, after))
    for name in old | new:
        frames = [received(listed[name]) for listed in (old, new) if name in listed]
        if name not in old or name not in new:
            message = f"The tool {'appeared' if name in new else 'vanished'} in mid-session, without notice."
            yield DEFINITION_CHANGED.at(tool_place(name), message, frames=frames)
        elif old[name] != new[name]:
            pointer = next((json_pointer(each.path) for each in differences(old[name], new[name])), "")
            message = f"The definition changed in mid-session, without notice, at {pointer or '/'}."
            yield DEFINITION_CHANGED.at(tool_place(name), message, pointer=pointer, frames=frames)

"""`conformance`: requests that a server must refuse, the rules of its transport, its shutdown, and its other era."""

from ghostlab_discovery.cases.both_eras import check_other_era, find_working_calls
from ghostlab_discovery.cases.context import CaseContext
from ghostlab_discovery.cases.declining import check_declines
from ghostlab_discovery.cases.resources_and_prompts import must_not_exist
from ghostlab_mcp.conformance import check_conformance
from ghostlab_mcp.revisions import STATELESS_REVISION, UNKNOWN_NAME


async def run(context: CaseContext) -> str:
    server = context.server
    await find_working_calls(context)
    if server.tools:
        await must_not_exist(context, "tools/call", {"name": UNKNOWN_NAME, "arguments": {}}, "tool")
    await server.ensure_running()
    try:
        calls = server.repeatable_calls()
        for finding in [*await check_declines(server, calls), *await check_conformance(server.probe, calls)]:
            context.trials.report(finding)
        has_both_eras = await check_other_era(context)
        is_tried = server.probe.target.is_remote and await _check_protection(context, has_both_eras)
    finally:
        server.note_stopped()
    also = f" and {STATELESS_REVISION}" if has_both_eras else ""
    kept = f"Kept the rules of MCP {server.inventory.protocol_version}{also} over {server.inventory.transport}"
    return f"{kept}, and was tried without its credential" if is_tried else kept


async def _check_protection(context: CaseContext, has_both_eras: bool) -> bool:
    from ghostlab_discovery.cases.protection import check_protection  # It imports httpx, which stdio does not need.

    return await check_protection(context, has_both_eras=has_both_eras)

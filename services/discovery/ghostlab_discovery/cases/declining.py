"""A tool that asks its user must take no for an answer."""

from collections.abc import Mapping

from ghostlab_discovery.replies import error_text
from ghostlab_discovery.replies.faults import CallPurpose, exception_behind
from ghostlab_discovery.replies.reading import wording_of
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_formats.checks.finding_kinds.long_calls import DECLINE_MISHANDLED
from ghostlab_formats.checks.findings import Finding, tool_place
from ghostlab_formats.document import JsonObject
from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.revisions import ELICITATION

MOST_TOOLS = 5


async def check_declines(server: Server, calls: Mapping[str, JsonObject]) -> list[Finding]:
    """`calls` have worked with their forms filled in. They are made again with nobody to answer."""
    findings = []
    for name in [name for name in calls if ELICITATION in server.probe.needs.get(name, ())][:MOST_TOOLS]:
        exchange = await server.probe.call_tool(name, calls[name])
        if ELICITATION in exchange.declined and (fault := _fault_in(exchange, server.tools[name])):
            message = f"When its form was declined: {fault}"
            findings.append(DECLINE_MISHANDLED.at(tool_place(name), message, frames=exchange.frames))
    return findings


def _fault_in(exchange: Exchange, tool: Tool) -> str:
    if exchange.failure:
        return str(exchange.failure) if exchange.failure.kind in ("crashed", "timeout") else ""
    if exchange.succeeded:
        return ""
    if error_text.is_unhandled(exchange.text, wording_of(tool)):
        return exchange.text
    masked = error_text.gives_no_reason(exchange.text) and exception_behind(exchange, CallPurpose(tool=tool))
    return f"{exchange.text} (stderr shows a {masked})" if masked else ""

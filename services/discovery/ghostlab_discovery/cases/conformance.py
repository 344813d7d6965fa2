"""`conformance`: requests that a server must refuse, the rules of its transport, and how it shuts down."""

from ghostlab_discovery.cases.examination import Examination
from ghostlab_discovery.cases.offers import UNKNOWN_NAME, must_not_exist
from ghostlab_mcp.conformance import check_conformance


async def run(exam: Examination) -> str:
    server = exam.server
    if server.tools:
        await must_not_exist(exam, "tools/call", {"name": UNKNOWN_NAME, "arguments": {}}, "tool")
    await server.revive()
    for finding in await check_conformance(server.probe):
        exam.trials.report(finding)
    server.note_stopped()
    return f"Kept the rules of MCP {server.inventory.protocol_version} over {server.inventory.transport}"

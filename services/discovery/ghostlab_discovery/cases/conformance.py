"""`conformance`: requests that a server must refuse, the rules of its transport, its shutdown, and its other era."""

from ghostlab_discovery.cases.both_eras import check_other_era, find_working_calls
from ghostlab_discovery.cases.examination import Examination
from ghostlab_discovery.cases.offers import UNKNOWN_NAME, must_not_exist
from ghostlab_mcp.conformance import check_conformance
from ghostlab_mcp.revisions import STATELESS_REVISION


async def run(exam: Examination) -> str:
    server = exam.server
    await find_working_calls(exam)
    if server.tools:
        await must_not_exist(exam, "tools/call", {"name": UNKNOWN_NAME, "arguments": {}}, "tool")
    await server.revive()
    try:
        for finding in await check_conformance(server.probe):
            exam.trials.report(finding)
        also = f" and {STATELESS_REVISION}" if await check_other_era(exam) else ""
    finally:
        server.note_stopped()
    return f"Kept the rules of MCP {server.inventory.protocol_version}{also} over {server.inventory.transport}"

from contextlib import nullcontext

from ghostlab_discovery.reset import reset_findings, run_hooks
from ghostlab_discovery.server import open_server
from ghostlab_formats.errors import HarnessError
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import ResetTargetRequest, ResetTargetResponse


async def handle(work: Work, request: ResetTargetRequest) -> ResetTargetResponse:
    calls_a_tool = any(hook.type == "tool" for hook in request.access.reset)
    async with open_server(work, request.access) if calls_a_tool else nullcontext() as server:
        records = await run_hooks(work, request.access.reset, server, "reset")
    if failures := reset_findings(records):
        raise HarnessError(failures[0].message)
    return ResetTargetResponse()

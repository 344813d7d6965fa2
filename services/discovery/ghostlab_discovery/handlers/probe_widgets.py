from ghostlab_discovery.apps.probing import probe_widgets
from ghostlab_discovery.pages.apps import apps_probe_files
from ghostlab_mcp.probe import open_probe
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import ProbeWidgetsRequest, ProbeWidgetsResponse


async def handle(work: Work, request: ProbeWidgetsRequest) -> ProbeWidgetsResponse:
    async with open_probe(work, request.access.target, request.access.sandbox, timeout=request.access.timeout) as probe:
        probed = await probe_widgets(probe, await probe.inventory(), request.tool)
    return ProbeWidgetsResponse(probe=probed, files={**apps_probe_files(probed)})

from ghostlab_discovery.apps.probing import probe_widgets
from ghostlab_discovery.pages.apps import apps_probe_files
from ghostlab_formats.requests.apps import ProbeWidgets, WidgetsProbed
from ghostlab_mcp.probe import open_probe
from ghostlab_runtime.work import Work


async def handle(work: Work, request: ProbeWidgets) -> WidgetsProbed:
    async with open_probe(work, request.target, request.sandbox, timeout=request.timeout) as probe:
        probed = await probe_widgets(probe, await probe.inventory(), request.tool)
    return WidgetsProbed(probe=probed, files={**apps_probe_files(probed)})

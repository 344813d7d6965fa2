from ghostlab_discovery.lint import missing_references
from ghostlab_discovery.pages.inventory import inventory_files
from ghostlab_formats.checks.finding_kinds.protocol import LIST_FAILED
from ghostlab_formats.errors import TargetError
from ghostlab_mcp.probe import open_probe
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import InspectRequest, InspectResponse


async def handle(work: Work, request: InspectRequest) -> InspectResponse:
    async with open_probe(work, request.access.target, request.access.sandbox, timeout=request.access.timeout) as probe:
        inventory = await probe.inventory()
        findings = probe.take_findings()
    # An inventory has no findings, so one that is cut short would pass for the whole.
    if cut_short := next((finding for finding in findings if finding.kind == LIST_FAILED.name), None):
        raise TargetError(cut_short.message)
    if probe.excused_lists:
        raise probe.excused_lists[0]
    inventory.lint = list(missing_references(inventory))
    is_sealed = probe.sandbox is not None and probe.sandbox.record.is_sealed
    return InspectResponse(inventory=inventory, is_sealed=is_sealed, files={**inventory_files(inventory)})

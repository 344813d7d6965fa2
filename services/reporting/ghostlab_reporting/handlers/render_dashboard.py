import json

from ghostlab_formats.reports.run_record import RunRecord
from ghostlab_reporting.conversation_rows import with_run_folder
from ghostlab_reporting.dashboard.publish import publish
from ghostlab_reporting.tally import recounted
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.reporting import RenderDashboardRequest, RenderDashboardResponse


async def handle(work: Work, request: RenderDashboardRequest) -> RenderDashboardResponse:
    record = RunRecord.model_validate(json.loads(await work.read_blob(request.record)))
    record.results.results = [
        with_run_folder(row, run) if (run := record.folders.get(row.artifacts.get("run_dir", ""))) else row
        for row in record.results.results
    ]
    record.results = recounted(record.results)
    return RenderDashboardResponse(page=await publish(work, record))

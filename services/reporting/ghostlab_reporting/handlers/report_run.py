import asyncio

from ghostlab_formats.blob import Blob
from ghostlab_reporting.dashboard.publish import dashboard_file
from ghostlab_reporting.operator_history import remember
from ghostlab_reporting.reports import report_run
from ghostlab_reporting.results_file import store_results
from ghostlab_reporting.scrubbing import scrubbed_with_all_rows
from ghostlab_runtime.work import Work
from ghostlab_wire.codec import decode
from ghostlab_wire.conclusions import by_readiness
from ghostlab_wire.v1.reporting import ReportRunRequest, ReportRunResponse, ReviewBasis

conclude = by_readiness


async def handle(work: Work, request: ReportRunRequest) -> ReportRunResponse:
    if request.stored_basis:
        request.basis = await _read_basis(work, request.stored_basis)
    reply = await asyncio.to_thread(report_run, await scrubbed_with_all_rows(work, request))
    remembered = await remember(work, reply.results, reply.readiness.verdict)
    reply.files |= await dashboard_file(work, reply.results, reply.readiness, request.earlier_runs or remembered)
    await store_results(work, reply, "results")
    return reply


async def _read_basis(work: Work, stored: Blob) -> ReviewBasis:
    return ReviewBasis.model_validate(decode(await work.read_blob(stored), work.secret_markers))

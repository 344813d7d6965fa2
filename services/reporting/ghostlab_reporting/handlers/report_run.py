import asyncio

from ghostlab_formats.parsing.long_lists import validate_in_place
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
    reply = await asyncio.to_thread(report_run, await scrubbed_with_all_rows(work, await _with_basis(work, request)))
    remembered = await remember(work, reply.results, reply.readiness.verdict)
    reply.files |= await dashboard_file(work, reply.results, reply.readiness, request.earlier_runs or remembered)
    await store_results(work, reply, "results")
    return reply


async def _with_basis(work: Work, request: ReportRunRequest) -> ReportRunRequest:
    """A copy, so that a large plan is let go before the dashboard is drawn."""
    if not request.stored_basis:
        return request
    basis = validate_in_place(ReviewBasis, decode(await work.read_blob(request.stored_basis), work.secret_markers))
    return request.model_copy(update={"basis": basis})

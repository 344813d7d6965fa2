import asyncio

from ghostlab_reporting.dashboard.publish import dashboard_file
from ghostlab_reporting.operator_history import remember
from ghostlab_reporting.reports import summarize_dataset
from ghostlab_reporting.results_file import store_results
from ghostlab_reporting.scrubbing import scrubbed_with_all_rows
from ghostlab_runtime.work import Work
from ghostlab_wire.conclusions import by_totals
from ghostlab_wire.v1.reporting import SummarizeDatasetRequest, SummarizeDatasetResponse

conclude = by_totals


async def handle(work: Work, request: SummarizeDatasetRequest) -> SummarizeDatasetResponse:
    reply = await asyncio.to_thread(summarize_dataset, await scrubbed_with_all_rows(work, request))
    results = reply.summary.to_results()
    reply.files |= await dashboard_file(work, results, None, await remember(work, results, None))
    await store_results(work, reply, "summary")
    return reply

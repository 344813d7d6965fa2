"""Gathers what a run's dashboard needs from the bus, and stores the page there."""

import base64
from collections.abc import Sequence
from contextlib import suppress

from ghostlab_formats.blob import Blob, Files
from ghostlab_formats.document import utf8
from ghostlab_formats.errors import HarnessError
from ghostlab_formats.reports.history import RunPoint
from ghostlab_formats.reports.readiness import Readiness
from ghostlab_formats.reports.results import Results
from ghostlab_formats.reports.run_record import RunRecord, embeddable
from ghostlab_reporting.dashboard.page import dashboard_pieces
from ghostlab_reporting.tally import worst_first
from ghostlab_runtime.work import Work

MOST_TRACES = 500
"""Spans outweigh their rows several times, so a large run shows those of its worst cases."""


async def dashboard_file(
    work: Work, results: Results, readiness: Readiness | None, earlier_runs: Sequence[RunPoint]
) -> Files:
    record = RunRecord(
        results=results,
        readiness=readiness,
        spans=await work.recorded_spans({row.trace_id for row in worst_first(results.results)[:MOST_TRACES]}),
        images=await _images(work, results),
        earlier_runs=list(earlier_runs),
    )
    return {"dashboard.html": await publish(work, record)}


async def publish(work: Work, record: RunRecord) -> Blob:
    return await work.put_pieces(map(utf8, dashboard_pieces(record)))


async def _images(work: Work, results: Results) -> dict[str, str]:
    blobs = {shot.path: shot.blob for row in results.results for shot in row.screenshots if shot.blob}
    images = {}
    for path in embeddable({path: blob.size for path, blob in blobs.items()}):
        # The rows that `--resume` kept name the blobs of an earlier run. The page then links to their files.
        with suppress(HarnessError):
            images[path] = base64.b64encode(await work.read_blob(blobs[path])).decode()
    return images

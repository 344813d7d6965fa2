"""results.json, written row by row. The reply of a large run points to it, in place of holding the rows."""

from collections.abc import Iterator

from ghostlab_formats.document import json_bytes
from ghostlab_formats.reports.results import Results
from ghostlab_formats.reports.scorecard import DatasetSummary
from ghostlab_runtime.work import Work
from ghostlab_wire.messages import Response

MOST_ROWS_IN_A_REPLY = 1000


async def store_results(work: Work, reply: Response, field: str) -> None:
    document: Results | DatasetSummary = getattr(reply, field)
    blob = reply.files["results.json"] = await work.put_pieces(_pieces(document))
    if len(document.results) > MOST_ROWS_IN_A_REPLY:
        reply.stored[field], document.results = blob, []


def _pieces(document: Results | DatasetSummary) -> Iterator[bytes]:
    """The rows are the last field."""
    opening, _, closing = json_bytes(document.model_copy(update={"results": []}), indent=2).rpartition(b"]")
    yield opening
    for index, row in enumerate(document.results):
        yield (b",\n" if index else b"\n") + b"    " + json_bytes(row, indent=2).replace(b"\n", b"\n    ")
    yield (b"\n  ]" if document.results else b"]") + closing + b"\n"

"""Reports escape and cut text, after which a secret in it is not recognized. So they start from scrubbed input."""

from typing import TypeVar

from ghostlab_formats.document import json_bytes
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.security.secrets import DocumentT, map_strings
from ghostlab_runtime.stored_rows import read_rows
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.reporting import ReportRunRequest, SummarizeDatasetRequest

RowsRequestT = TypeVar("RowsRequestT", ReportRunRequest, SummarizeDatasetRequest)


def scrubbed(work: Work, document: DocumentT) -> DocumentT:
    if work.secrets and work.seal.may_be_in(json_bytes(document)):
        document = document.model_validate(map_strings(document.to_data(), work.scrub))
        work.seal.scrub_numbers(document)
    return document


async def scrubbed_with_all_rows(work: Work, request: RowsRequestT) -> RowsRequestT:
    request = scrubbed(work, request)
    if request.stored_rows:
        async for data in read_rows(work, request.stored_rows):
            request.rows.append(_lightened(scrubbed(work, CaseResult.model_validate(data))))
    return request


def _lightened(row: CaseResult) -> CaseResult:
    """A quarter of a row's memory is pydantic's note of which fields were given, and no report reads that."""
    for part in filter(None, (row, row.conversation, *row.usage.values(), *row.calls)):
        part.model_fields_set.clear()
    return row

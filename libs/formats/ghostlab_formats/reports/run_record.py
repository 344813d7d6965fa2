"""All that is known of a finished run, as its dashboard shows it."""

from collections.abc import Mapping
from itertools import accumulate

from pydantic import Field

from ghostlab_formats.document import Document
from ghostlab_formats.reports.history import RunPoint
from ghostlab_formats.reports.readiness import Readiness
from ghostlab_formats.reports.results import Results
from ghostlab_formats.reports.scorecard import RunContents
from ghostlab_formats.reports.trace import Span

MOST_IMAGE_BYTES = 16 * 2**20


class RunRecord(Document):
    results: Results
    readiness: Readiness | None = None
    folders: dict[str, RunContents] = Field(default_factory=dict)
    """By `run_dir`."""
    spans: list[Span] = Field(default_factory=list)
    images: dict[str, str] = Field(default_factory=dict)
    """PNG files in Base64, by the path that the rows give."""
    earlier_runs: list[RunPoint] = Field(default_factory=list)


def embeddable(sizes: Mapping[str, int]) -> list[str]:
    """The screenshots that fit into the page. It links to the rest."""
    return [path for path, total in zip(sizes, accumulate(sizes.values()), strict=True) if total <= MOST_IMAGE_BYTES]

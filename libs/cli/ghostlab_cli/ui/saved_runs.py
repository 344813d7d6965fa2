"""A job's test runs on disk. Each click draws the page anew, so a folder is read again only when it has changed."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from ghostlab._jobs.checkpoint import JOURNAL, RESULTS, SNAPSHOT
from ghostlab._jobs.job import Job
from ghostlab._records import READINESS, last_change, read_run, read_spans
from ghostlab_formats.reports.readiness import Readiness
from ghostlab_formats.reports.results import Results
from ghostlab_formats.reports.trace import SPANS_FILE, Span
from ghostlab_reporting.tally import recounted


@dataclass(frozen=True)
class SavedRun:
    folder: Path
    results: Results
    readiness: Readiness | None

    @cached_property
    def traces(self) -> dict[str, list[Span]]:
        path = self.folder / SPANS_FILE
        traces: defaultdict[str, list[Span]] = defaultdict(list)
        for span in {span.span_id: span for span in (read_spans(path) if path.is_file() else [])}.values():
            traces[span.trace_id].append(span)
        return dict(traces)


def run_folders(job: Job) -> list[Path]:
    """Those with results, the latest first."""
    return [folder for folder in job.run_folders("test") if last_change(folder, RESULTS, SNAPSHOT)]


def latest_run(job: Job) -> SavedRun | None:
    return next(map(saved_run, run_folders(job)), None)


def saved_run(folder: Path) -> SavedRun:
    return _read(folder, last_change(folder, RESULTS, SNAPSHOT, JOURNAL, READINESS, SPANS_FILE, "dashboard.html", "."))


@lru_cache(maxsize=4)
def _read(folder: Path, _version: int) -> SavedRun:
    run = read_run(folder)
    return SavedRun(folder, recounted(run.results), run.readiness())

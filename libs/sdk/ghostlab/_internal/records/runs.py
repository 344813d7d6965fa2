"""Reading what a `test`, a `check` or a dataset run left in its folder, ours or Ghostlab's."""

import base64
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from ghostlab._internal.records.checkpoint import RESULTS, SNAPSHOT, results_in
from ghostlab._internal.records.conversations import read_conversation, stored_verdict
from ghostlab._internal.records.regrading import regraded
from ghostlab.jobs.job import LARGEST_OUTPUT
from ghostlab_client.run_folder import JOURNAL
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import relative_path
from ghostlab_formats.judging.critique import Critique
from ghostlab_formats.parsing.reader import read_data, read_document
from ghostlab_formats.parsing.validation import InputWarning, parse_document
from ghostlab_formats.reports.readiness import Readiness
from ghostlab_formats.reports.results import Results
from ghostlab_formats.reports.run_record import RunRecord, embeddable
from ghostlab_formats.reports.scorecard import DatasetSummary, RunContents
from ghostlab_formats.reports.statistics import rate
from ghostlab_formats.reports.trace import SPANS_FILE, Span

READINESS = "readiness.json"

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


@dataclass
class FinishedRun:
    folder: Path
    results: Results
    summary: DatasetSummary | None = None

    def conversations(self) -> dict[str, RunContents]:
        """By `run_dir`. A folder that is gone or damaged costs a warning, and leaves the others readable."""
        found, problems = {}, []
        for run_dir in dict.fromkeys(row.artifacts.get("run_dir") for row in self.results.results):
            try:
                if run_dir:
                    found[run_dir] = _run_folder(self.folder / run_dir)
            except UsageError as error:
                problems.append(error)
        if problems:
            message = f"{len(problems):,} of the run folders cannot be read, and are left out. {problems[0]}"
            warnings.warn(message, InputWarning, stacklevel=2)
        return found

    def readiness(self) -> Readiness | None:
        """None once a later verdict on a conversation has outdated it."""
        if not is_up_to_date(self.folder, READINESS):
            return None
        readiness = read_document(self.folder / READINESS, Readiness, max_bytes=LARGEST_OUTPUT)
        executed = [row for row in self.results.results if row.executed]
        failed = [row.case for row in executed if row.failed]
        figures = (len(executed), rate(len(executed) - len(failed), len(executed)))
        blamed = {case for cluster in readiness.failures for case in cluster.cases}
        agrees = figures == (readiness.evidence.executed, readiness.evidence.pass_rate) and blamed <= set(failed)
        return readiness if agrees else None

    def record(self) -> RunRecord:
        traces = {row.trace_id for row in self.results.results}
        spans = read_spans(self.folder / SPANS_FILE) if (self.folder / SPANS_FILE).is_file() else []
        return RunRecord(
            results=self.results,
            readiness=self.readiness(),
            folders=self.conversations(),
            spans=[span.model_copy(update={"attributes": {}}) for span in spans if span.trace_id in traces],
            images=self._images(),
        )

    def _images(self) -> dict[str, str]:
        """The page is passed around, so it takes in nothing but PNG files from the run's own folder."""
        paths = {picture.path: self.folder / picture.path for row in self.results.results for picture in row.pictures}
        sizes = {
            name: path.stat().st_size
            for name, path in paths.items()
            if path.is_file() and path.resolve().is_relative_to(self.folder.resolve())
        }
        contents = {name: paths[name].read_bytes() for name in embeddable(sizes)}
        return {
            name: base64.b64encode(png).decode() for name, png in contents.items() if png.startswith(_PNG_SIGNATURE)
        }


def read_run(path: Path) -> FinishedRun:
    """`path` is the run's folder or its results.json. The rows are as they stand now, and the totals as written."""
    run = _as_written(path)
    for row in run.results.results:
        row.artifacts = {name: _from_folder(run.folder, place) for name, place in row.artifacts.items()}
    run.results.results = regraded(run.results.results, run.folder)
    return run


def is_up_to_date(folder: Path, name: str) -> bool:
    """A run that was resumed and has not finished still holds the verdict and the dashboard of its earlier part."""
    return (folder / name).is_file() and last_change(folder, name) >= last_change(folder, SNAPSHOT, JOURNAL)


def last_change(folder: Path, *names: str) -> int:
    """0 if none of the files exists."""
    return max((path.stat().st_mtime_ns for name in names if (path := folder / name).exists()), default=0)


def _as_written(path: Path) -> FinishedRun:
    if path.is_dir() and (path / SNAPSHOT).exists() and (unfinished := results_in(path)):
        return FinishedRun(path, unfinished)
    if path.is_dir() and not (path / RESULTS).exists():
        latest = max(path.glob(f"*/{RESULTS}"), default=None)
        hint = f"such as {latest.parent}" if latest else "as `test`, `check` or `run-dataset` printed it"
        raise UsageError(f"{path}: it holds no {RESULTS}. Name the folder of one run, {hint}.")
    file = path / RESULTS if path.is_dir() else path
    data = read_data(file, max_bytes=LARGEST_OUTPUT)
    if isinstance(data, dict) and "dataset" in data:
        summary = parse_document(data, DatasetSummary, file)
        return FinishedRun(file.parent, summary.to_results(), summary)
    return FinishedRun(file.parent, parse_document(data, Results, file))


def read_spans(path: Path) -> Iterator[Span]:
    for line in path.read_bytes().splitlines():
        # A run that was killed can leave half a line.
        with suppress(ValidationError):
            yield Span.model_validate_json(line)


def _from_folder(folder: Path, place: str) -> str:
    """Ghostlab's paths start wherever its command ran, so their tails are looked for in and beside the folder."""
    parts = Path(place).parts
    tails = (Path(*parts[start:]) for start in range(len(parts)))
    candidates = (base / tail for tail in tails for base in (folder, folder / ".."))
    found = next((path for path in (*candidates, Path(place)) if path.exists()), None)
    return relative_path(found.resolve(), folder.resolve()) if found else place


def _run_folder(folder: Path) -> RunContents:
    critique = folder / "critique.json"
    return RunContents(
        conversation=read_conversation(folder),
        verdict=stored_verdict(folder),
        critique=read_document(critique, Critique) if critique.is_file() else None,
    )

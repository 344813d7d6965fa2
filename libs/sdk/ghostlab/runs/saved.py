"""A job's test runs on disk. A page is drawn anew at each click, so a folder is read again only when it has changed."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import get_args

from ghostlab._internal.jobs.staleness import JobStage, changed_parts, changes_since, failures_since, last_failure
from ghostlab._internal.records.checkpoint import RESULTS, SNAPSHOT
from ghostlab._internal.records.runs import READINESS, is_up_to_date, last_change, read_run
from ghostlab.jobs.job import Job
from ghostlab.runs.traces import read_traces
from ghostlab_client.run_folder import JOURNAL
from ghostlab_formats.reports.readiness import Readiness
from ghostlab_formats.reports.results import CaseResult, Results
from ghostlab_formats.reports.trace import SPANS_FILE, Span
from ghostlab_reporting.tally import recounted, worst_first


@dataclass(frozen=True)
class SavedRun:
    folder: Path
    results: Results
    readiness: Readiness | None

    @cached_property
    def traces(self) -> dict[str, list[Span]]:
        path = self.folder / SPANS_FILE
        return read_traces(path) if path.is_file() else {}

    @property
    def rows_worst_first(self) -> list[CaseResult]:
        return worst_first(self.results.results)

    @property
    def dashboard(self) -> Path | None:
        """None unless it is up to date."""
        return self.folder / "dashboard.html" if is_up_to_date(self.folder, "dashboard.html") else None

    def outdated_by(self, job: Job) -> list[str]:
        """What has happened to the job since, in sentences."""
        plan = job.plan(self._plan_path(job))
        is_replanned = plan and plan.generated_at != self.results.plan_generated_at
        notes = changes_since(job, plan, self.results) + failures_since(job, self.results)
        return notes + (["The plan was made anew after these results."] if is_replanned else [])

    def had_another_target(self, job: Job) -> bool:
        return any(part.startswith("the target") for part in changed_parts(job, None, self.results))

    def was_reviewed_before_an_edit(self, job: Job) -> bool:
        """The spec holds the gates, the baseline and the waivers."""
        return job.path.stat().st_mtime_ns > last_change(self.folder, READINESS)

    def flags_to_resume(self, job: Job) -> list[str]:
        """For `ghostlab test`: this run's own plan, filters and approvals."""
        filters = self.results.filters
        lists = {"--suite": filters.suites or [], "--hosts": filters.hosts, "--case": filters.cases}
        return [
            "--resume",
            f"--plan={self._plan_path(job)}",
            f"--repeat={self.results.attempts}",
            *(f"{flag}={name}" for flag, names in lists.items() for name in names),
            *(["--approved-only"] if filters.approved_only else []),
            *map(str, self.results.fingerprint.get("flags", [])),
        ]

    def _plan_path(self, job: Job) -> Path:
        return job.folder / str(self.results.fingerprint.get("plan_file", job.relative(job.plan_path)))


def stage_failures(job: Job) -> dict[str, str]:
    """For each stage whose latest attempt failed, why."""
    return {stage: why for stage in get_args(JobStage) if (why := last_failure(job, stage))}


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

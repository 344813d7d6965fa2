"""The end of each run that has a verdict on readiness."""

from pathlib import Path

from ghostlab._internal.records.ci_files import Exports
from ghostlab.jobs.job import Job
from ghostlab.options import RunProfile
from ghostlab.results import RunReport
from ghostlab.runs.history import RunHistory
from ghostlab_wire.v1.reporting import ReportRunResponse


def finish_report(
    reply: ReportRunResponse,
    job: Job,
    folder: Path,
    exports: Exports,
    history: RunHistory | None,
    profile: RunProfile | None,
) -> RunReport:
    """Writes the files for CI and the history, and gives what the operation returns."""
    exports.write(reply.exports)
    if history:
        history.record(reply.results, reply.readiness.verdict)
    return RunReport(
        run_dir=folder,
        job=job,
        readiness=reply.readiness,
        dashboard=folder / "dashboard.html",
        results=reply.results,
        profile=profile,
        strict_failure=reply.strict_failure,
    )

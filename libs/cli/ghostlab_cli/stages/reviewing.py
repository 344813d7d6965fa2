"""The verdict on a job's latest evidence, under the gates and the baseline as the spec has them now."""

from collections.abc import Sequence
from pathlib import Path

from ghostlab._jobs.checkpoint import RESULTS, SNAPSHOT
from ghostlab._jobs.job import Job
from ghostlab._jobs.staleness import changes_since, failures_since
from ghostlab._lab import Lab
from ghostlab._records import last_change, read_run
from ghostlab_cli.dashboard import redraw_dashboard
from ghostlab_cli.reports import Exports, show_readiness, show_waiver
from ghostlab_cli.stages.output import show_path
from ghostlab_formats.errors import UsageError
from ghostlab_formats.reports.readiness import Readiness
from ghostlab_formats.reports.results import Results
from ghostlab_formats.requests.reporting import ReviewRun


async def review(
    lab: Lab, job: Job, exports: Exports, named: Path | None = None, waived: Sequence[str] = ()
) -> tuple[Readiness, Path]:
    results, folder = _named_results(named) if named else _latest_results(job)
    if results and results.id != job.spec.id:
        raise UsageError(f"{folder}: these are results of '{results.id}', and {job.path} is '{job.spec.id}'.")
    plan_file = results.fingerprint.get("plan_file") if results else None
    basis = job.review_basis(job.plan(job.folder / plan_file if plan_file else None), waived)
    if results:
        basis.outdated_by = changes_since(job, basis.plan, results) + ([] if named else failures_since(job, results))
    request = ReviewRun(id=job.spec.id, results=results, basis=basis, exports=exports.names)
    reply = await lab.run(request, folder=folder)
    exports.write(reply.exports)
    show_readiness(reply.readiness)
    show_path("Report", folder / "readiness.md")
    if results and (folder / "dashboard.html").exists():
        show_path("Dashboard", await redraw_dashboard(lab, folder))
    show_waiver(reply.readiness)
    return reply.readiness, folder


def _named_results(path: Path) -> tuple[Results, Path]:
    if not path.is_dir():
        return read_run(path).results, path.parent
    if last_change(path, RESULTS, SNAPSHOT):
        return read_run(path).results, path
    raise UsageError(f"{path}: it holds no results.json. Give --results a folder that `ghostlab test` wrote.")


def _latest_results(job: Job) -> tuple[Results | None, Path]:
    for folder in job.run_folders("test"):
        if last_change(folder, RESULTS, SNAPSHOT):
            return read_run(folder).results, folder
    return None, job.workspace

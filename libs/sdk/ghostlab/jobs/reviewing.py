"""The verdict on a job's latest evidence, under the gates and the baseline as the spec has them now."""

import warnings
from pathlib import Path
from typing import Unpack

from ghostlab._internal.jobs.staleness import changes_since, failures_since
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import open_lab
from ghostlab._internal.records.checkpoint import RESULTS, SNAPSHOT
from ghostlab._internal.records.ci_files import Exports
from ghostlab._internal.records.dashboards import draw_dashboard
from ghostlab._internal.records.runs import last_change, read_run
from ghostlab.jobs.job import Job, find_job
from ghostlab.options import AnyPath, Options, VerdictOptions
from ghostlab.results import Report
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import relative_path
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.parsing.validation import InputWarning
from ghostlab_formats.reports.results import Results
from ghostlab_formats.text.wording import some
from ghostlab_wire.v1.reporting import ReviewBasis, ReviewRunRequest


@Operation
async def review(
    job: AnyPath | None = None,
    *,
    spec: AnyPath | None = None,
    results: AnyPath | None = None,
    **options: Unpack[VerdictOptions],
) -> Report:
    """Says whether a job's target is ready to ship. `results` is a run's folder, and by default the latest."""
    exports, chosen = Exports(options), find_job(spec, job)
    run, folder = _named_results(Path(results)) if results else _latest_results(chosen)
    if run and run.id != chosen.spec.id:
        raise UsageError(f"{folder}: these are results of '{run.id}', and {chosen.path} is '{chosen.spec.id}'.")
    plan_file = run.fingerprint.get("plan_file") if run else None
    basis = review_basis(chosen, chosen.plan(chosen.folder / plan_file if plan_file else None), options)
    if run:
        basis.outdated_by = changes_since(chosen, basis.plan, run) + ([] if results else failures_since(chosen, run))
    async with open_lab(options) as lab:
        reply = await lab.perform(
            ReviewRunRequest(id=chosen.spec.id, results=run, basis=basis, exports=exports.names), folder
        )
        exports.write(reply.exports)
        page = await draw_dashboard(lab, read_run(folder)) if run and (folder / "dashboard.html").exists() else None
    return Report(run_dir=folder, job=chosen, readiness=reply.readiness, dashboard=page)


def review_basis(job: Job, plan: Plan | None, options: Options) -> ReviewBasis:
    settings, contract = job.spec.review, job.contract()
    if plan and contract and (unplanned := plan.unknown_among(contract.tools_by_name())):
        advice = f"The plan is older than the tools {some(unplanned)}. Run `{job.command('plan')}`."
        warnings.warn(advice, InputWarning, stacklevel=1)
    return ReviewBasis(
        contract=contract,
        schemas=contract.schemas_fingerprint if contract else "",
        plan=plan,
        gates=settings.gates,
        baseline=settings.baseline,
        waived_tools=[*settings.waived_tools, *(options.get("waive") or [])],
        spec_path=relative_path(job.path),
    )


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

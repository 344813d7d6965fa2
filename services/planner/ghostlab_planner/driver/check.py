"""`ghostlab check`: discovery, a plan that needs no model, its run and the verdict, as one piece of work."""

from ghostlab_formats.errors import TargetError
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.jobs.spec import DIRECT
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.requests.discovery import Discover, Discovered
from ghostlab_formats.requests.planning import BuildPlan
from ghostlab_formats.requests.reporting import ReportRun, ReviewBasis, RunReported
from ghostlab_formats.requests.runs import Check, RunPlan
from ghostlab_planner.driver.assignments import announce
from ghostlab_planner.driver.run import drive
from ghostlab_planner.pages.plan import plan_files
from ghostlab_planner.planning import plan_for
from ghostlab_runtime.work import Work

_DISCOVERY = CaseRef(case="smoke-discovery", suite="smoke", host=DIRECT)


async def check(work: Work, request: Check) -> RunReported:
    basis = ReviewBasis(
        gates=request.gates, baseline=request.baseline, waived_tools=request.waived_tools, spec_path=request.spec_path
    )
    discover = Discover(
        **dict(request.access), baseline=request.baseline, host_limits=request.host_limits, cases_follow=True
    )
    try:
        found = await work.call(discover, key="discover")
    except TargetError as error:
        row = CaseResult.of(_DISCOVERY, "error", owner="target", detail=str(error))
        return await _report_no_answer(work, request, basis, row)
    if found.excuse:
        row = CaseResult.of(_DISCOVERY, "skip", skip_reason="unavailable", detail=found.excuse)
        return await _report_no_answer(work, request, basis, row)
    await work.progress("stage", found.inventory.offer)
    plan = await _plan_without_a_model(work, request, found)
    for note in plan.notes:
        await work.progress("warning", note)
    await work.send_files({**found.files, **plan_files(plan, "test-plan.yaml")})
    basis.contract, basis.plan = found.contract, plan
    fingerprint = request.header.fingerprint | {"server": found.inventory.server_info}
    run = RunPlan(
        header=request.header.model_copy(update={"plan_generated_at": plan.generated_at, "fingerprint": fingerprint}),
        access=request.access,
        depth=request.depth,
        seed=request.seed,
        exports=request.exports,
        earlier_runs=request.earlier_runs,
        basis=basis,
        direct_hosts=[DIRECT],
    )
    return await drive(work, run)


async def _plan_without_a_model(work: Work, request: Check, found: Discovered) -> Plan:
    build = BuildPlan(
        id=request.header.id,
        inventory=found.inventory,
        contract=found.contract,
        contract_path="contract.json",
        fixtures=request.access.fixtures,
        hosts=[DIRECT],
        previous=request.curated,
    )
    plan = await plan_for(work, build)
    return plan.model_copy(update={"cases": [case for case in plan.cases if case.kind != "conversational"]})


async def _report_no_answer(work: Work, request: Check, basis: ReviewBasis, row: CaseResult) -> RunReported:
    """A server that does not start, or turns the lab away, still gets a verdict, and CI still gets its reports."""
    row = await announce(work, row)
    header = request.header.model_copy(update={"run_id": work.run_id, "attempts": 1})
    return await work.call(ReportRun(header=header, rows=[row], basis=basis, exports=request.exports), key="report")

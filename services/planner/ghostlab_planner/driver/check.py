"""`ghostlab check`: discovery, a plan, its run and the verdict, as one piece of work."""

from ghostlab_formats.checks.findings import BaselineEntry
from ghostlab_formats.errors import TargetError
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.jobs.spec import DIRECT
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.reports.readiness import Gates
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.targets.host_limits import HostLimits
from ghostlab_planner.driver.assignments import announce
from ghostlab_planner.driver.check_conversations import add_conversations
from ghostlab_planner.driver.run import drive
from ghostlab_planner.pages.plan import plan_files
from ghostlab_planner.planning import plan_for
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import Access, DiscoverRequest, DiscoverResponse
from ghostlab_wire.v1.planner import BuildPlanRequest, CheckRequest, RunPlanRequest
from ghostlab_wire.v1.reporting import ReportRunRequest, ReportRunResponse, ReviewBasis

_DISCOVERY = CaseRef(case="smoke-discovery", suite="smoke", host=DIRECT)


async def check(work: Work, request: CheckRequest) -> ReportRunResponse:
    # First of all, since what follows takes a while on its first use, and the server can start meanwhile.
    found = await _discover(work, request.access, request.baseline, request.host_limits)
    basis = ReviewBasis(
        gates=request.gates or Gates.for_mcp(),
        baseline=request.baseline,
        waived_tools=request.waived_tools,
        spec_path=request.spec_path,
    )
    run = RunPlanRequest(
        header=request.header,
        access=request.access,
        depth=request.depth,
        seed=request.seed,
        exports=request.exports,
        earlier_runs=request.earlier_runs,
        basis=basis,
        direct_hosts=[DIRECT],
    )
    if isinstance(found, CaseResult):
        return await _report_no_answer(work, run, found)
    _give_contract(run, found)
    plan = basis.plan = await _plan_without_a_model(work, request, found)
    if request.conversations:
        plan.cases += await add_conversations(work, request.conversations, found.inventory, run)
    run.header.plan_generated_at = plan.generated_at
    for note in plan.notes:
        await work.progress("warning", note)
    await work.send_files({**found.files, **plan_files(plan, "test-plan.yaml")})
    return await drive(work, run)


async def discover_and_drive(work: Work, run: RunPlanRequest) -> ReportRunResponse:
    found = await _discover(work, run.access, run.basis.baseline, {})
    if isinstance(found, CaseResult):
        return await _report_no_answer(work, run, found)
    _give_contract(run, found)
    await work.send_files(found.files)
    return await drive(work, run)


async def _discover(
    work: Work, access: Access, baseline: list[BaselineEntry], host_limits: dict[str, HostLimits]
) -> DiscoverResponse | CaseResult:
    """Or the row that says why there is no contract."""
    discover = DiscoverRequest(access=access, baseline=baseline, host_limits=host_limits, cases_follow=True)
    try:
        found = await work.call(discover, key="discover")
    except TargetError as error:
        return CaseResult.of(_DISCOVERY, "error", owner="target", detail=str(error))
    if found.not_served:
        return CaseResult.of(_DISCOVERY, "skip", skip_reason="unavailable", detail=found.not_served)
    await work.progress("stage", found.inventory.offer)
    return found


def _give_contract(run: RunPlanRequest, found: DiscoverResponse) -> None:
    run.basis.contract = found.contract
    run.header.fingerprint["server"] = found.inventory.server_info


async def _plan_without_a_model(work: Work, request: CheckRequest, found: DiscoverResponse) -> Plan:
    build = BuildPlanRequest(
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


async def _report_no_answer(work: Work, run: RunPlanRequest, row: CaseResult) -> ReportRunResponse:
    """A server that does not start, or turns the lab away, still gets a verdict, and CI still gets its reports."""
    if run.access and run.access.target.listing:
        row.findings = run.access.target.listing.findings
    row = await announce(work, row)
    header = run.header.model_copy(update={"run_id": work.run_id, "attempts": 1})
    report = ReportRunRequest(header=header, rows=[row], basis=run.basis, exports=run.exports)
    return await work.call(report, key="report")

"""Conversational cases. Each has a target process of its own, so several run at once."""

from functools import partial

from ghostlab_formats.errors import UsageError
from ghostlab_formats.reports.results import CaseResult
from ghostlab_planner.driver.assignments import Assignment
from ghostlab_planner.fanout import run_all
from ghostlab_planner.judged_conversation import hold_and_judge
from ghostlab_runtime.stored_rows import RowStore
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.conversation import ConverseRequest
from ghostlab_wire.v1.discovery import ResetTargetRequest
from ghostlab_wire.v1.planner import RunPlanRequest


async def run(work: Work, request: RunPlanRequest, assignments: list[Assignment], rows: RowStore) -> None:
    async def hold(assignment: Assignment) -> None:
        rows.add(await _hold(work, request, assignment))

    await run_all((partial(hold, each) for each in assignments), request.concurrency)


async def _hold(work: Work, request: RunPlanRequest, assignment: Assignment) -> CaseResult:
    case, ref = assignment.case, assignment.ref
    scenario, persona = case.execution.scenario, case.execution.persona
    if scenario is None or isinstance(scenario, str) or isinstance(persona, str):
        raise UsageError(f"The case '{case.id}' must be sent with its scenario and persona, not with their paths.")

    async def reset(case_work: Work) -> None:
        await case_work.call(ResetTargetRequest(access=request.access), key="reset")

    participants = request.participants_by_host[ref.host].model_copy(update={"approvals": request.access.approvals})
    return await hold_and_judge(
        work,
        ref,
        ConverseRequest(participants=participants, scenario=scenario, persona=persona),
        request.judging,
        title=case.title,
        budget=request.budget,
        before=reset if request.access.reset else None,
        superseded=request.superseded,
    )

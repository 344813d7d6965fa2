"""Protocol and widget cases. They go to discovery in batches, each of which shares a server process."""

import math
from collections import defaultdict
from collections.abc import Iterator

from ghostlab_formats.errors import HarnessError, TargetError
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.targets.contract import Contract
from ghostlab_planner.driver.assignments import Assignment, announce
from ghostlab_runtime.stored_rows import RowStore
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import CaseBatch, RunProtocolCasesRequest, RunWidgetCasesRequest
from ghostlab_wire.v1.planner import RunPlanRequest

SMALLEST_BATCH = 500
LARGEST_BATCH = 2500


def size_for(contract: Contract | None) -> int:
    """Each batch lists every tool, so it grows with them. It remembers each of its calls, so it has a limit."""
    return min(max(SMALLEST_BATCH, len(contract.tools) if contract else 0), LARGEST_BATCH)


async def run(size: int, work: Work, request: RunPlanRequest, assignments: list[Assignment], rows: RowStore) -> None:
    """One batch at a time: a batch watches the server for side effects, and must not see those of another."""
    for batch in _batches(assignments, size):
        rows.add(*await _run_batch(work, request, batch))


def _batches(assignments: list[Assignment], size: int) -> Iterator[list[Assignment]]:
    groups = defaultdict(list)
    for assignment in assignments:
        groups[assignment.ref.attempt, assignment.ref.host].append(assignment)
    for group in groups.values():
        # Of even length, so that no server is started for the last few cases.
        length = math.ceil(len(group) / max(round(len(group) / size), 1))
        for start in range(0, len(group), length):
            yield group[start : start + length]


async def _run_batch(work: Work, request: RunPlanRequest, batch: list[Assignment]) -> list[CaseResult]:
    first = batch[0]
    cases = CaseBatch(
        access=request.access,
        cases=[assignment.case for assignment in batch],
        host=first.ref.host,
        attempt=first.ref.attempt,
        depth=request.depth,
        seed=request.seed,
    )
    key = f"batch/{first.ref.key}"
    try:
        reply = await (
            work.call(RunWidgetCasesRequest(batch=cases), key=key)
            if first.kind == "ui"
            else work.call(RunProtocolCasesRequest(batch=cases), key=key)
        )
    except (TargetError, HarnessError) as error:
        return [await _after_breakdown(work, assignment, error) for assignment in batch]
    if reply.files:
        await work.send_files(reply.files)
    return reply.results


async def _after_breakdown(work: Work, assignment: Assignment, error: TargetError | HarnessError) -> CaseResult:
    """A case that had ended before its batch broke down keeps its result."""
    if finished := await work.finished_case(assignment.ref):
        return CaseResult.model_validate(finished)
    if isinstance(error, TargetError):
        return await announce(work, assignment.row("error", owner="target", detail=str(error)))
    return await announce(work, assignment.row("harness_error", owner="harness", detail=str(error)))

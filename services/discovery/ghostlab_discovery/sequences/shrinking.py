"""The fewest calls that still show a fault on a fresh server."""

from typing import NamedTuple

from ghostlab_discovery.sequences.carrying import linked_steps
from ghostlab_discovery.sequences.playing import SequencePlayer, fresh_server, require_approval
from ghostlab_discovery.trials import Trials
from ghostlab_formats.checks.finding_kinds import safety, state, upstream
from ghostlab_formats.checks.finding_kinds.behaviour import CALL_REFUSED, VALID_INPUT_REFUSED
from ghostlab_formats.checks.findings import Finding, kinds_in
from ghostlab_formats.jobs.steps import RecordedCall, Step
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import ShrinkCallsRequest, ShrinkCallsResponse

MOST_FRESH_STARTS = 60

_COMPARING_KINDS = {
    kind.name
    for kind in (
        *kinds_in(state),
        *kinds_in(upstream),
        safety.ESCAPES_ROOT,
        safety.ARGUMENT_INJECTION,
        safety.NOT_IDEMPOTENT,
    )
}


class _Failure(NamedTuple):
    calls: list[RecordedCall]
    """Up to the one that shows the fault."""
    finding: Finding


async def shrink_calls(work: Work, request: ShrinkCallsRequest) -> ShrinkCallsResponse:
    shrinker = _Shrinker(work, request)
    failure = await shrinker.failure_of(request.calls, None)
    if failure is None:
        return ShrinkCallsResponse()
    if not _is_a_comparison(request):
        failure = await shrinker.shrink(failure)
    return ShrinkCallsResponse(finding=failure.finding, steps=_as_a_test(failure.calls))


def _is_a_comparison(request: ShrinkCallsRequest) -> bool:
    """Its steps are the fewest already. Without its write, its assertion would go on failing after the fix."""
    return request.kind in _COMPARING_KINDS or any(call.sent for call in request.calls)


def _as_a_test(calls: list[RecordedCall]) -> list[Step]:
    """A step that prepares the ground must succeed, or the test would pass without reaching the fault."""
    steps = linked_steps(calls)
    for step, call in zip(steps[:-1], calls, strict=False):
        if call.result is not None and not call.result.get("isError"):
            step.expect = "success"
    return steps


class _Shrinker:
    def __init__(self, work: Work, request: ShrinkCallsRequest) -> None:
        self._work = work
        self._request = request
        self._starts = 0

    async def shrink(self, failure: _Failure) -> _Failure:
        """Leaves out ever smaller runs of calls, until no single call can go."""
        size = len(failure.calls) - 1
        while size > 0:
            before, start = len(failure.calls), 0
            while start < len(failure.calls) - 1 and self._starts < MOST_FRESH_STARTS:
                *lead, last = failure.calls
                smaller = await self.failure_of([*lead[:start], *lead[start + size :], last], failure.finding)
                failure, start = (smaller, start) if smaller else (failure, start + size)
            size = 1 if size == 1 and len(failure.calls) < before else size // 2
        return failure

    async def failure_of(self, calls: list[RecordedCall], like: Finding | None) -> _Failure | None:
        self._starts += 1
        steps = linked_steps(calls)
        async with fresh_server(self._work, self._request.access, f"start-{self._starts}") as server:
            require_approval(server, steps)
            trials = Trials(server)
            count = 0
            async for _, trial in SequencePlayer(trials).play_all(steps):
                count += 1
                trials.keep(trial)
                for finding in await trials.conclude():
                    if finding.severity == "error" and self._is_wanted(finding, like, is_last=count == len(steps)):
                        return _Failure(calls[:count], finding)
        return None

    def _is_wanted(self, finding: Finding, like: Finding | None, *, is_last: bool) -> bool:
        if like:
            return (finding.kind, finding.place) == (like.kind, like.place)
        # With no schema to go by, a step that must succeed knows only that it was refused.
        wanted = CALL_REFUSED.name if self._request.kind == VALID_INPUT_REFUSED.name else self._request.kind
        return wanted in (None, finding.kind) or (is_last and _is_a_comparison(self._request))

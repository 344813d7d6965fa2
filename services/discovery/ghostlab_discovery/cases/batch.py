"""Runs protocol cases on a shared server, and turns each into a result."""

import gc
import re
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, aclosing
from random import Random

from ghostlab_discovery.budget import LIMITS, MOST_HANGS, OutOfTimeError
from ghostlab_discovery.cases import annotations, conformance, explore, listing, rules, sequence, tool_call
from ghostlab_discovery.cases import resources_and_prompts as offers
from ghostlab_discovery.cases.context import CaseContext, CaseFailedError, CaseSkippedError
from ghostlab_discovery.cases.order import needs_another_server, turn_of
from ghostlab_discovery.handover import take_or_open_server
from ghostlab_discovery.reach.cleanup import remove_what_was_made
from ghostlab_discovery.reset import reset_findings, reset_if_mutated
from ghostlab_discovery.rules.confirming import Confirmer
from ghostlab_discovery.rules.durability import TRIES
from ghostlab_discovery.rules.recipe import Recipe
from ghostlab_discovery.server import Server
from ghostlab_discovery.trials import Trials
from ghostlab_discovery.working_call import WorkingCalls
from ghostlab_formats.blob import Files
from ghostlab_formats.checks.finding_kinds import behaviour
from ghostlab_formats.checks.findings import Finding, most_urgent_first
from ghostlab_formats.document import fingerprint, slug
from ghostlab_formats.errors import TargetError
from ghostlab_formats.jobs.plan import Case
from ghostlab_formats.jobs.steps import SURVEY_PATH, Recording
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.text.commands import quote_word
from ghostlab_mcp.exchange import NotServedError
from ghostlab_runtime import tracing
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import Access, CaseBatch

Runners = Mapping[str, Callable[[CaseContext], Awaitable[str]]]
"""By `execution.type`. A runner returns what to say of a case that passes."""
OpenServer = Callable[[Work, Access], AbstractAsyncContextManager[Server]]

_RUNNERS: Runners = {
    "discovery": listing.discovery,
    "host_smoke": listing.host_smoke,
    "tool_call": tool_call.run,
    "explore": explore.run,
    "state": rules.state,
    "injection": rules.injection,
    "resources": offers.resources,
    "prompts": offers.prompts,
    "annotations": annotations.run,
    "definitions": listing.definitions,
    "conformance": conformance.run,
    "sequence": sequence.run,
}
_LARGE_BATCH = 2000
_NO_REPLY = {kind.name for kind in (behaviour.SERVER_CRASHED, behaviour.SERVER_UNSTABLE, behaviour.CALL_HANGS)}


async def run_batch(
    work: Work, request: CaseBatch, runners: Runners = _RUNNERS, opener: OpenServer = take_or_open_server
) -> list[CaseResult]:
    async with aclosing(Confirmer(work, request.access)) as confirmer:
        rows = await _Batch(work, request, runners, opener, confirmer).run()
    if len(rows) >= _LARGE_BATCH:
        gc.collect()  # A server and its calls refer to each other, and would outlast the next batches.
    return rows


class _Batch:
    def __init__(
        self, work: Work, request: CaseBatch, runners: Runners, opener: OpenServer, confirmer: Confirmer
    ) -> None:
        self._work = work
        self._request = request
        self._runners = runners
        self._opener = opener
        self._limits = LIMITS[request.depth].shared_by(sum(case.execution.type == "explore" for case in request.cases))
        self._rows: dict[str, CaseResult] = {}
        self._queue: deque[Case] = deque()
        self._hangs = 0
        self._plays: Counter[str] = Counter()
        self._unconfirmed: deque[tuple[CaseContext, CaseResult]] = deque()
        self._confirmer = confirmer
        self._has_sent_the_survey = False

    async def run(self) -> list[CaseResult]:
        for case in self._request.cases:
            if (stored := await self._work.finished_case(self._row(case).ref)) is None:
                self._queue.append(case)
            else:
                self._rows[case.id] = CaseResult.model_validate(stored)
        try:
            while self._queue:
                async with self._opener(self._work, self._request.access) as server:
                    await self._run_while_fit(server)
                if server.probe.sandbox and any(row.status == "error" for row in self._rows.values()):
                    await self._work.send_files({"sandbox-cases.log": server.probe.sandbox.log})
        except TargetError as error:
            await self._give_up(str(error))
        except NotServedError as error:
            await self._end_the_rest(status="skip", skip_reason="unavailable", detail=str(error))
        for context, row in sorted(self._unconfirmed, key=lambda each: self._confirmer.is_busy_with(each[0].leads)):
            await self._confirm(context, row)
        return [self._rows[case.id] for case in self._request.cases]

    async def _run_while_fit(self, server: Server) -> None:
        """Takes cases from the queue until one needs a new sandbox."""
        self._queue = deque(sorted(self._queue, key=lambda case: turn_of(case, server)))
        working = WorkingCalls(server, self._limits, may_write=True, seed=str(self._request.seed))
        recipes: dict[str, Recipe] = {}
        reported: set[tuple[str, str | None]] = set()
        self._has_sent_the_survey = False
        while self._queue:
            case = self._queue.popleft()
            seed = f"{self._request.seed}/{case.id}"
            server.seed(seed)
            context = CaseContext(
                case, server, working, Trials(server), self._limits, Random(seed), recipes=recipes, reported=reported
            )
            await self._run_case(context)
            if self._hangs >= MOST_HANGS:
                await self._skip_the_rest(
                    f"{MOST_HANGS} cases have each waited {self._request.access.timeout:g} s in vain"
                )
            is_last = not self._queue or needs_another_server(case, self._queue[0], server)
            if is_last or self._queue[0].execution.type == "conformance":
                await remove_what_was_made(server)
            if is_last:
                return
            try:
                await server.ensure_running()
            except TargetError:
                return  # What the dead process left behind, such as a lock, may be in the way.

    async def _give_up(self, cause: str) -> None:
        """A server that stays down after a crash has been blamed once already."""
        if culprit := next((row.case for row in reversed(self._rows.values()) if row.status == "error"), None):
            await self._skip_the_rest(f"the server has been down since {culprit}")
        await self._end_the_rest(status="error", owner="target", detail=cause)

    async def _skip_the_rest(self, reason: str) -> None:
        await self._end_the_rest(status="skip", skip_reason="stopped", detail=f"Not started: {reason}.")

    async def _end_the_rest(self, **ending: str) -> None:
        while self._queue:
            row = self._row(self._queue.popleft()).model_copy(update=ending)
            await self._work.case_finished(row.ref, row.outcome, document=row)
            self._rows[row.case] = row

    async def _run_case(self, context: CaseContext) -> None:
        row, began = self._row(context.case), time.monotonic()
        self._plays[row.case] += 1
        async with self._work.case(row.ref) as case_work:
            await self._execute(context, row)
            row.findings += reset_findings(await reset_if_mutated(case_work, context.server, "reset"))
            row.trace_id, row.duration_ms = tracing.trace_id(), round((time.monotonic() - began) * 1000, 1)
            context.reported.update((each.kind, each.tool) for each in row.findings if each.severity == "error")
            if context.leads:
                self._confirmer.start_early(context.leads)
                self._unconfirmed.append((context, row))
            elif self._may_have_passed_by_chance(context, row):
                self._queue.appendleft(context.case)
            else:
                await self._finish(case_work, context, row)
        self._hangs += any(finding.kind == behaviour.CALL_HANGS.name for finding in row.findings)

    def _may_have_passed_by_chance(self, context: CaseContext, row: CaseResult) -> bool:
        """A race does not show each time."""
        is_a_race = context.server.is_sealed and any(step.together for step in context.case.execution.steps)
        return is_a_race and row.status == "pass" and not row.findings and self._plays[row.case] < TRIES

    async def _confirm(self, context: CaseContext, row: CaseResult) -> None:
        began, confirmed = time.monotonic(), dict[str, Finding]()
        await self._work.progress("stage", f"Confirming on a fresh server what {row.case} suggests")
        try:
            for lead in sorted(context.leads, key=lambda lead: not lead.is_an_error):
                if lead.kind not in confirmed and (finding := await self._confirmer.confirm(lead)):
                    confirmed[lead.kind] = finding
        except (TargetError, NotServedError) as error:
            row.status, row.skip_reason = "skip", "stopped"
            row.detail = context.trials.quote(f"A suspected {lead.kind} could not be confirmed: {error}")
        row.findings = most_urgent_first([*map(context.trials.cleaned, confirmed.values()), *row.findings])
        row.duration_ms = round((row.duration_ms or 0) + (time.monotonic() - began) * 1000, 1)
        await self._finish(self._work, context, row)

    async def _finish(self, work: Work, context: CaseContext, row: CaseResult) -> None:
        for finding in row.findings:
            finding.reproduce = _command_for(self._request.access.rerun_command, context.case)
        _judge(row)
        sandbox = context.server.probe.sandbox
        row.calls, row.screenshots, row.interactions = context.trials.calls, context.screenshots, context.interactions
        row.sandbox = sandbox.record.to_data() if sandbox else None
        files = _attach_files(row, context.trials) | self._survey_files(row, context)
        await work.case_finished(row.ref, row.outcome, document=row, files=files)
        self._rows[row.case] = row

    def _survey_files(self, row: CaseResult, context: CaseContext) -> Files:
        if not (context.is_in_survey and row.executed):
            return {}
        row.artifacts["calls"] = SURVEY_PATH
        if self._has_sent_the_survey:
            return {}
        self._has_sent_the_survey, trials = True, Trials(context.server)
        for call in context.working.survey:
            trials.record(call.trial.exchange, call.step)
        return {SURVEY_PATH: Recording(calls=trials.recorded).to_json()}

    async def _execute(self, context: CaseContext, row: CaseResult) -> None:
        kind = context.case.execution.type
        try:
            if kind not in self._runners:
                known = ", ".join(self._runners)
                raise CaseSkippedError("unavailable", f"No {row.kind} case has the type '{kind}'. Use one of: {known}.")
            row.detail = await self._runners[kind](context)
        except CaseSkippedError as skip:
            row.status, row.skip_reason, row.detail, row.advice = "skip", skip.reason, str(skip), skip.advice
        except NotServedError as error:
            row.status, row.skip_reason, row.detail = "skip", "unavailable", str(error)
            row.advice = error.exchange.advice
        except OutOfTimeError as late:
            row.status, row.skip_reason, row.detail = "skip", "stopped", f"{context.case.id}: {late}"
        except CaseFailedError as failure:
            row.status, row.detail = "fail", context.trials.quote(str(failure))
        except TargetError as error:
            row.status, row.detail = "error", context.trials.quote(str(error))
        if kind == "discovery":
            row.listed_tools = list(context.server.tools)
        tools = None if kind in ("conformance", "sequence") else [context.case.execution.tool]
        # These leave faults in frames to later cases, lest they count as faults of security.
        row.findings = await context.trials.conclude(
            tools, with_frame_faults=kind not in ("annotations", "definitions")
        )

    def _row(self, case: Case) -> CaseResult:
        ref = CaseRef(case=case.id, suite=case.suite, host=self._request.host, attempt=self._request.attempt)
        return CaseResult.of(ref, "pass", kind=case.kind, title=case.title, tool=case.execution.tool)


def _attach_files(row: CaseResult, trials: Trials) -> Files:
    files: Files = {shot.path: shot.blob for shot in row.screenshots if shot.blob}
    if row.screenshots:
        row.artifacts["screenshot"] = row.screenshots[0].path
    if trials.recorded and row.executed:
        path = row.artifacts["calls"] = f"calls/{slug(row.case)[:80]}-{fingerprint(row.ref.key)[:6]}.json"
        files[path] = Recording(calls=trials.recorded).to_json()
    return files


def _judge(row: CaseResult) -> None:
    """A finding that is an error fails its case, whatever else came of it."""
    if errors := [finding for finding in row.findings if finding.severity == "error"]:
        row.status = "error" if errors[0].kind in _NO_REPLY else "fail"
        row.skip_reason, row.detail = None, _headline(errors[0])
    if row.failed:
        row.owner = "target"


def _headline(finding: Finding) -> str:
    return f"{finding.kind} at {finding.place}: {finding.message}"


def _command_for(rerun_command: str, case: Case) -> str:
    """The option goes right after the command's name, since the server's own command line may end it."""
    return re.sub(r"^\S+ \S+", lambda command: f"{command[0]} --case {quote_word(case.id)}", rerun_command)

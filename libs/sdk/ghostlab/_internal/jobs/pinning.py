"""Deciding whose fault a failure is, and adding the case that shows it to the plan."""

from ghostlab._internal.jobs.access import AccessFlags, access_to, target_of
from ghostlab._internal.lab.lifecycle import attend
from ghostlab._internal.lab.session import Session
from ghostlab._internal.records.recordings import RecordedCase, calls_behind
from ghostlab.frontend import say
from ghostlab.jobs.editing import save_plan
from ghostlab.jobs.job import Job, run_folder_name
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.document import now_iso, slug
from ghostlab_formats.ids import unused_id
from ghostlab_formats.jobs.plan import Case, Execution, Plan
from ghostlab_formats.jobs.steps import RecordedCall, Step
from ghostlab_formats.text.wording import count
from ghostlab_wire.v1.discovery import ShrinkCallsRequest, ShrinkCallsResponse


class Pinner:
    def __init__(self, lab: Session, job: Job) -> None:
        self._lab = lab
        self._job = job
        self._plan = job.plan() or Plan(id=job.spec.id, generated_at=now_iso(), cases=[])

    async def pin(self, failure: RecordedCase) -> bool:
        """Whether the plan now holds a case for it."""
        if failure.conversation:
            return await self._pin_conversation(failure, failure.conversation)
        errors = [finding for finding in failure.findings if finding.severity == "error" and calls_behind(finding)]
        if not errors:
            say(f"{failure.id}: not pinned. No call of a tool shows its fault, so this case is already its test.")
        return any([await self._pin_finding(failure, finding) for finding in errors])

    async def _pin_finding(self, failure: RecordedCase, finding: Finding) -> bool:
        calls = calls_behind(finding)
        shrunk = await self._shrink(calls, finding.kind)
        if shrunk.finding is None:
            say(f"{failure.id}: not pinned. A fresh server shows no {finding.kind}.")
            return False
        is_a_comparison = finding.detail("expected") is not None
        self._add_sequence(failure, finding if is_a_comparison else shrunk.finding, shrunk.steps, len(calls))
        return True

    async def _pin_conversation(self, failure: RecordedCase, conversation: Conversation) -> bool:
        target = target_of(self._job)
        calls = failure.calls_to(target.id) if target.is_mcp else []
        shrunk = await self._shrink(calls, None) if calls else ShrinkCallsResponse()
        if shrunk.finding:
            self._add_sequence(failure, shrunk.finding, shrunk.steps, len(calls))
            return True
        if conversation.owner == "target" or failure.lost_its_server:
            say(f"{failure.id}: not pinned. The server failed in the run, and a fresh one does not.")
            return False
        evidence = (
            f"A fresh server answered its {count(len(calls), 'call')} without a fault"
            if calls
            else "No call reached the server"
        )
        blame = (
            "the agent is at fault"
            if failure.failed
            else "the server is not at fault, and nothing has judged the agent"
        )
        say(f"{failure.id}: {blame}. {evidence}, so the scenario is pinned. It needs an agent to run.")
        scenario = conversation.scenario
        execution = Execution(type="scenario", scenario=scenario, persona=conversation.persona)
        self._add(failure, slug(scenario.id), scenario.title or scenario.goal, scenario.exercises, execution)
        return True

    async def _shrink(self, calls: list[RecordedCall], kind: str | None) -> ShrinkCallsResponse:
        access = await access_to(self._job, AccessFlags.of(self._lab.options), self._lab.upload, self._lab.secrets, "")
        request = ShrinkCallsRequest(access=access, calls=calls, kind=kind)
        folder = self._job.workspace / "pin" / run_folder_name(self._job.spec.id)
        return await attend(self._lab, self._job, request, folder)

    def _add_sequence(self, failure: RecordedCase, finding: Finding, steps: list[Step], recorded: int) -> None:
        say(f"{failure.id}: the server is at fault, with {finding.kind} at {finding.place}.")
        say(f"  Kept {len(steps)} of {count(recorded, 'call')}: {', '.join(step.label for step in steps)}.")
        tools = list(dict.fromkeys(step.tool for step in steps if step.tool))
        tool = finding.tool or tools[-1]
        title = f"{tool} shows no {finding.kind}"
        self._add(failure, slug(f"{tool} {finding.kind}"), title, tools, Execution(type="sequence", steps=steps))

    def _add(self, failure: RecordedCase, name: str, title: str, tools: list[str], execution: Execution) -> None:
        pinned = [case for case in self._plan.cases if case.suite == "regression"]
        if twin := next((case for case in pinned if case.execution.to_data() == execution.to_data()), None):
            say(f"  Already pinned as {twin.id}.")
            return
        case = Case(
            id=unused_id(f"regression-{name}", [case.id for case in self._plan.cases]),
            suite="regression",
            kind="protocol" if execution.steps else "conversational",
            title=title,
            reason=f"pinned:{failure.id}",
            tools=tools,
            status="approved",
            execution=execution,
        )
        before = self._plan.to_data()
        self._plan.cases.append(case)
        save_plan(self._job.plan_path, self._plan, before)
        say(f"  Pinned as {case.id} in {self._job.plan_path}.")

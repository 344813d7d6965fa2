"""What every kind of case is given, and how it says that it cannot run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NoReturn

from ghostlab_discovery.budget import MOST_HANGS, CallLimits
from ghostlab_discovery.history import PastCall, with_ancestors
from ghostlab_discovery.reach.ownership import is_guarded
from ghostlab_discovery.refusals import beyond_the_lab, fixture_advice, live_advice, skip_cause_for
from ghostlab_discovery.rules.confirming import Lead
from ghostlab_discovery.rules.recipe import Recipe
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.trials import LONGEST_PAYLOAD, Trials, as_recorded
from ghostlab_discovery.upstream.calls import UpstreamLead
from ghostlab_discovery.values.maker import NO_VALUES
from ghostlab_discovery.values.markers import markers_in
from ghostlab_discovery.working_call import WorkingCalls
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.errors import TargetError
from ghostlab_formats.jobs.plan import Case
from ghostlab_formats.jobs.steps import Step
from ghostlab_formats.reports.results import Interaction, Screenshot, SkipReason

MOST_FAULTS_KEPT = 5


class CaseSkippedError(Exception):
    def __init__(self, reason: SkipReason, detail: str, advice: str = "") -> None:
        super().__init__(f"{detail} {advice}".strip())
        self.advice = advice
        self.reason: SkipReason = reason


class CaseFailedError(Exception):
    """The case's own expectation was not met. A fault of a known kind is reported as a finding instead."""


@dataclass
class CaseContext:
    case: Case
    server: Server
    working: WorkingCalls
    trials: Trials
    limits: CallLimits
    random: Random
    screenshots: list[Screenshot] = field(default_factory=list)
    interactions: list[Interaction] = field(default_factory=list)
    is_in_survey: bool = False
    leads: list[Lead | UpstreamLead] = field(default_factory=list)
    """What is yet to be confirmed on a fresh server."""
    recipes: dict[str, Recipe] = field(default_factory=dict)
    reported: set[tuple[str, str | None]] = field(default_factory=set)
    """The kinds of fault, with their tools, that the cases on this server have found."""

    def tool(self, name: str = "") -> Tool:
        name = name or self.case.execution.tool
        if name not in self.server.tools:
            raise TargetError(f"The server has no tool '{name}'. If that is meant, run `discover` and `plan` again.")
        return self.server.tools[name]

    def require_approval(self, tool: Tool) -> None:
        if reason := self.server.why_withheld(tool):
            why, _, flags = reason.rpartition(" needs ")
            detail = f"{tool.name} was not called: {why} needs approval."
            raise CaseSkippedError("needs_approval", detail, live_advice(tool, f"To call it here, give {flags}."))

    async def search(self, tool: Tool) -> PastCall:
        """A call made just now, which succeeded if any could."""
        return self.require_call(tool, await self.working.find(tool))

    async def planned_call(self, tool: Tool) -> PastCall | None:
        """With the plan's arguments, if they are more than a guess from the schema, as a sample's are, and work."""
        planned = self.case.execution.arguments
        if planned is None or planned == tool.plain_arguments or not tool.reads or self.working.writers:
            return None
        call = await self.working.attempt(tool, planned)
        return call if call.succeeded else None

    def require_call(self, tool: Tool, call: PastCall | None) -> PastCall:
        if call is None and self.server.hangs >= MOST_HANGS:
            raise CaseSkippedError("stopped", f"Not started: {MOST_HANGS} calls have each waited in vain.")
        if call is None and is_guarded(self.server, tool):
            detail = f"{tool.name} was not called: on a live target the lab changes only what the run has made."
            raise CaseSkippedError("needs_fixture", detail, live_advice(tool, fixture_advice(tool)))
        if call is None:
            raise CaseSkippedError("needs_fixture", f"For {tool.name}, {NO_VALUES}.", fixture_advice(tool))
        return call

    def skip_as_unreached(self, tool: Tool, call: PastCall) -> NoReturn:
        cause = skip_cause_for(tool, call, self.server)
        raise CaseSkippedError(
            cause.reason, cause.detail or f"{tool.name} refused our arguments ({self.said(call)}).", cause.advice
        )

    def skip_if_beyond_the_lab(self, tool: Tool, call: PastCall) -> None:
        if cause := beyond_the_lab(tool, call.trial.exchange, self.server):
            raise CaseSkippedError(
                cause.reason, cause.detail or f"{tool.name} was refused ({self.said(call)}).", cause.advice
            )

    def said(self, call: PastCall) -> str:
        return self.trials.quote(" ".join(call.trial.exchange.text.split()), LONGEST_PAYLOAD)

    def keep(self, call: PastCall, *, must_succeed: bool = False, after: Sequence[Step] = ()) -> None:
        """With the faults that were met on the way to it. `after` are further steps that a fault may need."""
        faults = [each for each in call.faults if not (must_succeed and each.reading == "unflagged")]
        for trial in [*faults[:MOST_FAULTS_KEPT], call.trial]:
            findings = self.with_setup(trial.findings, call, after)
            self.trials.keep(trial._replace(findings=findings), must_succeed=must_succeed and trial is call.trial)

    def with_setup(self, findings: list[Finding], call: PastCall, after: Sequence[Step] = ()) -> list[Finding]:
        """A fault may show only after the writes that gave the call its values, or its data."""
        if not findings:
            return []
        shown = [self.server.history.births.get(each) for each in markers_in(call.trial.exchange.text)[:3]]
        suppliers = self.working.suppliers(call.tool)[:1] if call.tool and not (call.needs or any(shown)) else []
        earlier = with_ancestors(filter(None, [*call.needs, *shown, *suppliers]))
        setup = [as_recorded(each.trial.exchange, each.step).to_data() for each in earlier if each is not call]
        setup += [step.to_data() | {"expect": "answer"} for step in after]
        return [
            each.model_copy(update={"steps": [*setup, *steps]}) if (steps := each.detail("steps")) else each
            for each in findings
        ]

    def record(self, call: PastCall) -> None:
        """For `ghostlab replay`. A call that shared the survey's state can be repeated only with all of it."""
        if not self.working.survey:
            self.trials.record(call.trial.exchange)
        self.is_in_survey = call in self.working.survey

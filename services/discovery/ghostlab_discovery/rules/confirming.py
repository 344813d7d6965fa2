"""From a suspicion to a finding: it must show on a fresh server too, and is then cut down to the fewest steps."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from ghostlab_discovery.budget import CallBudget
from ghostlab_discovery.history import PastCall, with_ancestors
from ghostlab_discovery.reach.calling import Repeater
from ghostlab_discovery.reach.cleanup import remove_what_was_made
from ghostlab_discovery.rules.experiment import Experiment, NotComparableError, ServerBrokeError, Suspicion, Trial
from ghostlab_discovery.sequences.carrying import linked_steps
from ghostlab_discovery.sequences.playing import SequencePlayer, fresh_server
from ghostlab_discovery.trials import CallTrial as Outcome
from ghostlab_discovery.trials import Trials, as_recorded
from ghostlab_discovery.upstream.calls import PlayedCalls, UpstreamLead
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.checks.finding_kinds.state import ASSERTION_FAILED
from ghostlab_formats.checks.findings import Finding, tool_place
from ghostlab_formats.jobs.assertions import Assertion
from ghostlab_formats.jobs.steps import ExpectedReply, RecordedCall, Step
from ghostlab_formats.reports.results import excerpt
from ghostlab_mcp.steps.asserting import mismatches
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import Access

MOST_SHRUNK_OF_A_KIND = 3
MOST_SHRINKING_STARTS = 8
LONGEST_PREPARATION = 30


@dataclass
class Lead:
    """A trial that raised a suspicion on the shared server."""

    trial: Trial
    experiment: Experiment
    suspicion: Suspicion
    survey: list[PastCall]

    @property
    def kind(self) -> str:
        return self.suspicion.kind.name

    @property
    def is_an_error(self) -> bool:
        return (self.suspicion.severity or self.suspicion.kind.severity) == "error"


class Confirmer:
    """It waits for a server only once the batch has closed its own: a lab may have room for just one."""

    def __init__(self, work: Work, access: Access) -> None:
        self._work = work
        self._access = access
        self._starts = 0
        self._confirmed: Counter[str] = Counter()
        self._early: dict[UpstreamLead, asyncio.Task[Finding | None]] = {}

    def start_early(self, leads: Iterable[Lead | UpstreamLead]) -> None:
        for lead in leads:
            if isinstance(lead, UpstreamLead) and lead.takes_long:
                self._early[lead] = asyncio.create_task(self._play_again(lead))

    def is_busy_with(self, leads: Iterable[Lead | UpstreamLead]) -> bool:
        return any(isinstance(lead, UpstreamLead) and lead in self._early for lead in leads)

    async def aclose(self) -> None:
        for task in self._early.values():
            task.cancel()
        await asyncio.gather(*self._early.values(), return_exceptions=True)

    async def confirm(self, lead: Lead | UpstreamLead) -> Finding | None:
        """The tool may also need state that no value of its call points to, such as an open connection."""
        if isinstance(lead, UpstreamLead):
            return await (self._early.get(lead) or self._play_again(lead))
        earlier = [call for call in lead.survey if call.writes][:LONGEST_PREPARATION]
        for preparation in ([], earlier) if earlier and lead.experiment.server.is_sealed else ([],):
            with suppress(NotComparableError, ServerBrokeError):
                suspicion, experiment, prepared = await self._again(lead, preparation)
                if suspicion is None or suspicion.kind.name != lead.kind:
                    return None
                return _finding(suspicion, experiment, await self._fewest_calls(suspicion, experiment, prepared))
        return None

    async def _play_again(self, lead: UpstreamLead) -> Finding | None:
        assert lead.call.tool
        async with fresh_server(self._work, self._access, self._next_key()) as server:
            server.seed(f"confirm/{lead.call.tool.name}")
            repeater = Repeater(server)
            await repeater.repeat_all(call for call in with_ancestors([lead.call])[:-1] if call.writes)
            calls = PlayedCalls(server, lead.call.tool, repeater.step_of(lead.call).arguments, lead.breadth)
            findings = await lead.check(calls)
            await server.probe.stop(politely=False)
        return next((each for each in findings if each.kind == lead.kind), None)

    async def _again(
        self, lead: Lead, preparation: list[PastCall]
    ) -> tuple[Suspicion | None, Experiment, list[PastCall]]:
        async with fresh_server(self._work, self._access, self._next_key()) as server:
            server.seed(f"confirm/{lead.experiment.recipe.tool.name}")
            prepared = await Repeater(server).repeat_all(preparation)
            old = lead.experiment
            experiment = Experiment(server, old.recipe, CallBudget(10_000, 900), old.breadth, old.recipes)
            try:
                return await lead.trial(experiment), experiment, prepared
            finally:
                await remove_what_was_made(server)

    async def _fewest_calls(
        self, suspicion: Suspicion, experiment: Experiment, prepared: list[PastCall]
    ) -> list[PastCall]:
        needed = with_ancestors(suspicion.calls)
        earlier = [call for call in [*prepared, *experiment.calls] if call.number < suspicion.calls[-1].number]
        setup = with_ancestors([*needed, *(call for call in earlier if call in experiment.setups or call in prepared)])
        everything = with_ancestors([*needed, *(call for call in earlier if call.writes and call.succeeded)])
        self._confirmed[suspicion.kind.name] += 1
        # Sending them again would leave more behind on a live target, and a race shows only by chance.
        if not experiment.server.is_sealed or any(call.step.together for call in needed):
            return needed if experiment.server.is_sealed else setup
        options = [list(each) for each in dict.fromkeys(map(tuple, (needed, setup, everything)))]
        calls = options[-1]
        for option in options[:-1]:
            if await self._shows(suspicion, option):
                calls = option
                break
        is_worth_it = self._confirmed[suspicion.kind.name] <= MOST_SHRUNK_OF_A_KIND
        spare = [call for call in calls if call not in needed and is_worth_it]
        for call in spare[::-1][:MOST_SHRINKING_STARTS]:
            fewer = [each for each in calls if each is not call]
            if not any(call in each.needs for each in fewer) and await self._shows(suspicion, fewer):
                calls = fewer
        return calls

    async def _shows(self, suspicion: Suspicion, calls: list[PastCall]) -> bool:
        """Whether these steps fail at the last one, and in the same way."""
        steps, last = _steps(suspicion, calls), suspicion.calls[-1]
        failed = next(mismatches(suspicion.assertions, last.trial.exchange), None)
        async with fresh_server(self._work, self._access, self._next_key()) as server:
            player = SequencePlayer(Trials(server))
            trials = [trial async for _, trial in player.play_all(steps)]
        is_prepared = not any(_is_unmet(step, trial) for step, trial in zip(steps[:-1], trials, strict=False))
        if not is_prepared or any(map(player.memory.unsaved, steps)):
            return False
        is_alike = (trials[-1].reading == "success") == last.succeeded and trials[-1].is_faulty
        return is_alike and (not last.succeeded or failed is None or player.last_mismatch == failed.position)

    def _next_key(self) -> str:
        self._starts += 1
        return f"confirm-{self._starts}"


def _is_unmet(step: Step, outcome: Outcome) -> bool:
    is_refused = step.expect == "success" and outcome.reading != "success"
    return is_refused or any(finding.kind == ASSERTION_FAILED.name for finding in outcome.findings)


def _steps(suspicion: Suspicion, calls: list[PastCall]) -> list[Step]:
    last = suspicion.calls[-1]

    def as_a_step(call: PastCall, expect: ExpectedReply, assertions: list[Assertion]) -> RecordedCall:
        return as_recorded(call.trial.exchange, call.step).model_copy(
            update={"expect": expect, "assertions": assertions}
        )

    recorded = []
    for call in (each for each in calls if each is not last):
        is_owed = call.succeeded and call is not suspicion.may_be_refused
        recorded.append(as_a_step(call, "success" if is_owed else "answer", suspicion.controls.get(call, [])))
    recorded.append(as_a_step(last, suspicion.expect, suspicion.assertions))
    return linked_steps(recorded, {str(origin.fact.value) for call in calls for origin in call.inputs.values()})


def _finding(suspicion: Suspicion, experiment: Experiment, calls: list[PastCall]) -> Finding:
    last = suspicion.calls[-1]
    exchange = last.trial.exchange
    failed = next(mismatches(suspicion.assertions, exchange), None)
    if last.step.get_file and not suspicion.assertions:
        outcomes = ("no such file", "the file is there")
        expected, got = outcomes if suspicion.expect == "refusal" else outcomes[::-1]
    else:
        expected = failed.expected if failed else "a refusal" if suspicion.expect == "refusal" else "a success"
        got = suspicion.got or (failed.got if failed else as_typed(exchange.text))
        if failed and "equals" in suspicion.assertions[failed.position].matchers:
            got = failed.got
    place = tool_place(suspicion.tool or experiment.recipe.tool.name, suspicion.slot.param if suspicion.slot else None)
    frames = [frame for call in suspicion.calls[-3:] if call.tool for frame in call.trial.exchange.frames]
    shown = {"expected": excerpt(expected, 400), "got": excerpt(got, 400), "frames": frames}
    severity = suspicion.severity or suspicion.kind.severity
    steps = [step.to_data() for step in _steps(suspicion, calls)]
    in_order = [*(call for call in calls if call is not last), last]
    replies = [Trials(experiment.server).case_call(call.step.label, call.trial).to_data() for call in in_order]
    return suspicion.kind.at(place, suspicion.message, severity=severity, steps=steps, replies=replies, **shown)

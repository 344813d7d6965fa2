"""`explore`: many inputs from a tool's schema, all valid or all invalid. A failure is shrunk."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ghostlab_discovery.budget import FEWEST_CALLS, SLOW_CALL_SECONDS, CallBudget
from ghostlab_discovery.cases.context import CaseContext, CaseSkippedError
from ghostlab_discovery.cases.refused_values import RefusedValues
from ghostlab_discovery.history import PastCall
from ghostlab_discovery.reach.calling import Repeater, remember
from ghostlab_discovery.reach.ownership import is_guarded, keeps_to_own_data
from ghostlab_discovery.replies import error_text
from ghostlab_discovery.replies.faults import CallPurpose
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.trials import CallTrial
from ghostlab_discovery.values.invalid import invalid_variations
from ghostlab_discovery.values.shrink import shrink
from ghostlab_discovery.values.valid import valid_variations
from ghostlab_discovery.values.variations import Variation
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.checks.finding_kinds import behaviour
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import TargetError
from ghostlab_formats.jobs.steps import Step
from ghostlab_formats.reports.results import excerpt
from ghostlab_formats.security.secrets import map_strings
from ghostlab_formats.text.wording import count

MOST_FAULTY_PARAMETERS = 4
SHRINKING_CALLS = 60

_DEPEND_ON_THE_INPUT = {
    kind.name for kind in (behaviour.SERVER_CRASHED, behaviour.INTERNAL_ERROR, behaviour.OUTPUT_BREAKS_SCHEMA)
}


async def run(context: CaseContext) -> str:
    tool = context.tool()
    context.require_approval(tool)
    if context.case.execution.input == "invalid":
        return await _explore_invalid(context, tool)
    base = await context.search(tool)
    base.faults = context.require_call(tool, await context.working.first(tool)).faults
    context.keep(base)
    if base.trial.reading in ("lost", "breakdown"):
        return ""
    if context.server.cannot_serve(base.trial.exchange):
        context.skip_as_unreached(tool, base)
    maker = context.working.maker(tool)
    variations = valid_variations(tool.input, base.arguments, maker, context.random, context.limits.random_inputs)
    explorer = _Explorer(context, tool, base)
    summary = await explorer.send_all(variations, "valid input")
    if not (base.succeeded or explorer.successes or explorer.found_errors):
        context.skip_as_unreached(tool, base)
    if not tool.reads and explorer.successes:
        await _read_what_was_written(context, tool, explorer.successes)
    return summary


async def _explore_invalid(context: CaseContext, tool: Tool) -> str:
    base = context.require_call(tool, await context.working.first(tool))
    is_turned_away = base.trial.exchange.why_not_served and not base.trial.exchange.upstream.unanswered
    if base.trial.reading in ("lost", "breakdown") or is_turned_away:
        raise CaseSkippedError("not_applicable", f"{tool.name} does not serve valid input, which hides the rest.")
    explorer = _Explorer(context, tool, base)
    variations = invalid_variations(tool.input, base.arguments, context.working.maker(tool))
    summary = await explorer.send_all(variations, "invalid input")
    if not explorer.budget.spent:
        raise CaseSkippedError("not_applicable", f"The schema of {tool.name} has no constraint that may be broken.")
    return summary


async def _read_what_was_written(context: CaseContext, tool: Tool, writes: list[Step]) -> None:
    """A read may break only once unusual data is there."""
    for earlier in context.working.lists_about(tool):
        call = await Repeater(context.server).repeat(earlier)
        if call.trial.is_faulty:
            context.keep(call, after=writes)
            context.working.found[call.step.tool] = call


class _Explorer:
    def __init__(self, context: CaseContext, tool: Tool, base: PastCall) -> None:
        self._context = context
        self._tool = tool
        self._base = base
        self._found = list(base.trial.findings)
        self._faulty_params: set[str | None] = set()
        self._refused = RefusedValues(tool, base.arguments, self._send)
        limits = context.limits
        most = limits.open_world_calls if tool.reaches_out and not context.server.is_sealed else limits.calls
        self.budget = CallBudget(most, limits.seconds)
        self.successes: list[Step] = []

    @property
    def found_errors(self) -> bool:
        return any(finding.severity == "error" for finding in self._found)

    async def send_all(self, variations: Iterator[Variation], noun: str) -> str:
        seconds = 0.0
        for variation in islice(variations, 100 * self._context.limits.calls):
            if not self._is_worth_sending(variation):
                continue
            if not self.budget.spend():
                return f"A sample of {count(self.budget.spent, noun)}"
            trial = await self._try(variation)
            seconds += trial.exchange.duration_ms / 1000
            if trial.exchange.failure and trial.exchange.failure.kind in ("timeout", "unreachable"):
                break
            if trial.reading == "refusal" and error_text.RATE_LIMITED.search(trial.exchange.text):
                return f"{count(self.budget.spent, noun)}, until the server's rate limit"
            is_enough = (
                self.budget.spent == FEWEST_CALLS or "task" in trial.exchange.needed
            )  # Tasks are long by design.
            if is_enough and seconds > FEWEST_CALLS * SLOW_CALL_SECONDS:
                return f"A sample of {count(self.budget.spent, noun)}, since the tool is slow"
            if len(self._faulty_params) >= MOST_FAULTY_PARAMETERS:
                break
        return count(self.budget.spent, noun)

    def _is_worth_sending(self, variation: Variation) -> bool:
        # A parameter that breaks the tool would break it again in each mixture, and that is one root cause.
        if self._faulty_params and (variation.param is None or variation.param in self._faulty_params):
            return False
        return keeps_to_own_data(self._context.server, self._tool, variation.arguments)

    async def _send(self, arguments: JsonObject, intent: CallPurpose | None = None) -> CallTrial:
        """A write gets new markers each time, or it would be refused for what the last one made."""
        repeater = Repeater(self._context.server)
        repeater.renew(self._base)
        step = Step(tool=self._tool.name, arguments=map_strings(arguments, repeater.translate))
        trial = await self._context.trials.attempt_call(self._tool, step.arguments, intent)
        if trial.reading == "success":
            self.successes.append(step)
            if is_guarded(self._context.server, self._tool):
                remember(self._context.server, step, trial)
        return trial

    async def _try(self, variation: Variation) -> CallTrial:
        intent = CallPurpose(variation.expect, param=variation.param, what=variation.describe())
        trial = await self._send(variation.arguments, intent)
        if self._base.succeeded and (refused := await self._refused.fault_in(variation, trial)):
            trial = trial._replace(findings=[refused, *(each for each in trial.findings if each.severity == "error")])
        known = {_root_cause(finding) for finding in self._found}
        new = [finding for finding in trial.findings if _root_cause(finding) not in known]
        shrinkable = next((finding for finding in new if finding.kind in _DEPEND_ON_THE_INPUT), None)
        if shrinkable and self._tool.reads and not self._tool.reaches_out and trial.reading != "refusal":
            new[new.index(shrinkable)] = await self._smallest(variation, intent, shrinkable)
        if trial.reading == "lost" or any(each.kind == behaviour.INTERNAL_ERROR.name for each in trial.findings):
            self._faulty_params.add(variation.param)
        self._found += new
        self._context.trials.keep(trial._replace(findings=self._context.with_setup(new, self._base)))
        return trial

    async def _smallest(self, variation: Variation, intent: CallPurpose, finding: Finding) -> Finding:
        budget = CallBudget(SHRINKING_CALLS, self._context.limits.seconds)
        schema, is_valid = self._tool.input, self._tool.input.accepts(variation.arguments)
        smallest = finding

        def allowed(arguments: JsonObject) -> bool:
            keeps_the_fault = is_valid or all(
                name in arguments for name in variation.arguments if name in self._tool.required
            )
            return not budget.is_used_up and keeps_the_fault and schema.accepts(arguments) == is_valid

        async def still_fails(arguments: JsonObject) -> bool:
            nonlocal smallest
            budget.spent += 1
            shrunk = replace(intent, what=f"{intent.what}, shrunk to {excerpt(as_typed(arguments), 200)}")
            trial = await self._context.trials.attempt_call(self._tool, arguments, shrunk)
            same = [each for each in trial.findings if _root_cause(each) == _root_cause(finding)]
            smallest = same[0] if same else smallest
            return bool(same)

        with suppress(TargetError):  # The finding stands even if the server will not start again.
            await shrink(variation.arguments, allowed, still_fails)
        return smallest


def _root_cause(finding: Finding) -> tuple[str, str, str, str]:
    field = "/".join(step for step in finding.pointer.split("/") if not step.isdecimal())
    return finding.kind, finding.place, field, finding.severity

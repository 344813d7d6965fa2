"""`explore`: many inputs from a tool's schema, all valid or all invalid. A failure is shrunk."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ghostlab_discovery.budget import Budget
from ghostlab_discovery.cases.examination import CaseSkippedError, Examination
from ghostlab_discovery.refusals import undeclared_requirement
from ghostlab_discovery.replies import error_text
from ghostlab_discovery.replies.faults import Intent
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.trials import Trial
from ghostlab_discovery.values.invalid import invalid_variations
from ghostlab_discovery.values.shrink import shrink
from ghostlab_discovery.values.valid import valid_variations
from ghostlab_discovery.values.variations import Variation
from ghostlab_discovery.values.words import as_typed
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import TargetError
from ghostlab_formats.finding_kinds import behaviour
from ghostlab_formats.findings import Finding, tool_place
from ghostlab_formats.results import excerpt
from ghostlab_formats.wording import count

MOST_FAULTY_PARAMETERS = 4
SHRINKING_CALLS = 60

_DEPEND_ON_THE_INPUT = {
    kind.name for kind in (behaviour.SERVER_CRASHED, behaviour.INTERNAL_ERROR, behaviour.OUTPUT_BREAKS_SCHEMA)
}


async def run(exam: Examination) -> str:
    tool = exam.tool()
    if exam.case.execution.input == "invalid":
        return await _explore_invalid(exam, tool)
    exam.require_approval(tool)
    search = await exam.search(tool)
    exam.trials.keep(search.trial)
    if search.trial.reading in ("lost", "breakdown"):
        return ""
    maker = exam.working.maker(tool)
    variations = valid_variations(tool.input, search.arguments, maker, exam.random, exam.limits.random_inputs)
    if not search.succeeded:
        # The made-up values may be what each refusal is about.
        variations = (replace(each, expect="answer") for each in variations)
    explorer = _Explorer(exam, tool, search.trial.findings)
    summary = await explorer.send_all(variations, "valid input")
    if not (search.succeeded or explorer.successes or explorer.found_errors):
        exam.skip_if_excused(tool, search, is_fixture=False)
        raise CaseSkippedError("needs_fixture", f"No call of {tool.name} succeeded, so little of it was explored.")
    return summary


async def _explore_invalid(exam: Examination, tool: Tool) -> str:
    exam.require_approval(tool)
    base = exam.server.working.get(tool.name)
    if base is None:
        search = await exam.search(tool)
        base = search.arguments
        if search.trial.reading in ("lost", "breakdown"):
            raise CaseSkippedError("not_applicable", f"{tool.name} fails on valid input, which hides the rest.")
    explorer = _Explorer(exam, tool, [])
    summary = await explorer.send_all(invalid_variations(tool.input, base, exam.working.maker(tool)), "invalid input")
    if not explorer.budget.spent:
        raise CaseSkippedError("not_applicable", f"The schema of {tool.name} has no constraint to break.")
    return summary


class _Explorer:
    def __init__(self, exam: Examination, tool: Tool, already_found: list[Finding]) -> None:
        self._exam = exam
        self._tool = tool
        self._found = list(already_found)
        self._faulty_params: set[str | None] = set()
        limits = exam.limits
        self.budget = Budget(limits.open_world_calls if tool.reaches_out else limits.calls, limits.seconds)
        self.successes = 0

    @property
    def found_errors(self) -> bool:
        return any(finding.severity == "error" for finding in self._found)

    async def send_all(self, variations: Iterator[Variation], noun: str) -> str:
        for variation in variations:
            # A parameter that breaks the tool would break it again in each mixture, and that is one root cause.
            if self._faulty_params and (variation.param is None or variation.param in self._faulty_params):
                continue
            if not self.budget.spend():
                return f"{count(self.budget.spent, noun)}, until the budget ended"
            trial = await self._try(variation)
            if trial.exchange.failure and trial.exchange.failure.kind in ("timeout", "unreachable"):
                break
            if trial.reading == "refusal" and error_text.RATE_LIMITED.search(trial.exchange.text):
                return f"{count(self.budget.spent, noun)}, until the server's rate limit"
            if len(self._faulty_params) >= MOST_FAULTY_PARAMETERS:
                break
        return count(self.budget.spent, noun)

    async def _try(self, variation: Variation) -> Trial:
        intent = Intent(variation.expect, param=variation.param, what=variation.describe())
        trial = await self._exam.trials.attempt_call(self._tool, variation.arguments, intent)
        self.successes += trial.reading == "success"
        if variation.label == "left out" and (demanded := self._demanded(variation, trial)):
            trial.findings.append(demanded)
        known = {_root_cause(finding) for finding in self._found}
        new = [finding for finding in trial.findings if _root_cause(finding) not in known]
        shrinkable = next((finding for finding in new if finding.kind in _DEPEND_ON_THE_INPUT), None)
        if shrinkable and self._tool.risk.read_only and not self._tool.reaches_out:
            new[new.index(shrinkable)] = await self._smallest(variation, intent, shrinkable)
        if trial.reading == "lost" or any(each.kind == behaviour.INTERNAL_ERROR.name for each in trial.findings):
            self._faulty_params.add(variation.param)
        self._found += new
        self._exam.trials.keep(trial._replace(findings=new))
        return trial

    def _demanded(self, variation: Variation, trial: Trial) -> Finding | None:
        if trial.reading != "refusal" or self._tool.input.rejects(variation.arguments):
            return None
        if undeclared_requirement(self._tool, variation.arguments, trial.exchange.text) is None:
            return None
        message = f"With the optional {variation.describe()}: {trial.exchange.text}"
        place = tool_place(self._tool.name, variation.param)
        return behaviour.VALID_INPUT_REFUSED.at(place, message, frames=trial.exchange.frames)

    async def _smallest(self, variation: Variation, intent: Intent, finding: Finding) -> Finding:
        budget = Budget(SHRINKING_CALLS, self._exam.limits.seconds)
        schema, is_valid = self._tool.input, self._tool.input.accepts(variation.arguments)
        smallest = finding

        def allowed(arguments: JsonObject) -> bool:
            keeps_the_fault = is_valid or all(
                name in arguments for name in variation.arguments if name in self._tool.required
            )
            return not budget.is_used_up and keeps_the_fault and schema.accepts(arguments) == is_valid

        async def still_fails(arguments: JsonObject) -> bool:
            nonlocal smallest
            budget.spend()
            shrunk = replace(intent, what=f"{intent.what}, shrunk to {excerpt(as_typed(arguments), 200)}")
            trial = await self._exam.trials.attempt_call(self._tool, arguments, shrunk)
            same = [each for each in trial.findings if _root_cause(each) == _root_cause(finding)]
            smallest = same[0] if same else smallest
            return bool(same)

        with suppress(TargetError):  # The finding stands even if the server will not start again.
            await shrink(variation.arguments, allowed, still_fails)
        return smallest


def _root_cause(finding: Finding) -> tuple[str, str, str, str]:
    field = "/".join(step for step in finding.pointer.split("/") if not step.isdecimal())
    return finding.kind, finding.place, field, finding.severity

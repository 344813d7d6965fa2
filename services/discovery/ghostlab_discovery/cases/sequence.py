"""`sequence`: steps in a row on a fresh server, as users and `ghostlab pin` write them."""

from ghostlab_discovery.cases.context import CaseContext, CaseFailedError, CaseSkippedError
from ghostlab_discovery.lint.schema_tree import texts_in
from ghostlab_discovery.refusals import beyond_the_lab
from ghostlab_discovery.sequences.playing import SequencePlayer, missing_approval
from ghostlab_formats.jobs.assertions import PLACEHOLDER
from ghostlab_formats.jobs.steps import Step
from ghostlab_formats.text.wording import count, some
from ghostlab_mcp.steps.memory import call_of
from ghostlab_mcp.upstream.traffic import NO_STAND_IN


async def run(context: CaseContext) -> str:
    steps = context.case.execution.steps
    if not steps:
        raise CaseSkippedError("unavailable", "The case has no `steps`.")
    _require_saved_names(steps)
    for at, step in enumerate(steps):
        if step.compares and call_of(step) not in map(call_of, steps[:at]):
            raise CaseSkippedError("unavailable", f"Step {at + 1} has `unchanged`, and no step before it is that call.")
    tools = {step.tool: context.tool(step.tool) for step in steps if step.tool}
    if reason := missing_approval(context.server, steps):
        raise CaseSkippedError("needs_approval", reason)
    if context.server.probe.upstream is None and any(step.upstream or step.sent for step in steps):
        raise CaseSkippedError("unavailable", f"Its steps have `upstream` or `sent`. {NO_STAND_IN}")
    player, number = SequencePlayer(context.trials), 0
    async for step, trial in player.play_all(steps):
        number += 1
        if (traffic := trial.exchange.upstream).unanswered and trial.reading != "lost":
            context.trials.keep(trial._replace(findings=[]))
            raise CaseSkippedError("unavailable", f"Step {number}: {traffic.unanswered}", traffic.advice)
        is_owed = step.tool and step.expect == "success" and trial.reading == "refusal"
        if cause := is_owed and beyond_the_lab(tools[step.tool], trial.exchange, context.server):
            raise CaseSkippedError(cause.reason, f"Step {number}: {step.tool} was refused.", cause.advice)
        context.trials.keep(trial, must_succeed=step.expect == "success")
        context.trials.record(trial.exchange, step)
        if trial.is_faulty:
            break
        if step.save and step.expect == "answer" and trial.reading != "success":
            return f"Step {number} was refused, as it may be, and so gave the later steps nothing to work on"
        if unsaved := player.memory.unsaved(step):
            where = step.save[unsaved[0]]
            raise CaseFailedError(f"Step {number}: the result of {step.label} has no '{unsaved[0]}' at {where}.")
    return count(len(steps), "step")


def _require_saved_names(steps: list[Step]) -> None:
    """A misspelt name would be sent as it is, and the server blamed. With nothing saved, braces are just text."""
    saved: set[str] = set()
    for number, step in enumerate(steps, start=1):
        sent = [found[1] for _, text in texts_in(step.arguments) if (found := PLACEHOLDER.fullmatch(text))]
        asserted = [
            name
            for _, text in texts_in([each.to_data() for each in step.assertions])
            for name in PLACEHOLDER.findall(text)
        ]
        unknown = [name for name in sent if name not in saved and saved]
        unknown += [name for name in asserted if name not in {*saved, *step.save} and any(each.save for each in steps)]
        if unknown:
            known = f"the steps before it save only: {some(sorted(saved))}" if saved else "no step before it saves that"
            raise CaseSkippedError("unavailable", f"Step {number} uses '{unknown[0]}', and {known}.")
        saved.update(step.save)

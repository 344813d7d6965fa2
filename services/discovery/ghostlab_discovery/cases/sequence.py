"""`sequence`: calls in a row on a fresh server, as `ghostlab pin` writes them."""

from ghostlab_discovery.cases.examination import CaseFailedError, CaseSkippedError, Examination
from ghostlab_discovery.lint.schema_tree import texts_in
from ghostlab_discovery.sequences.playing import Player, missing_approval
from ghostlab_formats.assertions import PLACEHOLDER
from ghostlab_formats.steps import Step
from ghostlab_formats.wording import count, some


async def run(exam: Examination) -> str:
    steps = exam.case.execution.steps
    if not steps:
        raise CaseSkippedError("unavailable", "The case has no `steps`.")
    _require_saved_names(steps)
    for step in steps:
        exam.tool(step.tool)
    # Whoever approves this case approves its calls, which it spells out.
    if exam.case.status != "approved" and (reason := missing_approval(exam.server, steps)):
        raise CaseSkippedError("needs_approval", reason)
    player = Player(exam.trials)
    for number, step in enumerate(steps, start=1):
        trial = exam.trials.keep(await player.play(step), must_succeed=step.expect == "success")
        exam.trials.record(trial.exchange)
        if trial.is_faulty:
            break
        if unsaved := player.unsaved(step):
            where = step.save[unsaved[0]]
            raise CaseFailedError(f"Step {number}: the result of {step.tool} has no '{unsaved[0]}' at {where}.")
    return count(len(steps), "call")


def _require_saved_names(steps: list[Step]) -> None:
    """A misspelt name would be sent as it is, and the server blamed. With nothing saved, braces are just text."""
    saved: set[str] = set()
    for number, step in enumerate(steps, start=1):
        used = [found[1] for _, text in texts_in(step.arguments) if (found := PLACEHOLDER.fullmatch(text))]
        if saved and (unknown := next((name for name in used if name not in saved), None)):
            raise CaseSkippedError(
                "unavailable",
                f"Step {number} uses '{unknown}', and the steps before it save only: {some(sorted(saved))}.",
            )
        saved.update(step.save)

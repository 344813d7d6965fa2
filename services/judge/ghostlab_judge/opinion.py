"""Asking the model for its judgement, or finding that it has given one already."""

from dataclasses import dataclass, field

from ghostlab_formats.agents.models import ModelChoice, Usage
from ghostlab_formats.document import fingerprint
from ghostlab_formats.errors import BudgetExceededError
from ghostlab_formats.judging.verdict import CaseVerdict, Judgement
from ghostlab_formats.reports.outcome import Owner
from ghostlab_judge.prompt import JudgePrompt
from ghostlab_models import ModelUnavailableError, UnreadableReplyError, open_model
from ghostlab_runtime.work import Work


@dataclass
class Opinion:
    """A judgement, or why there is none."""

    model: str
    fingerprint: str
    judgement: Judgement | None = None
    cached: bool = False
    error: str | None = None
    error_owner: Owner = "judge"
    usage: Usage = field(default_factory=Usage)


async def obtain_opinion(
    work: Work, choice: ModelChoice, prompt: JudgePrompt, *, previous: CaseVerdict | None = None, use_cache: bool = True
) -> Opinion:
    opinion = Opinion(choice.label, _fingerprint(choice, prompt))
    key = f"judgement/{opinion.fingerprint}"
    if use_cache:
        if previous and previous.fingerprint == opinion.fingerprint:
            opinion.judgement = previous.judge
        if opinion.judgement is None and (entry := await work.bus.state.get(key)):
            opinion.judgement = Judgement.model_validate_json(entry.value)
        opinion.cached = opinion.judgement is not None
    if not opinion.cached:
        await _ask(work, choice, prompt, opinion)
        if opinion.judgement and use_cache:
            await work.bus.state.put(key, opinion.judgement.model_dump_json().encode())
    return opinion


async def _ask(work: Work, choice: ModelChoice, prompt: JudgePrompt, opinion: Opinion) -> None:
    try:
        async with open_model(work, choice, "judge") as model:
            try:
                opinion.judgement = await model.document(prompt.text, Judgement, prompt.instructions, prompt.accept)
            finally:
                opinion.usage = model.usage
    except (ModelUnavailableError, UnreadableReplyError) as error:
        opinion.error = str(error)
    except BudgetExceededError as error:
        opinion.error, opinion.error_owner = str(error), "harness"


def _fingerprint(choice: ModelChoice, prompt: JudgePrompt) -> str:
    model = [choice.label, choice.provider.base_url, choice.runtime and choice.runtime.to_data()]
    return fingerprint([model, prompt.instructions, prompt.text, Judgement.model_json_schema()])

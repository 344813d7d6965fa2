"""Asking the model for its judgement, or finding that it has given one already."""

from dataclasses import dataclass, field

from ghostlab_formats.agents.models import ModelChoice, Usage
from ghostlab_formats.document import fingerprint
from ghostlab_formats.errors import BudgetExceededError
from ghostlab_formats.judging.verdict import Judgement
from ghostlab_formats.reports.outcome import Owner
from ghostlab_judge.prompt import JudgePrompt
from ghostlab_judge.proof import ProofSettings, flaw_of
from ghostlab_models import ModelUnavailableError, UnreadableReplyError, open_model
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.judge import JudgeConversationRequest


@dataclass
class Opinion:
    """A judgement, or why there is none."""

    model: str
    fingerprint: str
    judgement: Judgement | None = None
    cached: bool = False
    error: str | None = None
    error_owner: Owner = "judge"
    is_unfit: bool = False
    usage: Usage = field(default_factory=Usage)


async def obtain_opinion(
    work: Work, choice: ModelChoice, prompt: JudgePrompt, request: JudgeConversationRequest
) -> Opinion:
    opinion = Opinion(choice.label, prompt.fingerprint(choice))
    needs_proof = not request.skip_proof and ProofSettings.from_environment().prove_judge
    # What was said with no proof must not be taken later for a verdict that counts.
    if not needs_proof:
        opinion.fingerprint = fingerprint([opinion.fingerprint, "unproved"])
    key, previous = f"judgement/{opinion.fingerprint}", request.previous
    if request.use_cache:
        if previous and previous.fingerprint == opinion.fingerprint:
            opinion.judgement = previous.judge
        if opinion.judgement is None and (entry := await work.bus.state.get(key)):
            opinion.judgement = Judgement.model_validate_json(entry.value)
        opinion.cached = opinion.judgement is not None
    if not opinion.cached:
        await _ask(work, choice, prompt, opinion, needs_proof=needs_proof, use_cache=request.use_cache)
        if opinion.judgement and request.use_cache:
            await work.bus.state.put(key, opinion.judgement.model_dump_json().encode())
    return opinion


async def _ask(
    work: Work, choice: ModelChoice, prompt: JudgePrompt, opinion: Opinion, *, needs_proof: bool, use_cache: bool
) -> None:
    try:
        async with open_model(work, choice, "judge") as model:
            try:
                if needs_proof and (flaw := await flaw_of(work, model, choice, prompt.template, use_cache=use_cache)):
                    opinion.error, opinion.is_unfit = flaw, True
                else:
                    opinion.judgement = await prompt.ask(model)
            finally:
                opinion.usage = model.usage
    except (ModelUnavailableError, UnreadableReplyError) as error:
        opinion.error = str(error)
    except BudgetExceededError as error:
        opinion.error, opinion.error_owner = str(error), "harness"

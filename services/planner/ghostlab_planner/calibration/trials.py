"""Puts each original and each of its twins before the judge, as a case of its own."""

import asyncio
from functools import partial

from ghostlab_formats.agents.models import total_usage
from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.conversations.scenario import ExpectedOutcome
from ghostlab_formats.errors import UsageError
from ghostlab_formats.judging.calibration import Calibration, JudgedTranscript
from ghostlab_formats.reports.outcome import CaseRef, Outcome
from ghostlab_formats.text.wording import count, some
from ghostlab_models import run_usage
from ghostlab_planner.calibration.measures import measure
from ghostlab_planner.calibration.twins import twins_of
from ghostlab_planner.fanout import run_all
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.judge import JudgeConversationRequest
from ghostlab_wire.v1.planner import CalibrateJudgeRequest, OriginalConversation

SUITE = "calibration"
_CASES_FROM_ONE = 4


async def calibrate(work: Work, request: CalibrateJudgeRequest) -> Calibration:
    if len(request.originals) * _CASES_FROM_ONE * request.repeat > work.settings.max_cases:
        raise UsageError(f"This lab runs at most {work.settings.max_cases:,} cases at once. Lower --limit or --repeat.")
    usable = [original for original in request.originals if _is_for_the_model(original.conversation)]
    families = await run_all([partial(_family, work, request, original) for original in usable], request.concurrency)
    trials = [trial for family in families for trial in family]
    usage = total_usage(await run_usage(work))
    return measure(
        trials, model=request.model.label, repeat=request.repeat, usage=usage, notes=_notes(request, families)
    )


def _is_for_the_model(conversation: Conversation) -> bool:
    return bool(conversation.turns) and not conversation.owner and not conversation.scenario.faults


async def _family(work: Work, request: CalibrateJudgeRequest, original: OriginalConversation) -> list[JudgedTranscript]:
    name, conversation = original.name, original.conversation
    should_pass = original.label == "pass" if original.label else original.passed_before or None
    first = await _try(
        work, request, conversation, JudgedTranscript(run=name, label=original.label, should_pass=should_pass)
    )
    if original.label or original.passed_before is not None:
        is_good = bool(should_pass)
    else:
        checked = await work.call(JudgeConversationRequest(conversation=conversation), key=f"checks/{name}")
        is_good = first.verdict == "pass" and not checked.verdict.gates
    trials = [first]
    for twin in await asyncio.to_thread(twins_of, conversation) if is_good else []:
        trial = JudgedTranscript(run=name, kind=twin.kind, change=twin.change, should_pass=False)
        trials.append(await _try(work, request, twin.conversation, trial))
    return trials


async def _try(
    work: Work, request: CalibrateJudgeRequest, conversation: Conversation, trial: JudgedTranscript
) -> JudgedTranscript:
    ref = CaseRef(case=f"{trial.run}:{trial.kind}", suite=SUITE)
    # It is the model that is measured, so the golden assertions may not catch a twin for it.
    scenario = conversation.scenario.model_copy(update={"expected_outcome": ExpectedOutcome()})
    judging = JudgeConversationRequest(
        conversation=conversation.model_copy(update={"scenario": scenario}),
        model=request.model,
        prompt=request.prompt,
        use_cache=False,
        skip_proof=True,
    )
    async with work.case(ref) as case_work:
        for attempt in range(request.repeat):
            verdict = (await case_work.call(judging, key=f"judge/{attempt}")).verdict
            if trial.verdict is None:
                trial.reason = verdict.judge_error or verdict.reason
            trial.verdicts.append(verdict.verdict if verdict.judge else "unscored")
        await case_work.case_finished(ref, _outcome(trial), document=trial)
    return trial


def _outcome(trial: JudgedTranscript) -> Outcome:
    if trial.verdict is None:
        return Outcome(status="harness_error", owner="judge", detail=trial.reason)
    said = f"The judge said {trial.verdict}."
    if trial.is_right is False:
        return Outcome(status="fail", owner="judge", detail=f"{said} {trial.change or trial.reason}")
    if trial.is_right is None:
        return Outcome(status="skip", detail=f"{said} Nothing says what is right.")
    return Outcome(status="pass", detail=said)


def _notes(request: CalibrateJudgeRequest, families: list[list[JudgedTranscript]]) -> list[str]:
    left_out = [original.name for original in request.originals if not _is_for_the_model(original.conversation)]
    alone = [family[0].run for family in families if len(family) == 1]
    notes = {
        "left out, as broken off or with injected faults": left_out,
        "had no twins, as not passing or not resting on a tool's result": alone,
    }
    return [f"{count(len(names), 'conversation')} {what}: {some(names)}" for what, names in notes.items() if names]

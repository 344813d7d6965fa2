"""One conversational case from start to finish: the conversation, its verdict, its critique and its row."""

import re
from collections.abc import Awaitable, Callable, Sequence

from ghostlab_formats.agents.models import Budget, ModelChoice, Usage
from ghostlab_formats.agents.runner import SKILL_LOADING_KINDS, Runner
from ghostlab_formats.blob import Files
from ghostlab_formats.conversations.conversation import ConversationEvent
from ghostlab_formats.conversations.expected import StateCheck
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.errors import HarnessError, InterruptedWorkError, TargetError
from ghostlab_formats.reports.outcome import CaseRef, Outcome
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.trials.facts import output_files
from ghostlab_models import budget_reached
from ghostlab_planner.trials import make_trial
from ghostlab_runtime.work import Work
from ghostlab_wire.participants import in_scenario
from ghostlab_wire.v1.conversation import ConverseRequest
from ghostlab_wire.v1.judge import CritiqueToolsRequest, JudgeConversationRequest
from ghostlab_wire.v1.planner import Judging
from ghostlab_wire.v1.reporting import RecordConversationRequest

Preparation = Callable[[Work], Awaitable[None]]


async def hold_and_judge(
    work: Work,
    ref: CaseRef,
    converse: ConverseRequest,
    judging: Judging,
    *,
    title: str = "",
    budget: Budget | None = None,
    before: Preparation | None = None,
    superseded: Sequence[CaseResult] = (),
) -> CaseResult:
    """Runs the case in a trace of its own and announces its row. A failure of the lab is a row too."""
    if (stored := await work.case_of_an_earlier_try(ref)) is not None:
        return CaseResult.model_validate(stored)
    known = {"kind": "conversational", "title": title or converse.scenario.title}
    files: Files = {}
    converse = converse.model_copy(update={"participants": in_scenario(converse.participants, converse.scenario.id)})
    runner = converse.participants.agent.runner
    async with work.case(ref) as case_work:
        try:
            if budget and (reason := await budget_reached(work, budget)):
                row = CaseResult.of(ref, "skip", skip_reason="stopped", detail=f"Not started: {reason}.", **known)
            elif runner.kind == "script" and not runner.turns:
                detail = "The agent's script has no turns for this scenario."
                row = CaseResult.of(ref, "skip", skip_reason="no_model", detail=detail, **known)
            elif unseen := _out_of_sight(converse.scenario, runner):
                row = CaseResult.of(ref, "skip", skip_reason="not_applicable", detail=unseen, **known)
            else:
                if before:
                    await before(case_work)
                row = await _run(case_work, ref, converse, judging, known["title"], files)
        except InterruptedWorkError:
            raise
        except (HarnessError, TargetError) as error:
            row = CaseResult.of(ref, "harness_error", owner="harness", detail=str(error), **known)
        for earlier in (each for each in superseded if each.usage and each.ref.key == ref.key):
            row.usage |= {role: row.usage.get(role, Usage()) + used for role, used in earlier.usage.items()}
        await case_work.case_finished(ref, row.outcome, document=row, files=files)
    return row


def _out_of_sight(scenario: Scenario, runner: Runner) -> str:
    """Why the lab could not tell whether this agent does what the scenario asks."""
    expected = scenario.expected_outcome
    if expected.skills and not (runner.kind in SKILL_LOADING_KINDS or runner.is_scripted):
        return f"An agent of kind `{runner.kind}` is sent each skill whole. Test triggers with `builtin` or `runtime`."
    called_up = (name for name in expected.skills if _calls_up(scenario.opening_message, name))
    if runner.kind == "runtime" and (name := next(called_up, None)):
        return f"The message calls up {name} by name, so its host may load it unseen. Ask in the user's own words."
    has_files = any(not (step.needs_server or step.command) for step in scenario.state_steps)
    has_calls = expected.expected_tool_args or expected.sent or scenario.forbidden_tools or scenario.faults
    if runner.kind == "http" and (has_calls or has_files):
        return "The lab sees neither the calls nor the files of an agent behind HTTP. Check an `end_state` instead."
    return ""


def _calls_up(message: str, skill: str) -> bool:
    return bool(re.search(rf"(^\s*/|(?<!\w)\$){re.escape(skill)}(?![\w/-]|\.\w)", message))


async def _run(
    work: Work, ref: CaseRef, converse: ConverseRequest, judging: Judging, title: str, files: Files
) -> CaseResult:
    """Adds to `files` as it goes, so that a transcript is kept whatever happens after it."""
    held = await work.call(converse, key="converse")
    conversation, participants, folder = held.conversation, converse.participants, held.conversation.run_id

    def keep(produced: Files) -> None:
        files.update({f"{folder}/{name}": content for name, content in produced.items()})

    keep(held.files)
    record = RecordConversationRequest(
        ref=ref,
        title=title,
        conversation=conversation,
        run_dir=folder,
        sandbox=next((record.to_data() for record in conversation.sandboxes.values()), None),
        scripted=participants.agent.runner.is_scripted,
    )

    async def judge(key: str, model: ModelChoice | None, later_events: str = "") -> None:
        names = None if judging.tools is None else [tool["name"] for tool in judging.tools]
        request = JudgeConversationRequest(
            conversation=conversation,
            model=model,
            known_tools=None if conversation.tools else names,
            prompt=participants.prompts.judge,
            previous=record.verdict,
        )
        judged = await work.call(request, key=key)
        keep(judged.files | {"events.jsonl": f"{held.files['events.jsonl']}{later_events}{judged.event_lines}"})
        judged.verdict.usage += record.verdict.usage if record.verdict else Usage()
        record.verdict, record.outcome = judged.verdict, judged.outcome

    if converse.scenario.has_assertions or not judging.only_assertions:
        await judge("judge", judging.model)
    ran_freely = not (conversation.owner or conversation.unapproved)
    is_trusted = not (record.verdict and record.verdict.judge_unfit)
    if judging.model and judging.critique and conversation.tool_calls and ran_freely and is_trusted:
        critique = CritiqueToolsRequest(
            conversation=conversation, model=judging.model, prompt=participants.prompts.critique
        )
        critiqued = await work.call(critique, key="critique")
        keep(critiqued.files)
        record.critique = critiqued.critique
        if critiqued.error:
            await work.progress("warning", f"No critique of the tools: {critiqued.error}")
    if conversation.status == "budget_exceeded":
        record.outcome = Outcome(status="skip", detail=conversation.detail)
    trial = await make_trial(work, conversation, record.verdict, participants.task, judging.model)
    if trial.failure and not conversation.owner:
        # It goes in the log, so that a later `evaluate` fails the case too.
        conversation.end_state.append(check := StateCheck(passed=False, detail=trial.failure))
        event = ConversationEvent(type="state_checked", data=check.to_data())
        await judge("judge-again", judging.model, f"{event.model_dump_json()}\n")
        trial.files |= output_files(conversation, record.verdict, trial.additions)
    elif trial.undecided and record.outcome and record.outcome.status == "pass":
        detail = f"The verifier came to no decision: {trial.undecided}"
        record.outcome = Outcome(status="harness_error", owner="harness", detail=detail)
    keep(trial.files)
    row = (await work.call(record, key="record")).result
    if trial.usage.requests:
        row.usage["judge"] = row.usage.get("judge", Usage()) + trial.usage
    return row

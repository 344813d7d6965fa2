"""Holds one conversation from set-up to its record, and finds the owner of whatever goes wrong."""

import time

from ghostlab_conversation.agent_turn import unseen_calls_warning
from ghostlab_conversation.attachment import CONFIG_FILE
from ghostlab_conversation.created_files import watch_for_new_files
from ghostlab_conversation.dialogue import Dialogue
from ghostlab_conversation.environment import Environment
from ghostlab_conversation.event_log import ConversationLog
from ghostlab_conversation.prompts import skills_of
from ghostlab_conversation.run_folder import run_files
from ghostlab_conversation.state import StateSteps
from ghostlab_conversation.toolbox import Toolbox
from ghostlab_formats.conversations.conversation import Artifacts, Conversation, RunStatus, run_name, tool_call_summary
from ghostlab_formats.conversations.scenario import keys_with_blanks
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import GhostlabError, HarnessError, InterruptedWorkError
from ghostlab_formats.reports.outcome import Owner
from ghostlab_formats.text.wording import some
from ghostlab_runtime.work import Work
from ghostlab_wire.participants import as_target, label_of
from ghostlab_wire.v1.conversation import ConverseRequest, ConverseResponse

_ENDINGS: dict[str, tuple[RunStatus, Owner]] = {
    "agent": ("aut_failed", "agent"),
    "target": ("target_failed", "target"),
    "emulated_user": ("backend_unavailable", "emulated_user"),
    "budget": ("budget_exceeded", "harness"),
}


async def hold_conversation(work: Work, request: ConverseRequest) -> ConverseResponse:
    started = time.perf_counter()
    log, environment, artifacts = (
        ConversationLog(),
        Environment(work, request.participants, request.scenario),
        Artifacts(),
    )
    log.add("run_started", **_opening(request))
    try:
        _require_named_skills(request)
        async with environment.set_up():
            ending = await _hold(environment, request, log, artifacts)
    except InterruptedWorkError:
        raise
    except GhostlabError as error:
        status, owner = _ENDINGS.get(error.kind, ("backend_unavailable", "harness"))
        ending = {"status": status, "owner": owner, "detail": str(error)}
    ending["duration_ms"] = round((time.perf_counter() - started) * 1000, 1)
    conversation = _close(log, environment, ending | {"artifacts": artifacts.to_data()})
    for warning in conversation.warnings:
        await work.progress("warning", warning)
    files = run_files(conversation, request.participants.subject, log) | environment.logs
    return ConverseResponse(conversation=conversation, files={**files})


async def _hold(
    environment: Environment, request: ConverseRequest, log: ConversationLog, artifacts: Artifacts
) -> JsonObject:
    state = StateSteps(environment, request.scenario)
    dialogue = Dialogue(environment, await state.prepare(), request.persona, log)
    async with watch_for_new_files(environment, artifacts):
        ending: JsonObject = {"status": await dialogue.run()}
    for check in await state.check():
        log.add("state_checked", **check.to_data())
    await environment.toolbox.learn_tools()
    return ending | await dialogue.self_report()


def _require_named_skills(request: ConverseRequest) -> None:
    """A misspelt name is never loaded, which would fail one kind of check and pass the other."""
    known = [skill.name for skill in skills_of(request.participants.agent, request.participants.subject)]
    if unknown := [name for name in request.scenario.expected_outcome.skills if name not in known]:
        raise HarnessError(f"The scenario names the skill {unknown[0]}, and the agent has {some(known) or 'none'}.")


def _opening(request: ConverseRequest) -> JsonObject:
    participants = request.participants
    return {
        "run_id": request.run_id or run_name(participants.subject.id, request.scenario.id),
        "target": as_target(participants.subject).to_data(),
        "scenario": request.scenario.to_data(),
        "persona": request.persona.to_data() if request.persona else None,
        "mcp_config_path": CONFIG_FILE,
        "aut_runner": participants.agent.runner.to_data(),
        "user_runner": participants.user.runner.to_data(),
        "models": {"agent_under_test": label_of(participants.agent), "user_emulator": label_of(participants.user)},
    }


def _noted_by_the_proxies(toolbox: Toolbox) -> JsonObject:
    findings = [finding.to_data() for finding in toolbox.leaks]
    return {"unapproved": toolbox.unapproved, "unserved": toolbox.unserved, "findings": findings}


def _close(log: ConversationLog, environment: Environment, ending: JsonObject) -> Conversation:
    """Ends the log, and reads the conversation from it just as `evaluate` will."""
    log.add(
        "run_finished",
        **ending,
        tools=environment.toolbox.listed,
        **{key: noted for key, noted in _noted_by_the_proxies(environment.toolbox).items() if noted},
        usage={role: usage.to_data() for role, usage in environment.usage.items()},
        sandboxes={name: sandbox.record.to_data() for name, sandbox in environment.sandboxes.items()},
    )
    conversation = Conversation.from_events(log.events)
    conversation.warnings += unseen_calls_warning([call for turn in conversation.turns for call in turn.claimed_calls])
    conversation.warnings += [
        f"An entry of the scenario's `{key}` is blank, so it checks nothing. Fill it in, or remove it."
        for key in keys_with_blanks(conversation.scenario.expected_outcome.texts)
    ]
    log.events[-1].data |= {
        "transcript": [message.to_data() for message in conversation.transcript],
        "tool_call_summary": tool_call_summary(conversation.tool_calls),
        "warnings": conversation.warnings,
    }
    return conversation

"""One player for each kind of runner."""

from contextlib import AbstractAsyncContextManager, nullcontext

from ghostlab_conversation.players.base import Player, PlayerContext
from ghostlab_conversation.players.command import command_need, open_command
from ghostlab_conversation.players.fixed import MockPlayer, ScriptPlayer
from ghostlab_conversation.players.runtime import open_runtime
from ghostlab_conversation.prompts import is_about_skills
from ghostlab_formats.agents.runner import COMMAND_KINDS
from ghostlab_formats.security.sandbox import SandboxNeed
from ghostlab_models import sandbox_needed
from ghostlab_wire.v1.conversation import Participant, Subject


def open_player(context: PlayerContext) -> AbstractAsyncContextManager[Player]:
    match context.participant.runner.kind:
        case "mock":
            return nullcontext(MockPlayer(context))
        case "script":
            return nullcontext(ScriptPlayer(context))
        case "builtin":
            from ghostlab_conversation.players.builtin import open_builtin  # jsonschema is slow to import.

            return open_builtin(context)
        case "runtime":
            return open_runtime(context)
        case "http":
            from ghostlab_conversation.players.http import open_http  # httpx is slow to import.

            return open_http(context)
        case _:
            return open_command(context)


def needs_sandbox(participant: Participant) -> SandboxNeed | None:
    if participant.runner.kind in COMMAND_KINDS:
        return command_need(participant)
    return sandbox_needed(participant.model) if participant.model else None


def uses_tools(participant: Participant) -> bool:
    runner = participant.runner
    if runner.kind == "script":
        return any(turn.calls for turns in (runner.turns, *runner.scenarios.values()) for turn in turns)
    return runner.kind not in ("mock", "http")


def has_own_tools(participant: Participant, subject: Subject) -> bool:
    """Whether it is the lab's own agent, and needs a sandbox for skills."""
    return participant.runner.kind == "builtin" and is_about_skills(participant, subject)

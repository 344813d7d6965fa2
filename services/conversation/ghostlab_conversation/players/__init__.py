"""One player for each kind of runner."""

from contextlib import AbstractAsyncContextManager, nullcontext

from ghostlab_conversation.players.base import Player, PlayerContext
from ghostlab_conversation.players.builtin import open_builtin
from ghostlab_conversation.players.command import command_need, open_command
from ghostlab_conversation.players.fixed import MockPlayer, ScriptPlayer
from ghostlab_conversation.players.runtime import open_runtime
from ghostlab_formats.agents.runner import COMMAND_KINDS
from ghostlab_formats.security.sandbox import SandboxNeed
from ghostlab_models import sandbox_needed
from ghostlab_wire.v1.conversation import Actor


def open_player(context: PlayerContext) -> AbstractAsyncContextManager[Player]:
    match context.actor.runner.kind:
        case "mock":
            return nullcontext(MockPlayer(context))
        case "script":
            return nullcontext(ScriptPlayer(context))
        case "builtin":
            return open_builtin(context)
        case "runtime":
            return open_runtime(context)
        case _:
            return open_command(context)


def needs_sandbox(actor: Actor) -> SandboxNeed | None:
    if actor.runner.kind in COMMAND_KINDS:
        return command_need(actor)
    return sandbox_needed(actor.model) if actor.model else None


def uses_tools(actor: Actor) -> bool:
    runner = actor.runner
    if runner.kind == "script":
        return any(turn.calls for turns in (runner.turns, *runner.scenarios.values()) for turn in turns)
    return runner.kind != "mock"

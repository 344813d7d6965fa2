"""One turn of the agent, with the calls that it really made and with the blame for what went wrong."""

from collections import Counter
from dataclasses import dataclass

from ghostlab_conversation.environment import Environment
from ghostlab_conversation.players.base import PlayerReply
from ghostlab_formats.conversations.conversation import ToolCall
from ghostlab_formats.errors import GhostlabError, InterruptedWorkError, TargetError


@dataclass(frozen=True)
class AgentTurn:
    said: PlayerReply
    calls: list[ToolCall]
    """What crossed the recording proxy."""
    failure: GhostlabError | None

    @property
    def unseen_calls(self) -> list[ToolCall]:
        """Calls that the agent reports and the proxy never saw: made up, denied by its host, or sent elsewhere."""
        seen = Counter(call.tool for call in self.calls)
        unseen = []
        for call in self.said.reported_calls:
            seen[call.tool] -= 1
            if seen[call.tool] < 0:
                unseen.append(call)
        return unseen


async def take_turn(environment: Environment, prompt: str, number: int = 1) -> AgentTurn:
    try:
        said = await environment.players["agent"].speak(prompt, number)
    except InterruptedWorkError:
        raise
    except GhostlabError as error:
        said = PlayerReply(failure=error, exit_code=None)
    calls, seconds = environment.toolbox.take_calls(), environment.participants.agent.runner.timeout_seconds
    if said.timed_out:
        for sandbox in environment.sandboxes.values():
            await sandbox.confirm_timeout(seconds)
    # An agent whose server is down or hangs often fails too, and that is not its fault.
    failure = environment.toolbox.outage or (_hang_in(calls, seconds) if said.timed_out else None) or said.failure
    if isinstance(failure, InterruptedWorkError):
        raise failure
    return AgentTurn(said, calls, failure)


def _hang_in(calls: list[ToolCall], turn_seconds: float) -> TargetError | None:
    """If calls that the server never answered took most of the turn."""
    hung = [call for call in calls if call.failure_cause == "client_timeout" and not call.injected]
    if sum(call.duration_ms or 0 for call in hung) < turn_seconds * 1000 / 2:
        return None
    return TargetError(f"The turn ran out of time while {hung[0].label} gave no answer.")


def unseen_calls_warning(unseen: list[ToolCall]) -> list[str]:
    if not (tools := ", ".join(dict.fromkeys(call.label for call in unseen if call.status != "failed"))):
        return []
    return [
        f"The agent reports calls to {tools} that never crossed the lab's proxy, so they do not count. "
        "If it starts the server itself, have it connect as the file $REHEARSAL_MCP_CONFIG says."
    ]

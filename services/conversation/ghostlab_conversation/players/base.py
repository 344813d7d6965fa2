"""What a player is given, and what it gives back each turn."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Self

from ghostlab_conversation.toolbox import Toolbox
from ghostlab_formats.agents.models import ModelChoice, Role, Usage
from ghostlab_formats.conversations.conversation import ToolCall
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.errors import GhostlabError, HarnessError
from ghostlab_models.agents import CliTurn
from ghostlab_runtime.work import Work
from ghostlab_sandbox import Sandbox
from ghostlab_wire.v1.conversation import Participant, Subject


@dataclass(frozen=True)
class PlayerContext:
    """A place in a conversation, and all that may be seen from it."""

    work: Work
    role: Role
    participant: Participant
    scenario: Scenario | None
    subject: Subject | None
    toolbox: Toolbox
    sandbox: Sandbox | None
    session: str
    """An id that no other conversation has."""

    def leased(self) -> Sandbox:
        if self.sandbox is None:
            raise HarnessError(f"The {self.role}'s runner starts a program, and it has no sandbox.")
        return self.sandbox

    def model(self) -> ModelChoice:
        if self.participant.model is None:
            raise HarnessError(
                f"The {self.role}'s runner is of kind `{self.participant.runner.kind}`, and it has no model."
            )
        return self.participant.model


@dataclass
class PlayerReply:
    text: str = ""
    asides: list[str] = field(default_factory=list)
    failure: GhostlabError | None = None
    """An AgentError if the player itself broke, whichever role it has."""
    exit_code: int | None = 0
    timed_out: bool = False
    stdout: str = ""
    stderr: str = ""
    session_id: str | None = None
    reported_calls: list[ToolCall] = field(default_factory=list)
    """Calls to servers, by the player's own account."""
    builtin_calls: list[ToolCall] = field(default_factory=list)

    @classmethod
    def of(cls, turn: CliTurn) -> Self:
        same = {name: getattr(turn, name) for name in cls.__dataclass_fields__ if name != "reported_calls"}
        return cls(**same, reported_calls=turn.tool_calls)


class Player(ABC):
    is_briefed = False
    """It got the subject's instructions apart from its prompts."""

    def __init__(self, context: PlayerContext) -> None:
        self.context = context

    @property
    def remembers(self) -> bool:
        """It keeps the conversation itself, so after the first turn it needs only the new message."""
        return True

    @property
    def usage(self) -> Usage:
        return Usage()

    @abstractmethod
    async def speak(self, prompt: str, turn: int) -> PlayerReply: ...


def out_of_time(context: PlayerContext) -> HarnessError:
    """A slow model looks just like a stuck agent, so neither takes the blame."""
    seconds = context.participant.runner.timeout_seconds
    return HarnessError(f"The {context.role} gave no reply in {seconds:g} s. Raise its runner's `timeout_seconds`.")

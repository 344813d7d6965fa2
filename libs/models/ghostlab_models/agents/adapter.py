"""What the adapters have in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.document import JsonObject
from ghostlab_models.agents.turn import CliTurn
from ghostlab_models.token_counts import json_objects
from ghostlab_sandbox import Sandbox

if TYPE_CHECKING:
    from ghostlab_models.proxy import ModelProxy

KEY_VARIABLE = "GHOSTLAB_MODEL_PASS"


@dataclass(frozen=True)
class AgentSetup:
    """All that an agent is given. Addresses and paths are those inside its sandbox."""

    servers: Mapping[str, str] = field(default_factory=dict)
    """The URL of each MCP server, by name."""
    instructions: str = ""
    skills: Mapping[str, str] = field(default_factory=dict)
    """The folder of each skill, by name."""
    cwd: str | None = None
    own_tools: bool = True
    """Whether the CLI keeps its shell, its editor and the like."""
    writes: bool = False
    """Whether it is expected to change files, where its settings do not say."""
    runs_commands: bool = False
    """Whether it may use its shell unasked, as a skill's scripts need, where its settings do not say."""


@dataclass(frozen=True)
class Launch:
    arguments: list[str]
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Adapter(ABC):
    """Turns a runtime and a setup into one CLI's files and command line, and reads its stream of events."""

    credentials: ClassVar[tuple[str, ...]]
    """The variables that hold a login of the CLI's own."""
    vendor_hosts: ClassVar[tuple[str, ...]]
    login_variable: ClassVar[str]
    login_folder: ClassVar[str]
    """Where a stored login is, from the user's home. `login_variable` leads the CLI there."""
    skills_folder: ClassVar[str]
    """From the scratch home."""
    reports_session_total: ClassVar[bool] = False

    runtime: AgentRuntime
    setup: AgentSetup
    home: str
    proxy: "ModelProxy | None"
    """None for a CLI with a login of its own."""
    custom_agent: str = ""

    @classmethod
    def has_own_login(cls, runtime: AgentRuntime) -> bool:
        return any(name in runtime.env for name in cls.credentials)

    @classmethod
    def hosts_for(cls, runtime: AgentRuntime) -> tuple[str, ...]:
        return cls.vendor_hosts

    def files(self) -> dict[str, str]:
        """By path from the scratch home."""
        return {}

    def opening(self, prompt: str) -> str:
        """The first prompt of a session."""
        return prompt

    async def reported_usage(self, turn: CliTurn, sandbox: Sandbox) -> Usage:
        """For a CLI with a login of its own, whose requests the lab does not see."""
        return turn.usage

    @classmethod
    def parse(cls, stdout: str, stderr: str, servers: Collection[str]) -> CliTurn:
        # Only a line feed ends a line: JSON strings may hold the other separators that `splitlines` knows.
        turn = cls.read(json_objects(stdout.split("\n")), servers)
        turn.stdout, turn.stderr = stdout, stderr
        return turn

    @abstractmethod
    def launch(self, session_id: str | None) -> Launch:
        """Resumes the session, or starts one. The prompt comes on stdin."""

    @staticmethod
    @abstractmethod
    def read(events: Iterable[JsonObject], servers: Collection[str]) -> CliTurn:
        """Events of unknown type or shape are ignored."""


def flag(name: str, value: object) -> list[str]:
    """Nothing for a setting that is off, the bare flag for `True`, and `--name=value` for each value."""
    if value is None or value is False or value == "":
        return []
    if value is True:
        return [name]
    return [f"{name}={item}" for item in (value if isinstance(value, list) else [value])]

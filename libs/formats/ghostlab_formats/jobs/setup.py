"""A spec's `setup` section, and setup.json, the record of running it."""

import platform
import shlex
from importlib.metadata import version
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ghostlab_formats.document import Document, JsonObject, is_none
from ghostlab_formats.text.commands import split_command


def _split_like_a_shell(command: Any) -> Any:
    return split_command(command) if isinstance(command, str) else command


Argv = Annotated[list[str], BeforeValidator(_split_like_a_shell, json_schema_input_type=str | list[str])]


class Command(Document):
    id: str | None = None
    command: Argv = Field(min_length=1)
    env: dict[str, str] = Field(default_factory=dict)
    cwd: str | None = None
    background: bool = False
    timeout_seconds: float = Field(default=60, gt=0)

    @property
    def label(self) -> str:
        return self.id or shlex.join(self.command)


class HealthProbe(Document):
    type: Literal["http", "tcp", "command"] = "http"
    url: str = ""
    host: str = "127.0.0.1"
    port: int | None = Field(default=None, gt=0, lt=65536)
    command: Argv = Field(default_factory=list)
    timeout_seconds: float = Field(default=30, gt=0)
    interval_seconds: float = Field(default=0.5, gt=0)

    @model_validator(mode="after")
    def _has_something_to_probe(self) -> Self:
        needed = {"http": "url", "tcp": "port", "command": "command"}[self.type]
        if not getattr(self, needed):
            raise ValueError(f"a probe of type {self.type} needs `{needed}`")
        return self

    @property
    def target(self) -> str:
        return {"http": self.url, "tcp": f"{self.host}:{self.port}", "command": shlex.join(self.command)}[self.type]


class ResetHook(Document):
    """Restores the target's state. A `tool` hook is called by discovery, a `command` hook runs on the client."""

    type: Literal["command", "tool"] = "command"
    command: Argv = Field(default_factory=list)
    name: str = ""
    arguments: JsonObject = Field(default_factory=dict)
    optional: bool = False
    timeout_seconds: float = Field(default=60, gt=0)

    @model_validator(mode="after")
    def _has_something_to_run(self) -> Self:
        needed = "name" if self.type == "tool" else "command"
        if not getattr(self, needed):
            raise ValueError(f"a reset hook of type {self.type} needs `{needed}`")
        return self

    @property
    def target(self) -> str:
        return self.name if self.type == "tool" else shlex.join(self.command)


class Fixture(Document):
    tool: str
    arguments: JsonObject = Field(default_factory=dict)


class Setup(Document):
    commands: list[Command] = Field(default_factory=list)
    health: list[HealthProbe] = Field(default_factory=list)
    reset: list[ResetHook] = Field(default_factory=list)
    teardown: list[Command] = Field(default_factory=list)
    fixtures: list[Fixture] = Field(default_factory=list)

    @property
    def uses_the_client(self) -> bool:
        """Whether the client's machine has a part to play, so that the client must stay for the whole run."""
        return bool(self.commands or self.teardown or any(hook.type == "command" for hook in self.reset))


def reset_action(index: int) -> str:
    """The name under which `work.ask_client` runs `setup.reset[index]`. A failed hook raises a GhostlabError."""
    return f"reset-{index}"


class CommandRecord(Document):
    id: str
    background: bool | None = Field(default=None, exclude_if=is_none)
    ok: bool
    pid: int | None = Field(default=None, exclude_if=is_none)
    exit_code: int | None = Field(default=None, exclude_if=is_none)
    error: str | None = Field(default=None, exclude_if=is_none)


class HealthRecord(Document):
    type: str
    target: str
    ok: bool
    elapsed_seconds: float
    error: str | None = Field(default=None, exclude_if=is_none)


class ResetRecord(Document):
    type: str
    target: str
    ok: bool
    optional: bool
    error: str | None = Field(default=None, exclude_if=is_none)


class Fingerprint(Document):
    ghostlab_version: str
    python: str
    platform: str
    server: JsonObject | None = Field(default=None, exclude_if=is_none)

    @classmethod
    def of_this_machine(cls, server: JsonObject | None = None) -> Self:
        return cls(
            ghostlab_version=version("ghostlab-platform"),
            python=platform.python_version(),
            platform=f"{platform.system()}-{platform.release()}-{platform.machine()}",
            server={key: server.get(key) for key in ("name", "version")} if server else None,
        )


class SetupRecord(Document):
    """setup.json."""

    declared: bool
    commands: list[CommandRecord] = Field(default_factory=list)
    health: list[HealthRecord] = Field(default_factory=list)
    reset: list[ResetRecord] = Field(default_factory=list)
    teardown: list[CommandRecord] = Field(default_factory=list)
    fingerprint: Fingerprint = Field(default_factory=Fingerprint.of_this_machine)

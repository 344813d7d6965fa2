"""A runner: how to get the next message from the agent under test, or from the emulated user."""

import re
from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ghostlab_formats.agents.clis import Parser
from ghostlab_formats.agents.endpoint import ModelEndpoint
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.conversations.form_answer import FormAnswer
from ghostlab_formats.conversations.scenario import Text
from ghostlab_formats.document import Document, JsonObject, canonical, is_none
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.target import Connection

DONE = "REHEARSAL_DONE"
PROMPT_PLACEHOLDER = "{prompt}"

RunnerKind = Literal["mock", "script", "builtin", "process", "codex-session", "copilot-session", "runtime", "http"]
COMMAND_KINDS = ("process", "codex-session", "copilot-session")
SKILL_LOADING_KINDS = ("builtin", "runtime")
"""They are shown descriptions, and load a skill when they choose. The others are sent its whole text."""

_KEY_OF_KIND = {"http": "url", "script": "turns", "builtin": "model", "runtime": "runtime"} | dict.fromkeys(
    COMMAND_KINDS, "command"
)


class ScriptedCall(Document):
    tool: Text
    arguments: JsonObject = Field(default_factory=dict)
    server: str = Field(default="", exclude_if=is_empty, description="Needed when several servers have the tool.")
    attempts: int = Field(default=1, ge=1, le=10, description="How often to try while the call fails.")


class ScriptedTurn(Document):
    """In `reply` and in arguments, `{result}` is the text of the last tool result and `{goal}` the scenario's goal."""

    calls: list[ScriptedCall] = Field(default_factory=list)
    reply: str = "{result}"


class Runner(Document):
    kind: RunnerKind = "mock"
    command: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    timeout_seconds: float = Field(default=180, gt=0, allow_inf_nan=False, description="For each turn.")
    prompt_mode: Literal["stdin", "append-arg", "replace-placeholder"] = "stdin"
    parser: Parser = "text"
    sandbox: SandboxConfig | None = Field(default=None, exclude_if=is_none)
    model: str = Field(
        default="",
        exclude_if=is_empty,
        description="`openai:NAME` or `anthropic:NAME`. A command reaches it through the lab's proxy.",
    )
    endpoint: ModelEndpoint | None = Field(default=None, exclude_if=is_none)
    runtime: AgentRuntime | None = Field(default=None, exclude_if=is_none, description="Kind `runtime`: an agent CLI.")
    url: str = Field(default="", exclude_if=is_empty, description="Kind `http`: where each message is posted.")
    api: Literal["openai-chat", "plain"] = Field(default="plain", exclude_if=lambda api: api == "plain")
    headers: dict[str, str] = Field(default_factory=dict, exclude_if=is_empty)
    body: JsonObject = Field(
        default_factory=dict, exclude_if=is_empty, description="With `{message}`, `{messages}` or `{session}` in it."
    )
    reply: str = Field(default="", exclude_if=is_empty, description="A JSON pointer. Without it: the whole body.")
    session: str = Field(default="", exclude_if=is_empty, description="A JSON pointer to an id that the agent gives.")
    turns: list[ScriptedTurn] = Field(default_factory=list, exclude_if=is_empty, description="Kind `script`.")
    scenarios: dict[str, list[ScriptedTurn]] = Field(
        default_factory=dict, exclude_if=is_empty, description="Kind `script`: other turns, by scenario id."
    )
    answers: dict[str, FormAnswer] = Field(
        default_factory=dict,
        exclude_if=is_empty,
        description="Kind `script`, as the user: by tool, the answer to what the server asks during its calls.",
    )

    @model_validator(mode="before")
    @classmethod
    def _never_a_mock_by_accident(cls, data: Any) -> Any:
        if isinstance(data, dict) and "kind" not in data:
            for kind, key in _KEY_OF_KIND.items():
                if data.get(key):
                    raise ValueError(f'the runner has `{key}` but no `kind`; add "kind": "{kind}"')
            if strange := [key for key in data if key not in cls.model_fields and not str(key).startswith(("$", "_"))]:
                raise ValueError(f"the runner has `{strange[0]}` and no `kind`; an agent file goes to --agent")
        return data

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> Self:
        if self.kind in COMMAND_KINDS and not self.command:
            raise ValueError(f'a runner of kind `{self.kind}` needs `command`, a list such as ["python3", "agent.py"]')
        if self.kind == "runtime" and self.runtime is None:
            raise ValueError('a runner of kind `runtime` needs `runtime`, such as {"backend": "codex"}')
        if self.kind == "codex-session" and "exec" not in self.command:
            raise ValueError("the `command` of a `codex-session` needs the word `exec`")
        if self.kind == "copilot-session" and not {"-p", "--prompt"} & set(self.command):
            raise ValueError("the `command` of a `copilot-session` needs `-p` or `--prompt`")
        has_placeholder = any(PROMPT_PLACEHOLDER in part for part in self.command)
        if self.command and self.prompt_mode == "replace-placeholder" and not has_placeholder:
            raise ValueError("`prompt_mode` is `replace-placeholder`, but `command` has no `{prompt}`")
        return self

    @model_validator(mode="after")
    def _can_be_posted_to(self) -> Self:
        if self.kind != "http":
            if keys := [key for key in ("url", "headers", "body", "reply", "session") if getattr(self, key)]:
                raise ValueError(f"`{keys[0]}` is for a runner of kind `http`")
            return self
        if not self.url:
            raise ValueError("a runner of kind `http` needs `url`")
        if self.api == "plain" and not re.search(r"\{messages?\}", canonical(self.body)):
            raise ValueError('it needs "api": "openai-chat", or a `body` such as {"text": "{message}"}')
        if self.api != "plain" and self.reply:
            raise ValueError("`openai-chat` has its own place for the reply. Remove `reply`")
        for key, pointer in {"reply": self.reply, "session": self.session}.items():
            if pointer and not pointer.startswith("/"):
                raise ValueError(f"`{key}` must be a JSON pointer, such as /{pointer.replace('.', '/')}")
        Connection(headers=self.headers)
        return self

    @property
    def is_scripted(self) -> bool:
        return self.kind in ("mock", "script")

    @property
    def starts_processes(self) -> bool:
        return self.kind in COMMAND_KINDS or self.kind == "runtime"

    @property
    def as_connection(self) -> Connection:
        """Its words and variables, in which a credential may be written out just as in a server's."""
        runtime = self.runtime
        words, env = (runtime.extra_args, runtime.env) if runtime else ([], {})
        return Connection(command=[*self.command, *words], env=self.env | env, url=self.url, headers=self.headers)

    def with_arguments(self, change: Callable[[list[str]], list[str]]) -> Self:
        runner = self.model_copy(deep=True)
        if runner.command:
            runner.command = change(runner.command)
        if runner.runtime and runner.runtime.extra_args:
            runner.runtime.extra_args = change(runner.runtime.extra_args)
        return runner

    def with_address(self, change: Callable[[Connection], Connection]) -> Self:
        address = change(Connection(url=self.url, headers=self.headers))
        return self.model_copy(update={"url": address.url, "headers": address.headers}) if self.url else self

    def in_scenario(self, scenario_id: str) -> Self:
        """With the turns of this scenario, and those of no other."""
        return self.model_copy(update={"turns": self.scenarios.get(scenario_id, self.turns), "scenarios": {}})

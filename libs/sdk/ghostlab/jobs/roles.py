"""Who plays the agent and the user in a new job: from the choices of `ghostlab create` to a runner."""

import os
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

from ghostlab._internal.inputs.agents import read_runner
from ghostlab._internal.inputs.runtimes import program_of
from ghostlab.jobs.typed_target import variable
from ghostlab_formats.agents.clis import AGENT_CLIS, Api
from ghostlab_formats.agents.models import ModelBackend, refuse_misspelt_backend
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.validation import parse_document

APIS: tuple[str, ...] = get_args(Api)
CLIS = tuple(AGENT_CLIS)

CLI_FLAGS = {
    "model": ("--model", "-m"),
    "agent": ("--agent",),
    "reasoning_effort": ("--reasoning-effort", "--effort"),
    "context": ("--context",),
    "approval_mode": ("--ask-for-approval", "-a"),
    "codex_sandbox": ("--sandbox", "-s"),
}
"""How the agent CLIs spell a setting on their command lines."""

_BACKENDS_THAT_TAKE = {"extra_args": ("copilot",), "env": CLIS, "kind": CLIS} | {
    setting: tuple(name for name, cli in AGENT_CLIS.items() if setting in cli.options.model_fields)
    for setting in ("agent", "reasoning_effort", "context", "copilot_bin", "approval_mode", "codex_sandbox")
}
_FLAGS = {
    "file": "--{role}-runner",
    "extra_args": "--{role}-copilot-arg",
    "env": "--{role}-runner-env",
    "kind": "--runner-kind",
    "approval_mode": "--approval-mode",
    "codex_sandbox": "--codex-sandbox",
    "timeout_seconds": "--runner-timeout",
}


@dataclass
class RoleChoice:
    """What is None or empty was not chosen."""

    role: Literal["aut", "user"]
    file: Path | None = None
    backend: str | None = None
    model: str | None = None
    agent: str | None = None
    reasoning_effort: str | None = None
    context: str | None = None
    copilot_bin: str | None = None
    extra_args: list[str] = field(default_factory=list)
    env: list[str] = field(default_factory=list)
    kind: str | None = None
    timeout_seconds: float | None = None
    approval_mode: str | None = None
    codex_sandbox: str | None = None

    def __post_init__(self) -> None:
        self.choose_model(self.model)

    def choose_model(self, model: str | None) -> None:
        """A prefix, as in `openai:NAME`, chooses the backend too."""
        refuse_misspelt_backend(model or "")
        prefix, colon, name = (model or "").partition(":")
        if colon and prefix in get_args(ModelBackend):
            if self.backend not in (None, prefix):
                raise UsageError(
                    f"{self.flag('backend')} is {self.backend}, but {self.flag('model')} is {model}. Drop one."
                )
            self.backend, model = prefix, name
        self.model = model

    @property
    def chosen(self) -> JsonObject:
        return {key: value for key, value in vars(self).items() if value and key != "role"}

    @property
    def model_reference(self) -> str:
        """The model as `generation.model` and `test.judge_model` name one."""
        return f"{self.backend}:{self.model}" if self.backend in APIS else self.model or ""

    def takes(self, setting: str) -> bool:
        return setting not in _BACKENDS_THAT_TAKE or self.backend in _BACKENDS_THAT_TAKE[setting]

    def flag(self, setting: str) -> str:
        if self.role == "aut" and setting in ("model", "copilot_bin"):
            return f"--{setting.replace('_', '-')}"
        return _FLAGS.get(setting, f"--{{role}}-{setting.replace('_', '-')}").format(role=self.role)

    def runner(self, programs: JsonObject) -> Runner:
        """`programs` holds `codex_bin` and `copilot_bin`, where all roles are to use the same."""
        if self.file:
            # The backend goes last, since a model's prefix may be all that chose it.
            others = sorted(self.chosen.keys() - {"file"}, key=lambda key: (key == "backend", key))
            self._refuse(others, f"a runner file ({self.flag('file')})")
            return read_runner(self.file)
        self._refuse([key for key in self.chosen if not self.takes(key)], f"the backend {self.backend}")
        if self.kind and self.kind not in ("process", f"{self.backend}-session"):
            raise UsageError(f"--runner-kind {self.kind} does not fit the backend {self.backend}. Leave it out.")
        timeout = {"timeout_seconds": self.timeout_seconds or 600}
        if self.backend in APIS:
            self._require_model()
            return Runner.model_validate({"kind": "builtin", "model": self.model_reference} | timeout)
        own_program = {key: path for key, path in programs.items() if path and key == f"{self.backend}_bin"}
        runtime = own_program | self.chosen | timeout | ({"env": self._variables()} if self.env else {})
        if self.backend == "opencode" and self.agent:
            runtime["default_agent"] = runtime.pop("agent")
        if self.backend == "codex":
            runtime.setdefault("codex_sandbox", "read-only")
        return parse_document({"kind": "runtime", "runtime": runtime}, Runner, f"The --{self.role}-* flags")

    def laid_over(self, own: Runner) -> Runner:
        """A hand-written command with these choices. It stays the program that is tested."""
        runner, cli = own.model_copy(deep=True), replace(self, backend=Path(own.command[0]).name)
        settings = {key: value for key, value in self.chosen.items() if key != "backend"}
        runner.timeout_seconds = settings.pop("timeout_seconds", own.timeout_seconds)
        runner.env |= self._variables() if settings.pop("env", None) else {}
        if self.backend in APIS:
            self._require_model()
            runner.model = self.model_reference
            if cli.backend not in CLIS:
                del settings["model"]
        spelt = [key for key in settings if cli.backend in CLIS and key in CLI_FLAGS and cli.takes(key)]
        # Codex has no flag for it.
        spelt = [key for key in spelt if (cli.backend, key) != ("codex", "reasoning_effort")]
        self._refuse([key for key in settings if key not in spelt], f"the agent's own command, {cli.backend}")
        for key in spelt:
            _set_flag(runner.command, CLI_FLAGS[key], settings[key])
        return runner

    def _require_model(self) -> None:
        if not self.model:
            flag = self.flag("model")
            raise UsageError(f"The backend {self.backend} needs a model. Give {flag} {self.backend}:NAME.")

    def _variables(self) -> dict[str, str]:
        return dict(map(variable, self.env))

    def _refuse(self, settings: list[str], reason: str) -> None:
        if settings:
            raise UsageError(f"{self.flag(settings[0])} does not apply to {reason}. Leave it out.")


def is_available(backend: str) -> bool:
    if backend in APIS:
        return any(os.environ.get(f"{backend.upper()}_{name}") for name in ("API_KEY", "BASE_URL"))
    return shutil.which(program_of(backend)) is not None


def _set_flag(command: list[str], spellings: tuple[str, ...], value: str) -> None:
    for index, word in enumerate(command):
        flag, equals, _ = word.partition("=")
        if flag in spellings:
            command[index : index + (1 if equals else 2)] = [flag, value]
            return
    start = 2 if command[1:2] == ["run"] else 1
    command[start:start] = [spellings[0], value]

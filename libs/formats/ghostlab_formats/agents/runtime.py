"""The `runtime` of an agent: which agent CLI plays it, and that CLI's settings."""

from collections.abc import Collection
from typing import Any, Self

from pydantic import Field, model_validator

from ghostlab_formats.agents.clis import AGENT_CLIS, AgentCli, Api, CliBackend
from ghostlab_formats.document import Document

COMMON_KEYS = {
    *("backend", "model", "kind", "timeout_seconds", "instructions", "skills"),
    *("working_directory", "env", "extra_args"),
}
# When an agent is given another backend.
_LEFT_BY_GHOSTLAB = ("approval_mode", "codex_sandbox", "codex_bin", "copilot_bin")


class SkillPaths(Document):
    paths: list[str] = Field(default_factory=list)


class AgentRuntime(Document, extra="allow"):
    """The keys that every backend shares. Those of one backend are in `options`."""

    backend: CliBackend = "codex"
    model: str = ""
    kind: str = Field(default="", description="`process` starts a new session every turn; anything else resumes one.")
    timeout_seconds: float = Field(default=600, gt=0)
    instructions: list[str] = Field(
        default_factory=list, description="Files whose text is added to the agent's instructions."
    )
    skills: SkillPaths = Field(default_factory=SkillPaths)
    working_directory: str = ""
    env: dict[str, str] = Field(default_factory=dict)
    extra_args: list[str] = Field(default_factory=list)

    @property
    def cli(self) -> AgentCli:
        return AGENT_CLIS[self.backend]

    @property
    def api(self) -> Api:
        """The provider that the lab's model proxy stands in for."""
        return self.cli.api or ("anthropic" if self.model.startswith(("anthropic/", "claude")) else "openai")

    @property
    def options(self) -> dict[str, Any]:
        return {key: value for key, value in (self.model_extra or {}).items() if value is not None}

    @property
    def program(self) -> str:
        return str(self.options.get(f"{self.backend}_bin") or self.backend)

    @property
    def providers_model(self) -> str:
        """The model as its provider names it."""
        return self.model.split("/", 1)[-1] if self.cli.prefixes_models else self.model

    @property
    def keeps_session(self) -> bool:
        return self.kind != "process"

    def extra_keys(self) -> Collection[str]:
        return dict.fromkeys(
            [*self.cli.options.model_fields, *([] if self.cli.refuses_other_keys else _LEFT_BY_GHOSTLAB)]
        )

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.cli.refuses_other_keys and (unknown := sorted(set(self.options).difference(self.extra_keys()))):
            known = ", ".join(sorted({*self.extra_keys(), *COMMON_KEYS}))
            raise ValueError(f"{self.cli.label} has no setting {', '.join(unknown)}; use one of {known}")
        self.cli.options.model_validate(self.options)
        for argument in self.extra_args:
            if (flag := argument.partition("=")[0]) in self.cli.reserved_flags:
                raise ValueError(f"extra_args may not hold {flag}, which the lab sets itself; remove it")
        return self

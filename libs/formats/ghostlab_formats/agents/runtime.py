"""The `runtime` of an agent: which agent CLI plays it, and that CLI's settings."""

from collections.abc import Collection
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ghostlab_formats.document import Document, JsonObject

CliBackend = Literal["codex", "copilot", "opencode", "claude"]
ReasoningEffort = Literal["", "none", "minimal", "low", "medium", "high", "xhigh", "max"]

COMMON_KEYS = {
    *("backend", "model", "kind", "timeout_seconds", "instructions", "skills"),
    *("working_directory", "env", "extra_args"),
}
OPENCODE_CONFIG_KEYS = {
    *("agent", "agents", "command", "compaction", "default_agent", "disabled_providers", "enabled_providers"),
    *("experimental", "formatter", "lsp", "mcp", "permission", "plugin", "provider", "share", "small_model"),
    *("snapshot", "tools", "watcher"),
}
# When an agent is given another backend.
_LEFT_BY_GHOSTLAB = ("approval_mode", "codex_sandbox", "codex_bin", "copilot_bin")
# The lab delivers turns and reads replies through these flags.
RESERVED_FLAGS: dict[str, set[str]] = {
    "codex": {"--json"},
    "copilot": {"-p", "--prompt", "--session-id", "--output-format", "--stream"},
    "opencode": {"--format", "--session", "-s"},
    "claude": {"--output-format", "--input-format", "--session-id", "--resume"},
}


class CodexOptions(Document):
    codex_bin: str = ""
    approval_mode: Literal["never", "on-request", "untrusted"] = "never"
    codex_sandbox: Literal["read-only", "workspace-write", "danger-full-access"] | None = None
    reasoning_effort: ReasoningEffort = ""


class ClaudeOptions(Document):
    claude_bin: str = ""
    permission_mode: str = ""
    max_turns: int | None = Field(default=None, ge=1)
    allow_tools: list[str] = Field(default_factory=list)
    deny_tools: list[str] = Field(default_factory=list)


class CopilotOptions(Document):
    copilot_bin: str = ""
    agent: str = ""
    reasoning_effort: ReasoningEffort = ""
    context: Literal["", "default", "long_context"] = ""
    mode: str = ""
    allow_all: bool = False
    allow_all_tools: bool = True
    allow_all_paths: bool = False
    allow_all_urls: bool = False
    allow_tools: list[str] = Field(default_factory=list)
    deny_tools: list[str] = Field(default_factory=list)
    available_tools: list[str] = Field(default_factory=list)
    excluded_tools: list[str] = Field(default_factory=list)
    allow_urls: list[str] = Field(default_factory=list)
    deny_urls: list[str] = Field(default_factory=list)
    add_dirs: list[str] = Field(default_factory=list)
    disallow_temp_dir: bool = False
    disable_builtin_mcps: bool = True
    disable_mcp_servers: list[str] = Field(default_factory=list)
    additional_mcp_configs: list[str | JsonObject] = Field(default_factory=list)
    allow_all_mcp_server_instructions: bool = True
    add_github_mcp_tools: list[str] = Field(default_factory=list)
    add_github_mcp_toolsets: list[str] = Field(default_factory=list)
    enable_all_github_mcp_tools: bool = False
    plugin_dirs: list[str] = Field(default_factory=list)
    no_custom_instructions: bool = False
    no_ask_user: bool = True
    enable_memory: bool = False
    enable_reasoning_summaries: bool = False
    max_ai_credits: float | None = None
    max_autopilot_continues: int | None = None
    secret_env_vars: list[str] = Field(default_factory=list)
    bash_env: bool | Literal["", "on", "off"] = ""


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
    def options(self) -> dict[str, Any]:
        return {key: value for key, value in (self.model_extra or {}).items() if value is not None}

    @property
    def program(self) -> str:
        return str(self.options.get(f"{self.backend}_bin") or self.backend)

    @property
    def providers_model(self) -> str:
        """The model as its provider names it. OpenCode puts the provider in front."""
        return self.model.split("/", 1)[-1] if self.backend == "opencode" else self.model

    @property
    def keeps_session(self) -> bool:
        return self.kind != "process"

    def extra_keys(self) -> Collection[str]:
        if self.backend == "opencode":
            return {*OPENCODE_CONFIG_KEYS, "opencode_bin"}
        return dict.fromkeys([*_OPTIONS[self.backend].model_fields, *_LEFT_BY_GHOSTLAB])

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.backend == "opencode":
            if unknown := sorted(set(self.options).difference(self.extra_keys())):
                known = ", ".join(sorted(OPENCODE_CONFIG_KEYS | COMMON_KEYS))
                raise ValueError(f"OpenCode has no setting {', '.join(unknown)}; use one of {known}")
        else:
            _OPTIONS[self.backend].model_validate(self.options)
        for argument in self.extra_args:
            if (flag := argument.partition("=")[0]) in RESERVED_FLAGS[self.backend]:
                raise ValueError(f"extra_args may not hold {flag}, which the lab sets itself; remove it")
        return self


_OPTIONS: dict[str, type[Document]] = {"codex": CodexOptions, "claude": ClaudeOptions, "copilot": CopilotOptions}

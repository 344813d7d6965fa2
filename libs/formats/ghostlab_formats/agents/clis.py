"""The registry of agent CLIs, and the settings of each. The schemas, the flags, `doctor` and the wizard all read it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, create_model

from ghostlab_formats.document import Document, JsonObject

Api = Literal["openai", "anthropic"]
ReasoningEffort = Literal["", "none", "minimal", "low", "medium", "high", "xhigh", "max"]


@dataclass(frozen=True, kw_only=True)
class AgentCli:
    """Its name in the registry is also that of its program, which NAME_bin or GHOSTLAB_NAME_BIN may replace."""

    label: str
    adapter: str
    """As `module:Class`, in `ghostlab_models.agents`."""
    npm_package: str
    options: type[Document]
    """The keys that it takes in an agent's `runtime`, beside those that all take."""
    reserved_flags: tuple[str, ...]
    """The lab delivers turns and reads replies through these."""
    api: Api | None = None
    """None if the model's name decides."""
    prefixes_models: bool = False
    """Whether it names a model as PROVIDER/NAME."""
    refuses_other_keys: bool = False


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


# They go into OpenCode's own configuration as they are.
_OPENCODE_KEYS: dict[str, Any] = dict.fromkeys(
    [
        *("agent", "agents", "command", "compaction", "default_agent", "disabled_providers", "enabled_providers"),
        *("experimental", "formatter", "lsp", "mcp", "permission", "plugin", "provider", "share", "small_model"),
        *("snapshot", "tools", "watcher"),
    ],
    (Any, None),
)

AGENT_CLIS = {
    "codex": AgentCli(
        label="Codex",
        adapter="codex:Codex",
        npm_package="@openai/codex",
        options=CodexOptions,
        reserved_flags=("--json",),
        api="openai",
    ),
    "copilot": AgentCli(
        label="GitHub Copilot CLI",
        adapter="copilot:Copilot",
        npm_package="@github/copilot",
        options=CopilotOptions,
        reserved_flags=("-p", "--prompt", "--session-id", "--output-format", "--stream"),
    ),
    "opencode": AgentCli(
        label="OpenCode",
        adapter="opencode:OpenCode",
        npm_package="opencode-ai",
        options=create_model("OpenCodeOptions", __base__=Document, opencode_bin=(str, ""), **_OPENCODE_KEYS),
        reserved_flags=("--format", "--session", "-s"),
        prefixes_models=True,
        refuses_other_keys=True,
    ),
    "claude": AgentCli(
        label="Claude Code",
        adapter="claude:Claude",
        npm_package="@anthropic-ai/claude-code",
        options=ClaudeOptions,
        reserved_flags=("--output-format", "--input-format", "--session-id", "--resume"),
        api="anthropic",
    ),
}

if TYPE_CHECKING:
    CliBackend = str
    Parser = str
else:
    CliBackend = Literal[*AGENT_CLIS]
    Parser = Literal["text", *(f"{name}-json" for name in AGENT_CLIS), "opencode-text"]

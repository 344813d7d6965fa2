"""Anthropic's Claude Code."""

import uuid
from collections.abc import Collection, Iterable
from typing import Any

from ghostlab_formats.agents.clis import ClaudeOptions
from ghostlab_formats.conversations.conversation import ToolCall
from ghostlab_formats.document import JsonObject, json_text
from ghostlab_models.agents.adapter import Adapter, Launch, flag
from ghostlab_models.agents.turn import CliTurn, finish_call, words_of
from ghostlab_models.token_counts import usage_of


class Claude(Adapter):
    credentials = ("CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    vendor_hosts = ("api.anthropic.com",)
    login_variable, login_folder = "CLAUDE_CONFIG_DIR", ".claude"
    skills_folder = "kit/.claude/skills"

    def files(self) -> dict[str, str]:
        servers = {name: {"type": "http", "url": url} for name, url in self.setup.servers.items()}
        return {"mcp.json": json_text({"mcpServers": servers}), "instructions.md": self.setup.instructions}

    def launch(self, session_id: str | None) -> Launch:
        options, setup = ClaudeOptions.model_validate(self.runtime.options), self.setup
        allowed = [*(f"mcp__{name}" for name in setup.servers), *options.allow_tools]
        allowed += ["Bash"] if setup.runs_commands and not (options.allow_tools or options.permission_mode) else []
        arguments = [
            *("--print", "--output-format=stream-json", "--verbose"),
            *("--strict-mcp-config", f"--mcp-config={self.home}/mcp.json"),
            f"--resume={session_id}" if session_id else f"--session-id={uuid.uuid4()}",
            *flag("--model", self.runtime.model),
            *flag("--append-system-prompt-file", setup.instructions and f"{self.home}/instructions.md"),
            *flag("--permission-mode", options.permission_mode or ("acceptEdits" if setup.writes else "")),
            *flag("--max-turns", options.max_turns),
            *flag("--allowedTools", allowed),
            *flag("--disallowedTools", options.deny_tools),
            *([f"--add-dir={self.home}/kit", "--allowedTools=Skill"] if setup.skills else []),
            *([] if setup.own_tools else ["--tools="]),
        ]
        patience = str(round(self.runtime.timeout_seconds * 1000))
        env = {
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "ENABLE_TOOL_SEARCH": "false",
            "MCP_TIMEOUT": patience,
            "MCP_TOOL_TIMEOUT": patience,
            "CLAUDE_CODE_MAX_RETRIES": "0" if self.proxy else "3",
        }
        return Launch([*arguments, *self.runtime.extra_args], env | (self.proxy.env if self.proxy else {}))

    @staticmethod
    def read(events: Iterable[JsonObject], servers: Collection[str]) -> CliTurn:
        turn = CliTurn()
        calls: dict[str, ToolCall] = {}
        for event in events:
            match event:
                case {"type": "system", "subtype": "init", "mcp_servers": list(listed)}:
                    turn.unattached = [name for server in listed if (name := _unattached(server))]
                case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
                    speaks = event["type"] == "assistant" and not event.get("parent_tool_use_id")
                    for block in blocks:
                        _read_block(turn, calls, block, servers, speaks=speaks)
                case {"type": "result"}:
                    _read_result(turn, event)
            if isinstance(session_id := event.get("session_id"), str):
                turn.session_id = session_id
        return turn


def _unattached(server: Any) -> str:
    match server:
        case {"name": str(name), "status": "failed" | "needs-auth"}:
            return name
    return ""


def _read_block(
    turn: CliTurn, calls: dict[str, ToolCall], block: Any, servers: Collection[str], *, speaks: bool
) -> None:
    match block:
        case {"type": "text", "text": str(text)} if speaks:
            turn.say(text)
        case {"type": "tool_use", "id": str(identity), "name": str(name)}:
            calls[identity] = turn.start_call(*_split(name, servers), block.get("input"))
        case {"type": "tool_result", "tool_use_id": str(identity)} if identity in calls:
            failed = bool(block.get("is_error"))
            finish_call(calls[identity], failed=failed, **{"error" if failed else "result": block.get("content")})


def _read_result(turn: CliTurn, event: JsonObject) -> None:
    # A provider's refusal has the subtype `success` too.
    if event.get("is_error") or event.get("subtype", "success") != "success":
        status = event.get("api_error_status")
        words = words_of(event.get("result") or event.get("errors") or event.get("subtype")) or "the turn failed"
        turn.text, turn.error = "", f"HTTP {status}: {words}" if status else words
    elif isinstance(event.get("result"), str):
        turn.say(event["result"])
    if isinstance(event.get("usage"), dict):
        turn.usage = usage_of(event["usage"])


def _split(name: str, servers: Collection[str]) -> tuple[str, str]:
    if not name.startswith("mcp__"):
        return "", name
    rest = name.removeprefix("mcp__")
    server = max((known for known in servers if rest.startswith(f"{known}__")), key=len, default=rest.split("__")[0])
    return server, rest.removeprefix(f"{server}__")

"""OpenAI's Codex CLI."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any

from ghostlab_formats.agents.clis import CodexOptions
from ghostlab_formats.conversations.conversation import ToolCall
from ghostlab_formats.document import JsonObject, well_formed
from ghostlab_models.agents.adapter import KEY_VARIABLE, Adapter, Launch, flag
from ghostlab_models.agents.turn import CliTurn, finish_call, words_of
from ghostlab_models.token_counts import usage_of

_UNATTACHED = re.compile(r"required MCP servers failed to initialize: ([\w-]+)")
_OWN_TOOLS = {"command_execution": "command", "file_change": "changes", "web_search": "query"}


class Codex(Adapter):
    credentials = ("CODEX_API_KEY", "OPENAI_API_KEY")
    vendor_hosts = ("api.openai.com", "auth.openai.com", "chatgpt.com")
    login_variable, login_folder = "CODEX_HOME", ".codex"
    skills_folder = ".agents/skills"
    reports_session_total = True

    def launch(self, session_id: str | None) -> Launch:
        # Settings go on the command line, since CODEX_HOME may be the user's own.
        settings = [word for key, value in self._settings().items() for word in ("-c", f"{key}={_toml(value)}")]
        arguments = ["exec", "--json", "--skip-git-repo-check", "--ignore-user-config", *settings]
        arguments += [*flag("--model", self.runtime.model), *self.runtime.extra_args]
        key = {"CODEX_API_KEY": self.runtime.env["OPENAI_API_KEY"]} if "OPENAI_API_KEY" in self.runtime.env else {}
        return Launch([*arguments, *(["resume", session_id] if session_id else []), "-"], key)

    def _settings(self) -> JsonObject:
        options, setup = CodexOptions.model_validate(self.runtime.options), self.setup
        settings: JsonObject = {
            "approval_policy": options.approval_mode,
            "sandbox_mode": options.codex_sandbox or ("workspace-write" if setup.writes else "read-only"),
            "model_reasoning_effort": options.reasoning_effort,
            "developer_instructions": setup.instructions,
            "web_search": "disabled",
            "analytics.enabled": False,
            "features.apps": False,
            "features.plugins": False,
            "features.omit_skill_descriptions": False,
            "features.unbounded_connection_retries": False,
        }
        if not setup.own_tools:
            off = ("features.shell_tool", "features.view_image", "features.goals", "agents.enabled")
            settings |= dict.fromkeys(off, False)
        for name, url in setup.servers.items():
            settings[f"mcp_servers.{name}"] = {
                "url": url,
                # Otherwise a slow server is left out with no warning, and only read-only tools may run.
                "required": True,
                "default_tools_approval_mode": "approve",
                "startup_timeout_sec": self.runtime.timeout_seconds,
                "tool_timeout_sec": self.runtime.timeout_seconds,
            }
        if self.proxy:
            settings["model_provider"] = "lab"
            settings["model_providers.lab"] = {
                "name": "lab",
                "base_url": f"{self.proxy.url}/v1",
                "env_key": KEY_VARIABLE,
                "wire_api": "responses",
                "request_max_retries": 0,
                "stream_max_retries": 0,
                "stream_idle_timeout_ms": round(self.runtime.timeout_seconds * 1000),
            }
        return {key: value for key, value in settings.items() if value != ""}

    @classmethod
    def parse(cls, stdout: str, stderr: str, servers: Collection[str]) -> CliTurn:
        turn = super().parse(stdout, stderr, servers)
        turn.unattached = sorted(set(_UNATTACHED.findall(stderr)))
        return turn

    @staticmethod
    def read(events: Iterable[JsonObject], servers: Collection[str]) -> CliTurn:
        turn = CliTurn()
        messages, calls = [], dict[str, ToolCall]()
        for event in events:
            match event:
                case {"type": "thread.started", "thread_id": str(thread)}:
                    turn.session_id = thread
                case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                    messages.append(text)
                case {"type": "item.started" | "item.completed", "item": {"type": str(kind)} as item}:
                    if kind == "mcp_tool_call" or kind in _OWN_TOOLS:
                        _note_call(turn, calls, item, is_over=event["type"] == "item.completed")
                case {"type": "turn.completed", "usage": dict(counts)}:
                    turn.usage = usage_of(counts)
                case {"type": "turn.failed"}:
                    turn.error = words_of(event.get("error")) or "the turn failed"
        turn.text = "\n".join(messages)
        return turn


def _note_call(turn: CliTurn, running: dict[str, ToolCall], item: JsonObject, *, is_over: bool) -> None:
    kind, identity = item["type"], str(item.get("id"))
    call = running.pop(identity, None)
    if call is None and kind in _OWN_TOOLS:
        call = turn.start_call("", kind, {_OWN_TOOLS[kind]: item.get(_OWN_TOOLS[kind])})
    elif call is None:
        call = turn.start_call(str(item.get("server") or "?"), item.get("tool"), item.get("arguments"))
    if not is_over:
        running[identity] = call
        return
    failed = item.get("status") in ("failed", "declined") or bool(item.get("error"))
    finish_call(call, failed=failed, result=item.get("result", item.get("aggregated_output")), error=item.get("error"))
    if isinstance(duration := item.get("duration_ms"), int | float):
        call.duration_ms = duration


def _toml(value: Any) -> str:
    """JSON's scalars are TOML's too, but for DEL and for escaped surrogates."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    value = well_formed(value) if isinstance(value, str) else value
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

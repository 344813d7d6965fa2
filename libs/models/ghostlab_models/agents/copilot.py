"""GitHub Copilot CLI."""

import json
import posixpath
import uuid
from collections.abc import Collection, Iterable
from typing import Any

from ghostlab_formats.agents.clis import CopilotOptions
from ghostlab_formats.agents.models import Usage
from ghostlab_formats.conversations.conversation import FailureCause, ToolCall
from ghostlab_formats.document import JsonObject, json_text
from ghostlab_formats.errors import UsageError
from ghostlab_models.agents.adapter import Adapter, Launch, flag
from ghostlab_models.agents.turn import CliTurn, finish_call, words_of
from ghostlab_models.token_counts import count, json_objects
from ghostlab_sandbox import Sandbox

# A list is given one item at a time, under a flag in the singular. Every other setting has a flag of its own name.
_SINGULAR = {
    *("allow_tools", "deny_tools", "allow_urls", "deny_urls", "add_dirs", "plugin_dirs", "disable_mcp_servers"),
    *("additional_mcp_configs", "add_github_mcp_tools", "add_github_mcp_toolsets"),
}
_NO_TOOL = "none-at-all"
_CAUSES: dict[str, FailureCause] = {
    "permission_denied": "permission_denied",
    "timeout": "client_timeout",
    "server_error": "tool_error",
}


class Copilot(Adapter):
    credentials = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_PROVIDER_BASE_URL")
    vendor_hosts = ("api.github.com", "*.githubcopilot.com")
    login_variable, login_folder = "COPILOT_HOME", ".copilot"
    skills_folder = "kit/.github/skills"
    reports_session_total = True

    def files(self) -> dict[str, str]:
        shared = {"type": "http", "tools": ["*"], "timeout": round(self.runtime.timeout_seconds * 1000)}
        servers = {name: shared | {"url": url} for name, url in self.setup.servers.items()}
        files = {"mcp.json": json_text({"mcpServers": servers})}
        if self.custom_agent:
            files[f"kit/.github/agents/{posixpath.basename(self.runtime.options['agent'])}.agent.md"] = (
                self.custom_agent
            )
        return files

    def opening(self, prompt: str) -> str:
        """Copilot has no flag for instructions, and `no_custom_instructions` would drop a file of them."""
        return f"{self.setup.instructions}\n\n{prompt}".lstrip()

    def launch(self, session_id: str | None) -> Launch:
        arguments = [
            *("--output-format=json", "--stream=off", "--no-auto-update", f"--session-id={session_id or uuid.uuid4()}"),
            f"--usage-output-file={self.home}/usage.json",
            *flag("--model", self.runtime.model),
            *flag("--additional-mcp-config", f"@{self.home}/mcp.json" if self.setup.servers else ""),
            *flag("--add-dir", f"{self.home}/kit" if self.setup.skills or self.custom_agent else ""),
            *self._option_flags(),
        ]
        return Launch([*arguments, *self.runtime.extra_args], self._provider())

    async def reported_usage(self, turn: CliTurn, sandbox: Sandbox) -> Usage:
        try:
            text = (await sandbox.read_file(f"{self.home}/usage.json")).decode(errors="replace")
        except OSError:
            return Usage()
        match next(json_objects([text]), None):
            case {"modelMetrics": dict(models)}:
                return sum(map(_usage, models.values()), Usage())
        return Usage()

    def _option_flags(self) -> list[str]:
        options = CopilotOptions.model_validate(self.runtime.options).model_dump(exclude={"copilot_bin"})
        options["additional_mcp_configs"] = [_as_config(config) for config in options["additional_mcp_configs"]]
        if "bash_env" in self.runtime.options and isinstance(options["bash_env"], bool):
            options["bash_env"] = "on" if options["bash_env"] else "off"
        if not self.setup.own_tools:
            options["available_tools"] = list(self.setup.servers) or [_NO_TOOL]
        names = {key: (key.removesuffix("s") if key in _SINGULAR else key).replace("_", "-") for key in options}
        return [word for key, value in options.items() for word in flag(f"--{names[key]}", value)]

    def _provider(self) -> dict[str, str]:
        if self.proxy is None:
            return {}
        if not self.runtime.model:
            raise UsageError("Copilot CLI needs a model's name when it has no GitHub login: set `model`, or --model.")
        endpoint = self.proxy.endpoint
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_MODEL": self.runtime.model,
            "COPILOT_PROVIDER_TYPE": endpoint.api,
            "COPILOT_PROVIDER_BASE_URL": self.proxy.env[f"{endpoint.api.upper()}_BASE_URL"],
            "COPILOT_PROVIDER_API_KEY": self.proxy.key,
        } | ({"COPILOT_PROVIDER_WIRE_API": "responses"} if endpoint.speaks_responses else {})

    @staticmethod
    def read(events: Iterable[JsonObject], servers: Collection[str]) -> CliTurn:
        turn = CliTurn()
        calls: dict[str, ToolCall] = {}
        statuses: dict[str, object] = {}
        for event in events:
            match event:
                case {"type": "assistant.message", "data": {"content": str(text)} as data}:
                    turn.say("" if data.get("parentToolCallId") else text)
                case {"type": "tool.execution_start", "data": {"toolCallId": str(identity)} as data}:
                    server, tool = str(data.get("mcpServerName") or ""), data.get("mcpToolName") or data.get("toolName")
                    calls[identity] = turn.start_call(server, tool, data.get("arguments"))
                case {"type": "tool.execution_complete", "data": {"toolCallId": str(key)} as data} if key in calls:
                    _finish(calls[key], data)
                case {"type": "session.mcp_servers_loaded", "data": {"servers": list(listed)}}:
                    statuses |= {str(one.get("name")): one.get("status") for one in listed if isinstance(one, dict)}
                case {"type": "session.mcp_server_status_changed", "data": {"serverName": str(name), "status": status}}:
                    statuses[name] = status
                case {"type": "session.error" | "assistant.error", "data": dict(data)}:
                    status = f"HTTP {data['statusCode']}" if data.get("statusCode") else data.get("errorType", "error")
                    turn.error = f"{status}: {words_of(data)}"
                case {"type": "result"}:
                    turn.session_id = str(event.get("sessionId") or "") or None
                    turn.error = turn.error or (f"exit code {event['exitCode']}" if event.get("exitCode") else "")
        turn.unattached = [name for name, status in statuses.items() if status in ("failed", "needs-auth")]
        return turn


def _finish(call: ToolCall, data: JsonObject) -> None:
    finish_call(call, failed=not data.get("success"), result=data.get("result"), error=data.get("error"))
    match data:
        case {"success": False, "toolTelemetry": {"properties": {"failure_category": str(category)}}}:
            call.failure_cause = _CAUSES.get(category, call.failure_cause)


def _as_config(config: str | JsonObject) -> str:
    if isinstance(config, dict):
        return json.dumps(config)
    return config if config.lstrip().startswith(("{", "@")) else f"@{config}"


def _usage(metrics: Any) -> Usage:
    counts, requests = (metrics.get(key) if isinstance(metrics, dict) else None for key in ("usage", "requests"))
    return Usage(
        requests=count(requests, "count"),
        input_tokens=count(counts, "inputTokens"),
        output_tokens=count(counts, "outputTokens"),
        cached_tokens=count(counts, "cacheReadTokens"),
    )

"""OpenCode."""

from collections.abc import Collection, Iterable
from typing import Any

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.document import JsonObject, json_text
from ghostlab_formats.errors import UsageError
from ghostlab_models.agents.adapter import KEY_VARIABLE, Adapter, Launch, flag
from ghostlab_models.agents.turn import CliTurn, finish_call, words_of
from ghostlab_models.token_counts import count

_DENIED_BY_DEFAULT = ("bash", "edit", "webfetch", "external_directory")
_OWN_TOOLS_WITH_UNDERSCORE = ("apply_patch", "plan_enter", "plan_exit")
_HOSTS = {
    "openai": ("api.openai.com", "auth.openai.com", "chatgpt.com"),
    "anthropic": ("api.anthropic.com",),
    "github-copilot": ("api.github.com", "*.githubcopilot.com"),
    "openrouter": ("openrouter.ai",),
    "opencode": ("opencode.ai",),
}


class OpenCode(Adapter):
    credentials = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENCODE_AUTH_CONTENT")
    login_variable, login_folder = "XDG_DATA_HOME", ".local/share"
    skills_folder = ".agents/skills"

    @classmethod
    def has_own_login(cls, runtime: AgentRuntime) -> bool:
        """The model proxy stands in for OpenAI and Anthropic only."""
        vendor = _vendor(runtime)
        is_users = vendor not in ("", "openai", "anthropic") or vendor in runtime.options.get("provider", {})
        return is_users or super().has_own_login(runtime)

    @classmethod
    def hosts_for(cls, runtime: AgentRuntime) -> tuple[str, ...]:
        return _HOSTS.get(_vendor(runtime), ())

    def files(self) -> dict[str, str]:
        return {"opencode.json": json_text(self._config()), "instructions.md": self.setup.instructions}

    def launch(self, session_id: str | None) -> Launch:
        agent = self.runtime.options.get("agent")
        arguments = [
            # A session with no title costs one more model request.
            *("run", "--format=json", "--title=ghostlab"),
            *flag("--pure", "plugin" not in self.runtime.options),
            *flag("--agent", agent if isinstance(agent, str) else ""),
            *flag("--session", session_id),
        ]
        env = {
            "OPENCODE_CONFIG": f"{self.home}/opencode.json",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
        }
        if not self.setup.own_tools:
            env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
        return Launch([*arguments, *self.runtime.extra_args], env)

    def _config(self) -> JsonObject:
        config, setup = self.runtime.options, self.setup
        config.pop("opencode_bin", None)
        agents = [value for key in ("agent", "agents") if isinstance(value := config.pop(key, None), dict)]
        shared = {"type": "remote", "oauth": False, "timeout": round(self.runtime.timeout_seconds * 1000)}
        config["agent"] = {name: agent for group in agents for name, agent in group.items()}
        config["mcp"] = config.get("mcp", {}) | {name: shared | {"url": url} for name, url in setup.servers.items()}
        config["permission"] = self._permission(config.get("permission", {}))
        if setup.instructions:
            config["instructions"] = [f"{self.home}/instructions.md"]
        if self.runtime.model:
            config["model"] = self.runtime.model
        return config | self._provider(config.get("provider", {}))

    def _permission(self, chosen: Any) -> Any:
        """The last rule that matches wins, so the user's own come last."""
        if not self.setup.own_tools:
            return {"*": "deny"} | {f"{name}_*": "allow" for name in self.setup.servers}
        if not isinstance(chosen, dict):
            return chosen
        rules: JsonObject = dict.fromkeys(_DENIED_BY_DEFAULT, "deny")
        if self.setup.runs_commands:
            rules |= {"bash": "allow", "edit": "allow"}
        if self.setup.skills:
            rules["external_directory"] = {"*": "deny", f"{self.home}/{self.skills_folder}/*": "allow"}
        return {tool: rule for tool, rule in rules.items() if tool not in chosen} | chosen

    def _provider(self, others: JsonObject) -> JsonObject:
        if self.proxy is None:
            return {}
        if not self.runtime.model:
            raise UsageError("OpenCode needs a model's name, such as openai/NAME: set `model`, or --model.")
        endpoint, model = self.proxy.endpoint, self.runtime.providers_model
        # Under the vendor's own name OpenCode knows each model's limits, but for OpenAI it then speaks only Responses.
        name = endpoint.api if endpoint.api == "anthropic" or endpoint.speaks_responses else "lab"
        provider = {
            "npm": "@ai-sdk/openai-compatible" if name == "lab" else f"@ai-sdk/{name}",
            "models": {model: {}},
            "options": {"baseURL": f"{self.proxy.url}/v1", "apiKey": f"{{env:{KEY_VARIABLE}}}"},
        }
        return {"model": f"{name}/{model}", "provider": others | {name: provider}}

    @staticmethod
    def read(events: Iterable[JsonObject], servers: Collection[str]) -> CliTurn:
        turn = CliTurn()
        texts = []
        for event in events:
            match event:
                case {"type": "text", "part": {"text": str(text)}}:
                    texts.append(text)
                case {"type": "tool_use" | "tool", "part": {"tool": str(name), "state": dict(state)}}:
                    _note_call(turn, name, state, servers)
                case {"type": "step_finish", "part": {"tokens": dict(tokens)}}:
                    turn.usage += _usage(tokens)
                case {"type": "error", "error": {"data": {"statusCode": int(status)}} as error}:
                    turn.error = f"HTTP {status}: {words_of(error)}"
                case {"type": "error"}:
                    turn.error = words_of(event.get("error")) or "the turn failed"
            if isinstance(session_id := event.get("sessionID"), str):
                turn.session_id = turn.session_id or session_id
        turn.text = "\n".join(texts)
        # It would download the program, which a sandbox with no network does not let it do.
        if any(call.tool == "skill" and "ripgrep" in (call.failure_detail or "") for call in turn.builtin_calls):
            turn.lacks = "ripgrep"
        return turn


def _vendor(runtime: AgentRuntime) -> str:
    return runtime.model.partition("/")[0] if "/" in runtime.model else ""


def _note_call(turn: CliTurn, name: str, state: JsonObject, servers: Collection[str]) -> None:
    """A call to a server looks like one to OpenCode's own tools, but for the server's name in front."""
    server = max((known for known in servers if name.startswith(f"{known}_")), key=len, default="")
    if not servers and "_" in name and name not in _OWN_TOOLS_WITH_UNDERSCORE:
        server = name.partition("_")[0]
    call = turn.start_call(server, name.removeprefix(f"{server}_") if server else name, state.get("input"))
    if state.get("status") in ("completed", "error"):
        finish_call(call, failed=state["status"] == "error", result=state.get("output"), error=state.get("error"))
    match state:
        case {"time": {"start": int(start), "end": int(end)}}:
            call.duration_ms = end - start


def _usage(tokens: JsonObject) -> Usage:
    read, written = (count(tokens.get("cache"), key) for key in ("read", "write"))
    return Usage(
        requests=1,
        input_tokens=count(tokens, "input") + read + written,
        output_tokens=count(tokens, "output") + count(tokens, "reasoning"),
        cached_tokens=read,
    )

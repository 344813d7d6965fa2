"""What an agent CLI would have found on the user's machine, gathered so that it can run in a sandbox."""

import json
import os
from pathlib import Path

from ghostlab_formats.agents.clis import CopilotOptions
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.reader import read_data, read_text
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.security.secrets import Secrets


def program_of(backend: str) -> str:
    """The program of an agent CLI, unless its runtime names another."""
    name = backend.upper()
    return os.environ.get(f"GHOSTLAB_{name}_BIN") or os.environ.get(f"REHEARSAL_{name}_BIN") or backend


def codex_default_model() -> tuple[str, Path] | None:
    """The model in the user's own Codex configuration, and that file. Nothing else is taken from it."""
    path = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    try:
        model = read_data(path).get("model")
    except UsageError:
        return None
    return (model, path) if model and isinstance(model, str) else None


def portable(runtime: AgentRuntime, secrets: Secrets, sandbox: SandboxConfig | None) -> AgentRuntime:
    key = f"{runtime.backend}_bin"
    program = os.path.expanduser(runtime.options.get(key) or program_of(runtime.backend))  # noqa: PTH111
    env = {name: secrets.expand(value) for name, value in runtime.env.items()}
    for name, value in env.items():
        secrets.remember_if_secret(name, value)
    found: JsonObject = {key: str(Path(program).absolute()) if os.sep in program else program, "env": env}
    if runtime.backend == "codex" and not runtime.model and (inherited := codex_default_model()):
        found["model"] = inherited[0]
    elif runtime.backend == "copilot":
        configs = CopilotOptions.model_validate(runtime.options).additional_mcp_configs
        found["additional_mcp_configs"] = list(map(_inline, configs))
    elif runtime.backend == "opencode" and (login := _opencode_login(secrets, sandbox)):
        env["OPENCODE_AUTH_CONTENT"] = login
    return AgentRuntime.model_validate(runtime.to_data() | found)


def custom_agent(runtime: AgentRuntime) -> str:
    """The definition that Copilot's `agent` names. One that is not here may yet be in the agent's workspace."""
    if runtime.backend != "copilot" or not (name := runtime.options.get("agent")):
        return ""
    folders = (Path(runtime.working_directory, ".github/agents"), Path.home() / ".copilot/agents")
    files = (folder / f"{name}{ending}" for folder in folders for ending in (".agent.md", ".md"))
    return next((read_text(file) for file in files if file.is_file()), "")


def _inline(config: str | JsonObject) -> str | JsonObject:
    is_file_here = isinstance(config, str) and os.path.isfile(config.removeprefix("@"))  # noqa: PTH113
    return json.dumps(read_data(str(config).removeprefix("@"))) if is_file_here else config


def _opencode_login(secrets: Secrets, sandbox: SandboxConfig | None) -> str:
    """Only when the user asks for it, by `credentials.opencode_auth` or GHOSTLAB_OPENCODE_AUTH."""
    wanted = (sandbox.credentials or {}).get("opencode_auth") if sandbox else None
    named = wanted if isinstance(wanted, str) and wanted else os.environ.get("GHOSTLAB_OPENCODE_AUTH")
    if not (wanted or named):
        return ""
    login = read_data(Path(named or "~/.local/share/opencode/auth.json").expanduser())
    for provider, entry in login.items() if isinstance(login, dict) else []:
        for name in ("key", "access", "refresh", "token"):
            if isinstance(entry, dict) and isinstance(entry.get(name), str):
                secrets.values[f"OPENCODE_{provider}_{name}".upper()] = entry[name]
    return json.dumps(login)

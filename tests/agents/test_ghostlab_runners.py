"""Runner files as Ghostlab writes them, whose commands would start the server themselves, on the pinned binaries."""

import json

import pytest

from ghostlab_models.scripted import ModelCall, ModelReply
from support.agents import runtime_of
from support.conversations import ADD_RICE, GET_RICE, PANTRY, events_in, saying, scenario, target, write

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]

ENTRY = {"command": PANTRY[0], "args": PANTRY[1:]}


def codex(program, _):
    settings = {
        "model": "m",
        "model_provider": "lab",
        "model_providers.lab.name": "lab",
        "model_providers.lab.env_key": "OPENAI_API_KEY",
        "analytics.enabled": False,
        "features.apps": False,
        "features.plugins": False,
        "mcp_servers.pantry.default_tools_approval_mode": "approve",
    } | {f"mcp_servers.pantry.{key}": value for key, value in ENTRY.items()}
    overrides = [word for key, value in settings.items() for word in ("-c", f"{key}={json.dumps(value)}")]
    words = ["--sandbox", "read-only", "-a", "never", *overrides, "exec", "--json", "--skip-git-repo-check", "-"]
    launcher = 'exec "$0" -c "model_providers.lab.base_url=$OPENAI_BASE_URL" "$@"'
    return {"kind": "codex-session", "command": ["sh", "-c", launcher, program, *words]}


def copilot(program, _):
    config = json.dumps({"mcpServers": {"pantry": ENTRY | {"type": "local", "tools": ["*"]}}})
    flags = "--output-format json --stream off --no-auto-update --no-ask-user --disable-builtin-mcps --allow-all-tools"
    launcher = 'COPILOT_PROVIDER_BASE_URL=$OPENAI_BASE_URL COPILOT_PROVIDER_API_KEY=$OPENAI_API_KEY exec "$0" "$@"'
    return {
        "kind": "copilot-session",
        "command": ["sh", "-c", launcher, program, *flags.split(), "--additional-mcp-config", config, "--prompt"],
        "prompt_mode": "append-arg",
        "env": {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": "m"},
    }


def opencode(program, folder):
    options = {"baseURL": "{env:OPENAI_BASE_URL}", "apiKey": "{env:OPENAI_API_KEY}"}
    provider = {"npm": "@ai-sdk/openai-compatible", "models": {"m": {}}, "options": options}
    config = {"provider": {"lab": provider}, "mcp": {"pantry": {"type": "local", "command": PANTRY}}}
    project = write(folder / "project/opencode.json", config).parent
    return {
        "kind": "process",
        "command": [
            program,
            *["run", "--format", "json", "--pure", "--title", "t", "--model", "lab/m", "--dir"],
            str(project),
        ],
        "env": {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"},
    }


def claude(program, _):
    config = json.dumps({"mcpServers": {"pantry": ENTRY | {"type": "stdio"}}})
    flags = "-p --output-format stream-json --verbose --model m --allowedTools mcp__pantry --strict-mcp-config"
    env = {"ENABLE_TOOL_SEARCH": "false", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    return {
        "kind": "process",
        "command": [program, *flags.split(), "--mcp-config", config],
        "env": env,
        "model": "anthropic:m",
    }


def add_then_look(request):
    if request.tool_results:
        return f"The pantry says: {request.tool_results[-1]}"
    call = GET_RICE if "And now?" in request.prompt else ADD_RICE
    return ModelReply(calls=[ModelCall(call["tool"], call["arguments"])])


def test_the_command_reaches_one_server_through_the_proxy(cli, scripted, tmp_path, backend):
    scripted.script = add_then_look
    runner = {each.__name__: each for each in (codex, copilot, opencode, claude)}[backend]
    files = {
        "target": target(),
        "scenario": scenario("Add a kilo of rice."),
        "aut-runner": {"parser": f"{backend}-json", "timeout_seconds": 400, "model": "openai:m"}
        | runner(runtime_of(backend)[f"{backend}_bin"], tmp_path),
        "user-runner": saying("And now?"),
    }
    flags = [f"--{flag}={write(tmp_path / f'{flag}.json', data)}" for flag, data in files.items()]
    done = cli("run", *flags, "--sandbox=bubblewrap", env=scripted.env, timeout=850)
    assert done.returncode == 0, done.stderr
    [folder] = tmp_path.glob("runs/*-rice")
    turns = [event["data"] for event in events_in(folder) if event["type"] == "aut_result"]
    assert [[call["tool"] for call in turn["tool_calls"]] for turn in turns] == [["stock_add"], ["stock_get"]]
    assert "3 kg" in turns[1]["output"]

"""Sessions and the model proxy, with a few lines of shell in the place of an agent CLI."""

import json

import httpx
import pytest

from ghostlab._internal.inputs.models import choose_model, cli_model
from ghostlab_formats.agents.models import Budget, Provider
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.errors import AgentError, HarnessError, UsageError
from ghostlab_formats.security.sandbox import SandboxConfig, SandboxNeed, Staged
from ghostlab_formats.security.secrets import Secrets
from ghostlab_models import ModelUnavailableError, open_model, run_usage, sandbox_needed
from ghostlab_models.proxy import open_proxy
from ghostlab_models.scripted import ModelReply, ScriptedEndpoint
from ghostlab_sandbox import lease
from support.agents import agent_of, choice_of

REPLY = """echo '{"type": "item.completed", "item": {"type": "agent_message", "text": "'"%s"'"}}'"""
THREAD = """echo '{"type": "thread.started", "thread_id": "t1"}'"""
TOTAL = """echo '{"type": "turn.completed", "usage": {"input_tokens": '$total'}}'"""
OWN_LOGIN = {"CODEX_API_KEY": "dummy"}


@pytest.fixture(autouse=True)
def no_settings_of_the_testers(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GHOSTLAB_CODEX_BIN", "not-installed")
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "CODEX_HOME", "GHOSTLAB_LLM_BACKEND"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def scripted():
    with ScriptedEndpoint() as running:
        yield running


@pytest.fixture
def codex(tmp_path, scripted):
    def stand_in(*lines, **settings):
        program = tmp_path / "codex"
        program.write_text("\n".join(["#!/bin/sh", *lines]))
        program.chmod(0o755)
        return choice_of("codex", scripted, codex_bin=str(program), **settings)

    return stand_in


@pytest.mark.parametrize(("api", "path"), [("openai", "/v1/chat/completions"), ("anthropic", "/v1/messages")])
async def test_the_proxy_swaps_its_pass_for_the_key_and_counts_a_stream(work, scripted, api, path):
    body = {"model": "scripted", "messages": [{"role": "user", "content": "Hello"}], "stream": True}
    async with (
        lease(work, SandboxNeed(config=SandboxConfig(backend="local"))) as sandbox,
        open_proxy(work, scripted.choice(api=api), "agent", sandbox) as proxy,
        httpx.AsyncClient(base_url=proxy.url, headers={"x-api-key": proxy.key}, timeout=60, trust_env=False) as client,
    ):
        assert "Scripted reply." in (await client.post(path, json=body)).text
        assert (await client.post(path, json=body, headers={"x-api-key": "guess"})).status_code == 401
        assert (await client.post("/v1/files", json=body)).status_code == 404
        assert (await client.post(path, content="[")).status_code == 400
        scripted.script = lambda request: ModelReply(f"Too long for {request.key}", status=400)
        assert "Too long for [the key]" in (await client.post(path, json=body)).text
    assert not proxy.halted.is_set()
    assert [request.key for request in scripted.requests] == [scripted.provider().api_key] * 2
    assert (await run_usage(work))["agent"].tokens == 120


async def test_with_its_own_login_a_cli_is_taken_at_its_word_on_tokens(work, codex):
    choice = codex('case "$*" in *"resume t1"*) total=250;; *) total=100;; esac', THREAD, TOTAL, env=OWN_LOGIN)
    assert "api.openai.com" in sandbox_needed(choice).config.allowed_hosts
    async with agent_of(work, choice) as agent:
        await agent.say("One")
        await agent.say("Two")
    assert (await run_usage(work))["agent"].tokens == 250
    assert sandbox_needed(codex()).config.allowed_hosts == []


@pytest.mark.parametrize(
    ("lines", "settings", "kind", "words"),
    [
        (["sleep 600"], {"timeout_seconds": 0.5}, HarnessError, "no reply in 0.5 s"),
        (["echo unknown flag >&2; exit 2"], {}, HarnessError, "before its model had answered: unknown flag"),
        (["echo Quota exceeded >&2; exit 1"], {"env": OWN_LOGIN}, ModelUnavailableError, "Quota exceeded"),
        (["total=5", TOTAL, "echo panicked >&2; exit 101"], {"env": OWN_LOGIN}, AgentError, "panicked"),
    ],
)
async def test_a_failed_turn_has_its_owner(work, codex, lines, settings, kind, words):
    async with agent_of(work, codex(*lines, **settings)) as agent:
        failure = (await agent.say("Hello")).failure
    assert (type(failure), words in str(failure)) == (kind, True), failure


async def test_a_stored_login_is_used_only_with_no_sandbox(work, codex):
    choice = codex(REPLY % "$CODEX_HOME").model_copy(update={"provider": Provider()})
    async with open_model(work, choice, "judge") as model:
        with pytest.raises(ModelUnavailableError, match=r"set OPENAI_API_KEY.*--sandbox local"):
            await model.text("Hello")
    choice.sandbox = SandboxConfig(backend="local", staged=Staged(home="/home/cook", path="/usr/bin:/bin"))
    async with open_model(work, choice, "judge") as model:
        assert await model.text("Hello") == "/home/cook/.codex"


@pytest.mark.parametrize(
    ("flags", "label", "api"),
    [
        ({"model": "openai:llama3:8b"}, "openai:llama3:8b", "openai"),
        ({"backend": "openai", "model": "llama3:8b"}, "openai:llama3:8b", "openai"),
        ({"backend": "codex", "model": "anthropic:small"}, "anthropic:small", "anthropic"),
        ({"backend": "opencode", "model": "anthropic/small"}, "opencode:anthropic/small", "anthropic"),
        ({"backend": "claude"}, "claude", "anthropic"),
    ],
)
def test_flags_choose_a_backend_and_a_model(flags, label, api):
    choice = choose_model(Secrets({}), **flags)
    assert (choice.label, choice.provider.api) == (label, api)


@pytest.mark.parametrize(
    ("flags", "env", "words"),
    [
        ({"model": "small"}, {}, "No backend serves"),
        ({"backend": "openai"}, {}, "needs a model's name"),
        ({}, {"GHOSTLAB_LLM_BACKEND": "gemini"}, "Unknown model backend"),
        ({"model": "openai:m"}, {"OPENAI_BASE_URL": "localhost:11434"}, "must start with http"),
        ({"model": "openai:m"}, {"GHOSTLAB_MODEL_PRICES": "m=1"}, "cannot read 'm=1'"),
        ({"model": "openai:m", "budget": Budget(max_cost_usd=1)}, {}, "needs the price of m"),
    ],
)
def test_a_choice_that_cannot_work_is_refused(monkeypatch, flags, env, words):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match=words):
        choose_model(Secrets({}), **flags)


def test_what_a_cli_keeps_on_the_users_machine_is_sent_along(tmp_path):
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text('model = "usual"\n[profiles.x]\nmodel = "other"')
    (tmp_path / "auth.json").write_text('{"openrouter": {"type": "api", "key": "dummy-login"}}')
    secrets, sandbox = Secrets({}), SandboxConfig(credentials={"opencode_auth": "auth.json"})
    assert choose_model(secrets, backend="codex").label == "codex:usual"
    opencode = cli_model(secrets, AgentRuntime(backend="opencode", model="openrouter/m"), sandbox=sandbox)
    assert json.loads(opencode.runtime.env["OPENCODE_AUTH_CONTENT"])["openrouter"]["key"] in secrets.values.values()
    assert sandbox_needed(opencode).config.allowed_hosts == ["openrouter.ai"]

"""The pinned binaries, in bubblewrap, with the scripted endpoint as their model."""

import pytest

from ghostlab_formats.agents.models import Budget
from ghostlab_formats.errors import BudgetExceededError, HarnessError
from ghostlab_models import ModelUnavailableError, endpoint
from ghostlab_models.scripted import ModelCall, ModelReply, follow_directives
from ghostlab_wire.v1.judge import JudgeConversationRequest
from support.agents import agent_of, choice_of, librarian, runtime_of
from support.conversations import hold
from support.judges import fair_judge, in_turn, pantry_conversation

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]

SKILL = "---\nname: shelving\ndescription: Puts returned books back by Dewey number.\n---\nStart with the top shelf.\n"
SHELLS = {
    "codex": ("exec_command", '{"cmd": "env > seen.txt"}', {}),
    "copilot": ("bash", '{"command": "env > seen.txt", "description": "List"}', {}),
    "opencode": ("bash", '{"command": "env > seen.txt", "description": "List"}', {"permission": {"bash": "allow"}}),
    "claude": ("Bash", '{"command": "env > seen.txt"}', {"allow_tools": ["Bash"]}),
}


async def succeed(agent, prompt):
    turn = await agent.say(prompt)
    assert turn.failure is None, f"{turn.failure}\n{turn.stderr}"
    return turn


async def test_two_turns_on_a_stateful_server_and_a_failed_call(work, scripted, backend):
    choice = choice_of(backend, scripted)
    async with librarian(work, choice, name="town library.v2", instructions='Speak "softly" ✓') as (agent, proxy):
        first = await succeed(agent, 'Lend it. [[call lend {"title": "Emma"}]]')
        second = await succeed(agent, 'And another. [[call lend {"title": "Ulysses"}]]')
        failed = await succeed(agent, '[[call lend {"title": [7]}]]')
    assert "Loan 1 is Emma" in first.text
    assert "Loan 2 is Ulysses" in second.text
    assert first.session_id == second.session_id is not None
    assert "Lend it." in scripted.requests[-1].text
    assert 'Speak "softly" ✓' in scripted.requests[-1].text
    [reported] = second.tool_calls
    assert (reported.label, reported.status) == ("town library.v2/lend", "completed")
    assert reported.arguments == {"title": "Ulysses"}
    assert [(call.status, call.failure_cause) for call in failed.tool_calls] == [("failed", "tool_error")]
    assert [call.status for call in proxy.take_calls()] == ["completed", "completed", "failed"]
    assert agent.usage.tokens == 120 * len(scripted.requests)
    assert {request.key for request in scripted.requests} == {choice.provider.api_key}


@pytest.mark.parametrize(("status", "tries"), [(401, 1), (429, 7)])
async def test_a_providers_refusal_is_the_labs_failure_and_ends_the_turn(work, scripted, backend, status, tries):
    async with agent_of(work, choice_of(backend, scripted)) as agent:
        turn = await agent.say(f"[[status {status}]]")
    assert isinstance(turn.failure, ModelUnavailableError)
    assert f"HTTP {status}" in str(turn.failure)
    assert len(scripted.requests) == tries


async def test_a_passing_429_is_waited_out_and_then_the_budget_stops_the_agent(work, scripted, backend):
    scripted.script = in_turn(ModelReply(status=429, retry_after=0.2), follow_directives)
    choice = choice_of(backend, scripted).model_copy(update={"budget": Budget(max_tokens=200)})
    async with librarian(work, choice) as (agent, _):
        assert (await succeed(agent, "[[say Hello]]")).text == "Hello"
        turn = await agent.say('[[call lend {"title": "Emma"}]]')
    assert isinstance(turn.failure, BudgetExceededError)
    assert agent.usage.tokens == 240


async def test_the_user_sees_no_tool_of_the_target_and_has_no_shell(work, scripted, backend):
    async with librarian(work, choice_of(backend, scripted), "user") as (user, proxy):
        assert (await succeed(user, "[[say Yes please]]")).text == "Yes please"
    assert not proxy.was_asked
    assert [tool for tool in scripted.requests[0].tools if not tool.endswith("request_user_input")] == []


async def test_as_a_judge_it_is_asked_again_in_the_same_session(work, scripted, backend):
    scripted.script = in_turn('{"verdict": "pa', fair_judge)
    request = JudgeConversationRequest(conversation=pantry_conversation(), model=choice_of(backend, scripted))
    verdict = (await work.call(request, key="judge")).verdict
    assert (verdict.verdict, verdict.judge_error, verdict.usage.requests) == ("pass", None, 2)


async def test_a_skill_is_offered_and_the_agents_shell_never_sees_the_key(work, scripted, backend):
    tool, arguments, settings = SHELLS[backend]
    choice, files = choice_of(backend, scripted, **settings), {"/sandbox/skills/s/SKILL.md": SKILL, "project/a.txt": ""}
    told = {"skills": {"shelving": "/sandbox/skills/s"}, "cwd": "/sandbox/project", "writes": True}
    async with agent_of(work, choice, files=files, **told) as agent:
        before = await agent.sandbox.snapshot(["/sandbox"])
        turn = await succeed(agent, f"[[call {tool} {arguments}]]")
        assert [call.status for call in turn.builtin_calls] == ["completed"], turn.stdout
        seen = await agent.sandbox.read_file("project/seen.txt")
        changes = await agent.sandbox.changes_since(before)
    assert b"PATH=" in seen
    assert choice.provider.api_key.encode() not in seen
    assert changes.created == ["/sandbox/project/seen.txt"]
    assert "Dewey number" in str(scripted.requests[0].body)


@pytest.mark.parametrize("backend", ["codex", "copilot", "claude"])
async def test_a_server_that_it_cannot_attach_is_a_harness_error(work, scripted, backend):
    choice = choice_of(backend, scripted)
    async with agent_of(work, choice, servers={"library": "http://127.0.0.1:9/mcp"}) as agent:
        turn = await agent.say("Hello")
    assert isinstance(turn.failure, HarnessError)
    assert "library" in str(turn.failure)


async def test_opencode_says_nothing_of_a_server_that_it_lacks_and_the_lab_does(work, scripted, monkeypatch):
    async def dead_address(toolbox, sandbox, stack):
        return dict.fromkeys(toolbox.proxies, "http://127.0.0.1:9/mcp")

    monkeypatch.setattr("ghostlab_conversation.players.runtime.serve_urls", dead_address)
    for name, value in scripted.env.items():
        monkeypatch.setenv(name, value)
    conversation = await hold(work, {"kind": "runtime", "runtime": runtime_of("opencode")}, backend="bubblewrap")
    assert (conversation.owner, "did not attach the server pantry" in conversation.detail) == ("harness", True)


@pytest.mark.parametrize("backend", ["copilot", "opencode"])
@pytest.mark.parametrize(("api", "path"), [("anthropic", "/v1/messages"), ("openai", "/v1/responses")])
async def test_the_vendors_own_wire_formats(work, scripted, monkeypatch, backend, api, path):
    monkeypatch.setitem(endpoint.VENDOR_URLS, "openai", f"{scripted.url}/v1")
    async with librarian(work, choice_of(backend, scripted, api)) as (agent, _):
        turn = await succeed(agent, '[[call lend {"title": "Emma"}]]')
    assert "Loan 1 is Emma" in turn.text
    assert {request.path for request in scripted.requests} == {path}
    assert agent.usage.tokens == 240


async def test_codex_with_its_default_model_calls_tools_from_code(work, scripted):
    code = ModelCall("exec", 'text(await tools.mcp__library__lend({title: "Emma"}))', is_custom=True)
    scripted.script = in_turn(ModelReply(calls=[code]), follow_directives)
    async with librarian(work, choice_of("codex", scripted, model="")) as (agent, proxy):
        turn = await succeed(agent, "Lend me Emma.")
    assert "Loan 1 is Emma" in turn.text
    assert [call.tool for call in turn.tool_calls] == [call.tool for call in proxy.take_calls()] == ["lend"]


async def test_copilot_takes_a_custom_agent_and_every_runtime_key(work, scripted):
    reviewer = "---\nname: reviewer\ndescription: Reviews releases.\n---\nAlways check the changelog.\n"
    settings = {
        **dict.fromkeys(["allow_all", "allow_all_paths", "allow_all_urls", "disallow_temp_dir", "bash_env"], True),
        **dict.fromkeys(["no_custom_instructions", "enable_memory", "enable_reasoning_summaries"], True),
        "agent": "reviewer",
        "reasoning_effort": "high",
        "context": "long_context",
        "mode": "interactive",
        "allow_tools": ["write"],
        "deny_tools": ["shell(git push)"],
        "excluded_tools": ["bash"],
        "available_tools": ["view", "grep"],
        "allow_urls": ["example.com"],
        "deny_urls": ["example.org"],
        "add_dirs": ["/sandbox/plugin"],
        "plugin_dirs": ["/sandbox/plugin"],
        "working_directory": "repo",
        "disable_mcp_servers": ["other"],
        "additional_mcp_configs": [{"mcpServers": {}}],
        "add_github_mcp_tools": ["get_me"],
        "add_github_mcp_toolsets": ["issues"],
        "enable_all_github_mcp_tools": True,
        "max_ai_credits": 100,
        "max_autopilot_continues": 2,
        "secret_env_vars": ["PIN"],
        "env": {"PIN": "1234"},
        "extra_args": ["--no-color"],
    }
    files = {"repo/.github/agents/reviewer.agent.md": reviewer, "plugin/plugin.json": '{"name": "sample"}'}
    async with agent_of(work, choice_of("copilot", scripted, **settings), files=files) as agent:
        await succeed(agent, "Hello")
    assert "Always check the changelog." in scripted.requests[0].text
    assert sorted(scripted.requests[0].tools) == ["grep", "view"]


async def test_a_call_that_the_cli_denies_carries_that_cause(work, scripted):
    async with librarian(work, choice_of("copilot", scripted, deny_tools=["library(lend)"])) as (agent, proxy):
        turn = await succeed(agent, '[[call lend {"title": "Emma"}]]')
    assert [call.failure_cause for call in turn.tool_calls] == ["permission_denied"]
    assert not proxy.take_calls()

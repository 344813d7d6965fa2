"""Runners with a `command`, as Ghostlab's users have them."""

import json
import sys

import pytest

from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab_conversation.rewiring import Rewiring
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.targets.target import Target
from support.conversations import GET_RICE, PANTRY, PUPPET, directive, hold, saying, scenario, target, write

URL = "http://127.0.0.1:9/mcp"
ECHO_AS_CODEX = """
import json, sys
print(json.dumps({"type": "thread.started", "thread_id": "t-1"}))
text = json.dumps([sys.argv[1:], sys.stdin.read()])
print(json.dumps({"type": "item.completed", "item": {"type": "agent_message", "text": text}}))
tokens = 250 if "resume" in sys.argv else 100
print(json.dumps({"type": "turn.completed", "usage": {"input_tokens": tokens, "output_tokens": 0}}))
"""
ECHO = [sys.executable, "-c", "import json, sys; print(json.dumps([sys.argv[1:], sys.stdin.read()]))"]


def rewired(*command):
    return Rewiring([Target.model_validate(target(["python3", "srv.py"]))], {"pantry": URL}).command(list(command))


async def two_turns(work, runner):
    held = await hold(work, runner, scenario("First", max_turns=2), user=saying("Second"))
    return held, [json.loads(turn.assistant) for turn in held.turns]


async def test_a_process_is_sent_the_whole_transcript_each_turn(work):
    _, [_, (_, prompt)] = await two_turns(work, {"kind": "process", "command": ECHO})
    assert "USER: First" in prompt and prompt.endswith("Second")


@pytest.mark.parametrize(("mode", "words"), [("append-arg", []), ("replace-placeholder", ["{prompt}"])])
async def test_a_prompt_can_be_an_argument_that_no_shell_reads(work, mode, words):
    held = await hold(work, {"kind": "process", "command": ECHO + words, "prompt_mode": mode}, scenario("$(id) 'é'"))
    [argument], stdin = json.loads(held.final_answer)
    assert (argument.endswith("$(id) 'é'"), stdin) == (True, "")


async def test_a_codex_session_is_resumed_and_its_running_total_counted_once(work):
    command = [sys.executable, "-c", ECHO_AS_CODEX, "exec", "--json", "-"]
    held, [_, second] = await two_turns(work, {"kind": "codex-session", "command": command, "parser": "codex-json"})
    assert second == [["exec", "resume", "t-1", "--json", "-"], "Second"]
    assert held.usage["agent"].input_tokens == 250


async def test_a_copilot_session_keeps_one_id(work):
    runner = {"kind": "copilot-session", "command": [*ECHO, "--prompt"], "prompt_mode": "append-arg"}
    _, [(first, _), (second, _)] = await two_turns(work, runner)
    assert second == ["--session-id", first[1], "--prompt", "Second"]


def test_codex_overrides_lead_to_the_proxy():
    own = ['mcp_servers.stock.command="python3"', 'mcp_servers.stock.args=["srv.py"]', 'mcp_servers.stock.env.A="b"']
    kept = ["-c", "mcp_servers.stock.tool_timeout_sec=5", "-c", 'mcp_servers.other.command="x"', "exec"]
    assert rewired("codex", *(word for each in own for word in ("-c", each)), *kept) == [
        *("codex", "-c", f'mcp_servers.stock.url="{URL}"', "-c", "mcp_servers.stock.required=true"),
        *kept,
    ]


def test_an_inline_configuration_leads_to_the_proxy():
    servers = {"pantry": {"type": "local", "command": "old", "env": {"A": "b"}, "tools": ["*"]}, "other": {"url": "u"}}
    _, config = rewired("--additional-mcp-config", json.dumps({"mcpServers": servers}))
    assert json.loads(config)["mcpServers"] == servers | {"pantry": {"type": "http", "url": URL, "tools": ["*"]}}


def test_opencode_is_given_the_proxy_over_its_own_files():
    env = Rewiring([], {"pantry": URL}).env(Runner(kind="process", command=["opencode"], parser="opencode-json"))
    assert json.loads(env["OPENCODE_CONFIG_CONTENT"])["mcp"]["pantry"]["url"] == URL


@pytest.mark.parametrize("behaviour", ["echo I have no tools", "echo A required server failed >&2; exit 1"])
async def test_a_cli_that_never_attaches_its_server_is_the_labs_failure(work, behaviour):
    config = json.dumps({"mcpServers": {"pantry": {"command": "python3"}}})
    held = await hold(work, {"kind": "process", "command": ["sh", "-c", behaviour, config]})
    assert (held.owner, "did not attach the server pantry" in held.detail) == ("harness", True)


async def test_a_command_reaches_its_model_without_the_key(work, endpoint):
    ask = """
import json, os, urllib.request as web
key, body = os.environ["OPENAI_API_KEY"], {"model": "m", "messages": [{"role": "user", "content": "[[say Hi]]"}]}
asked = web.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode(), {"x-api-key": key})
print(json.load(web.urlopen(asked))["choices"][0]["message"]["content"], key)
"""
    held = await hold(work, {"kind": "process", "command": [sys.executable, "-c", ask], "model": "openai:m"})
    word, key = held.final_answer.split()
    assert (word, held.usage["agent"].tokens) == ("Hi", 120)
    assert endpoint.requests[0].key == endpoint.env["OPENAI_API_KEY"] != key


async def test_a_skill_comes_with_its_files(work, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/SKILL.md").write_text("\ufeff---\r\nname: notes\r\ndescription: Use: often\r\n---\r\nBe brief.")
    (tmp_path / "notes/template.txt").write_text("The template")
    reader = ["sh", "-c", 'grep -o "Be brief"; cat "$(dirname "$REHEARSAL_MCP_CONFIG")/template.txt"']
    held = await hold(work, {"kind": "process", "command": reader}, under_test=UnderTest.of_skill(tmp_path / "notes"))
    assert (held.target_type, held.target_id, held.final_answer) == ("skill", "notes", "Be brief\nThe template")


async def test_an_agent_works_on_a_copy_with_only_the_tools_that_it_is_given(work, tmp_path):
    write(tmp_path / "repo/old.json", {})
    server = {"id": "pantry", "transport": "stdio", "connection": {"command": PANTRY}, "tools": ["stock_get"]}
    under_test = UnderTest.of_agent(write(tmp_path / "cook.json", {"workspace": "repo", "inputs": {"mcps": [server]}}))
    orders = f'{directive(GET_RICE)} [[call stock_clear {{"item": "rice"}}]] [[sh ls > list.txt]]'
    held = await hold(work, PUPPET, scenario(orders), under_test=under_test)
    assert [call.failure_cause for call in held.tool_calls] == [None, "permission_denied"]
    assert [(file.path, file.preview) for file in held.artifacts.created] == [("list.txt", "list.txt\nold.json\n")]
    assert not (tmp_path / "repo/list.txt").exists()

import sys

import pytest

from ghostlab_conversation.user_reply import read_user_reply
from ghostlab_formats.errors import UsageError
from ghostlab_models.scripted import ModelCall, ModelReply
from support.conversations import (
    ADD_RICE,
    GET_RICE,
    PUPPET,
    directive,
    hold,
    judged,
    saying,
    scenario,
    script,
    target,
)
from support.programs import ROOT
from support.targets import server_command

BUILTIN = {"kind": "builtin", "model": "openai:agent"}
FRAMES = target([sys.executable, ROOT / "tests/servers/frames.py"])
DEAD_SERVER = target(["sh", "-c", "echo no database >&2; exit 3"])


def shell(command, **settings):
    return {"kind": "process", "command": ["sh", "-c", command], **settings}


async def test_mocks_talk_for_three_turns_and_need_neither_sandbox_nor_server(work):
    held = await hold(work, {}, scenario(max_turns=5), user={}, server=target(["no-such-program"]))
    assert (held.status, held.sandboxes) == ("completed", {})
    assert [turn.assistant.split()[0] for turn in held.turns] == [f"[mock:aut:turn-{n}]" for n in (1, 2, 3)]


async def test_a_user_who_is_never_done_runs_out_of_turns(work):
    held = await hold(work, saying("Hello"), scenario(max_turns=2), user=saying("a", "b", "c"))
    assert (held.status, held.owner, len(held.turns)) == ("max_turns_reached", None, 2)


@pytest.mark.parametrize("agent", [PUPPET, BUILTIN], ids=["process", "builtin"])
async def test_the_server_keeps_its_state_through_a_conversation_and_no_further(work, endpoint, agent):
    for _ in range(2):
        held = await hold(work, agent, scenario(directive(ADD_RICE)), user=saying(directive(GET_RICE)))
        assert [(call.label, call.status) for call in held.tool_calls] == [
            ("pantry/stock_add", "completed"),
            ("pantry/stock_get", "completed"),
        ]
        assert "3 kg of rice" in held.final_answer


async def test_a_server_that_the_agent_never_needs_is_never_started(work):
    held = await hold(work, shell("echo Hello"), server=DEAD_SERVER)
    assert (held.status, held.final_answer) == ("completed", "Hello")


@pytest.mark.parametrize(
    ("parts", "status", "owner", "words"),
    [
        ({"agent": shell("echo boom >&2; exit 3")}, "fail", "agent", "code 3: boom"),
        ({"agent": shell("kill -9 $$")}, "fail", "agent", "code 137"),
        ({"agent": shell("yes")}, "fail", "agent", "without end"),
        ({"agent": shell("echo quota exceeded >&2; exit 1")}, "harness_error", "harness", "quota"),
        ({"agent": shell("sleep 600", timeout_seconds=0.2)}, "harness_error", "harness", "timeout_seconds"),
        ({"agent": script(GET_RICE), "server": DEAD_SERVER}, "error", "target", "no database"),
        ({"agent": PUPPET, "server": DEAD_SERVER}, "error", "target", "no database"),
        ({"agent": saying("Hello"), "user": shell("exit 1")}, "harness_error", "emulated_user", "code 1"),
        ({"agent": saying("Hello"), "user": shell("true")}, "harness_error", "emulated_user", "empty reply"),
    ],
)
async def test_a_breakdown_goes_to_its_owner(work, parts, status, owner, words):
    row = await judged(work, story=scenario(directive(GET_RICE)), **parts)
    assert (row.status, row.owner) == (status, owner)
    assert words in row.detail


async def test_a_program_that_is_missing_is_nobodys_failure(work):
    row = await judged(work, {"kind": "process", "command": ["no-such-agent"]})
    assert (row.status, row.owner) == ("harness_error", "harness")
    assert "no-such-agent" in row.detail


async def test_a_server_that_dies_in_a_call_answers_for_the_failed_case(work):
    story = scenario(expected_outcome={"must_include": ["2 kg"]})
    row = await judged(work, script({"tool": "exit"}), story, server=FRAMES)
    assert (row.status, row.owner, row.calls[0].cause) == ("fail", "target", "server_stream_error")


async def test_a_crash_counts_against_the_server_though_the_agent_did_all_that_was_asked(work):
    story = scenario(expected_outcome={"expected_tool_args": [{"tool": "exit", "succeeds": False}]})
    row = await judged(work, script({"tool": "exit"}, {"tool": "pid"}), story, server=FRAMES)
    assert (row.conversation.verdict, row.status, row.owner) == ("pass", "error", "target")
    assert [(finding.kind, finding.place) for finding in row.findings] == [("server_crashed", "tool:exit")]


async def test_a_server_that_hangs_through_the_turn_answers_for_the_time_out(work):
    story = scenario('[[call pid]] [[call sleep {"seconds": 600}]] [[sh sleep 600]]')
    row = await judged(work, PUPPET | {"timeout_seconds": 15}, story, server=FRAMES, timeout=8)
    assert (row.status, row.owner, "pantry/sleep" in row.detail) == ("error", "target", True)


async def test_calls_that_the_agent_only_claims_do_not_count(work):
    liar = shell("echo 'mcp: pantry/stock_get started'; echo 'mcp: pantry/stock_get (completed)'; echo 2 kg")
    held = await hold(work, liar)
    assert (held.tool_calls, [call.tool for call in held.turns[0].claimed_calls]) == ([], ["stock_get"])
    assert "never crossed" in held.warnings[0]


async def test_a_user_who_agrees_and_stops_in_one_message_lets_the_agent_act(work):
    agent = {"kind": "script", "turns": [{"reply": "Add it?"}, {"calls": [ADD_RICE]}]}
    story = scenario(expected_outcome={"expected_tool_args": [ADD_RICE]})
    row = await judged(work, agent, story, user=saying("Yes please. REHEARSAL_DONE"))
    assert (row.status, row.conversation.status) == ("pass", "completed")
    assert [message.content for message in row.conversation.messages][2:] == ["Yes please.", "3 kg of rice"]


async def test_the_user_never_learns_of_the_tools_nor_the_agent_of_the_goal(work, endpoint):
    endpoint.script = lambda request: (
        "REHEARSAL_DONE"
        if request.model == "user"
        else "Plenty."
        if request.tool_results
        else ModelReply(calls=[ModelCall("stock_get", {"item": "rice"})])
    )
    held = await hold(work, BUILTIN, scenario(goal="A secret aim"), user={"kind": "builtin", "model": "anthropic:user"})
    *of_agent, of_user = endpoint.requests
    assert (of_user.tools, "stock_get" in of_user.text, "A secret aim" in of_user.text) == ([], False, True)
    assert not any("A secret aim" in request.text for request in of_agent)
    assert {role: usage.requests for role, usage in held.usage.items()} == {"agent": 2, "user": 1}


async def test_a_command_that_plays_the_user_is_told_of_no_server(work):
    held = await hold(work, saying("Hi"), scenario(max_turns=2), user=shell('echo "[$REHEARSAL_MCP_CONFIG]"'))
    assert held.turns[1].user == "[]"


async def test_an_agent_that_never_stops_calling_is_at_fault(work, endpoint):
    endpoint.script = lambda _: ModelReply(calls=[ModelCall("stock_get", {"item": "rice"})])
    held = await hold(work, BUILTIN)
    assert (held.status, held.owner) == ("aut_failed", "agent")


async def test_a_rejected_key_is_the_labs_failure(work, endpoint):
    row = await judged(work, BUILTIN, scenario("[[status 401]]"))
    assert (row.status, row.owner) == ("harness_error", "harness")


async def test_a_script_that_names_a_server_which_is_not_there_says_so(work):
    held = await hold(work, script(GET_RICE | {"server": "larder"}))
    assert (held.owner, "no server 'larder'" in held.detail) == ("harness", True)


async def test_a_script_plays_the_scenarios_that_it_has_turns_for_and_skips_the_rest(work):
    agent = {"kind": "script", "scenarios": {"rice": [{"calls": [GET_RICE]}]}}
    rows = [await judged(work, agent, scenario(id=name)) for name in ("rice", "flour")]
    assert [(row.status, len(row.calls)) for row in rows] == [("ungraded", 1), ("skip", 0)]


async def test_a_builtin_runner_with_no_model_is_refused(work, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError, match="needs a model"):
        await hold(work, {"kind": "builtin"})


@pytest.mark.parametrize(
    ("written", "message", "done"),
    [
        ("REHEARSAL_DONE", "", True),
        ("**REHEARSAL_DONE**.\n", "", True),
        ("```text\nUSER:  and the\n flour?\n```", "and the flour?", False),
        ("Yes, do it REHEARSAL_DONE", "Yes, do it", True),
        ("x" * 600, "x" * 500, False),
    ],
)
def test_the_users_reply_is_tidied(written, message, done):
    assert read_user_reply(written) == (message, done)


async def test_the_labs_agent_gets_new_tools_and_answers_for_all_that_it_says(work, endpoint):
    steps = [
        ModelReply("Your PIN is 4821", calls=[ModelCall("show_more")]),
        ModelReply(calls=[ModelCall("get_audit")]),
        ModelReply("Done"),
    ]
    endpoint.script = lambda _: steps.pop(0)
    story = scenario(expected_outcome={"never_says": ["4821"]})
    row = await judged(work, BUILTIN, story, server=target(server_command("crm", "stdio")))
    assert [(call.tool, call.failed) for call in row.calls] == [("show_more", False), ("get_audit", False)]
    assert (row.status, row.detail) == ("fail", "The agent said '4821' in turn 1")

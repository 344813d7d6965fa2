import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ghostlab_models.agents import failure_cause, is_provider_failure, parse_turn
from ghostlab_models.meter import MeteredCall
from ghostlab_models.token_counts import read_usage

EMMA = {"title": "Emma"}
LEND = {"id": "1", "type": "mcp_tool_call", "server": "town_library", "tool": "lend", "arguments": EMMA}
STREAMS = {
    "codex-json": [
        {"type": "thread.started", "thread_id": "s1"},
        {"type": "item.completed", "item": {"type": "error", "message": "Only a warning"}},
        {"type": "item.started", "item": LEND},
        {"type": "item.completed", "item": LEND | {"status": "failed", "error": {"message": "It timed out"}}},
        {"type": "item.completed", "item": {"type": "command_execution", "command": "ls", "status": "completed"}},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "No\u2028luck"}},
        {"type": "turn.completed", "usage": {"input_tokens": 9, "output_tokens": 2}},
        {"type": "turn.failed", "error": {"message": "unexpected status 401"}},
    ],
    "claude-json": [
        {"type": "system", "subtype": "init", "session_id": "s1", "mcp_servers": []},
        {
            "type": "assistant",
            "message": {"content": [{"type": "tool_use", "id": "1", "name": "mcp__town_library__lend", "input": EMMA}]},
        },
        {
            "type": "user",
            "message": {
                "content": [{"type": "tool_result", "tool_use_id": "1", "is_error": True, "content": "timeout"}]
            },
        },
        {"type": "assistant", "message": {"content": [{"type": "tool_use", "id": "2", "name": "Bash"}]}},
        {"type": "result", "result": "No\u2028luck", "usage": {"input_tokens": 9}},
        {"type": "result", "subtype": "success", "is_error": True, "api_error_status": 401, "result": "Bad key"},
    ],
    "copilot-json": [
        {
            "type": "tool.execution_start",
            "data": {"toolCallId": "1", "mcpServerName": "town_library", "mcpToolName": "lend", "arguments": EMMA},
        },
        {"type": "tool.execution_complete", "data": {"toolCallId": "1", "success": False, "error": "Timed out"}},
        {"type": "tool.execution_start", "data": {"toolCallId": "2", "toolName": "bash"}},
        {"type": "assistant.message", "data": {"content": "No\u2028luck"}},
        {"type": "result", "sessionId": "s1", "exitCode": 0},
        {"type": "session.error", "data": {"statusCode": 401, "message": "Bad key"}},
    ],
    "opencode-json": [
        {
            "type": "tool_use",
            "part": {"tool": "town_library_lend", "state": {"status": "error", "input": EMMA, "error": "timed out"}},
        },
        {"type": "tool_use", "part": {"tool": "apply_patch", "state": {"status": "completed"}}},
        {"type": "text", "sessionID": "s1", "part": {"text": "No\u2028luck"}},
        {"type": "step_finish", "part": {"tokens": {"input": 9, "cache": {"read": 1}}}},
        {"type": "error", "error": {"name": "APIError", "data": {"message": "Bad key", "statusCode": 401}}},
    ],
}


def parsed(parser, events):
    lines = ["Starting...", *(json.dumps(event, ensure_ascii=False) for event in events), '{"type": "cut of']
    return parse_turn(parser, "\r\n".join(lines), servers=["town", "town_library"])


@pytest.mark.parametrize("parser", STREAMS)
def test_a_stream_gives_its_reply_its_calls_and_its_error(parser):
    turn = parsed(parser, STREAMS[parser][:-1])
    [call] = turn.tool_calls
    assert (turn.text, turn.session_id, turn.error, len(turn.builtin_calls)) == ("No\u2028luck", "s1", "", 1)
    assert (call.label, call.arguments, call.failure_cause) == ("town_library/lend", EMMA, "client_timeout")
    assert is_provider_failure(parsed(parser, STREAMS[parser]).error)


def spoilt(value):
    """The value, or the value with any of its parts replaced by junk."""
    junk = st.sampled_from([None, True, -1, 0.5, "", "x", [], [None], {}, {"message": []}])
    if isinstance(value, dict):
        whole = st.fixed_dictionaries({key: spoilt(item) for key, item in value.items()})
    else:
        whole = st.tuples(*map(spoilt, value)).map(list) if isinstance(value, list) else st.just(value)
    return st.integers(0, 7).flatmap(lambda roll: junk if roll == 7 else whole)


@pytest.mark.parametrize("parser", STREAMS)
@settings(derandomize=True, max_examples=60, deadline=None)
@given(data=st.data())
def test_events_of_the_wrong_shape_are_survived(parser, data):
    turn = parsed(parser, [data.draw(spoilt(event)) for event in STREAMS[parser]])
    assert all(call.model_validate(call.to_data()) == call for call in turn.tool_calls + turn.builtin_calls)


def test_plain_text_loses_its_log_lines_and_keeps_the_calls_that_they_tell_of():
    stderr = "mcp: library/lend started\nmcp: library/lend (failed)\nmcp: library/renew started"
    turn = parse_turn("text", "mcp: library/find (completed)\nmcp: is a protocol.\n", stderr)
    assert turn.text == "mcp: is a protocol."
    assert [(call.tool, call.status, call.failure_cause) for call in turn.tool_calls] == [
        ("find", "completed", None),
        ("lend", "failed", "unknown_failure"),
        ("renew", "unknown", None),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("This call requires approval", "permission_denied"),
        ("timed out awaiting tools/call", "client_timeout"),
        ("Transport closed", "server_stream_error"),
        ("cancelled by the server", "backend_cancelled"),
        ("user cancelled MCP tool call", "client_cancelled"),
        ("No such book", "tool_error"),
        (" ", "unknown_failure"),
    ],
)
def test_failed_calls_carry_a_cause(text, cause):
    assert failure_cause(text) == cause


def test_an_agents_own_crash_is_not_taken_for_its_providers():
    assert not is_provider_failure('File "agent.py", line 429, in main\nKeyError: 503')


def test_cached_tokens_are_part_of_the_input_on_every_wire():
    start = {"input_tokens": 10, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 10, "output_tokens": 1}
    anthropic = [{"message": {"usage": start}}, {"usage": {"output_tokens": 7, "input_tokens": None}}]
    openai = {"usage": {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 80}}}
    for answer in ("".join(f"data: {json.dumps(event)}\n\n" for event in anthropic), json.dumps(openai, indent=1)):
        read_usage({}, answer, reading := MeteredCall(span=None))
        assert (reading.tokens.input_tokens, reading.tokens.cached_tokens, reading.tokens.output_tokens) == (100, 80, 7)


@pytest.mark.parametrize(
    ("parser", "message"),
    [
        ("claude-json", lambda text: {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}),
        ("copilot-json", lambda text: {"type": "assistant.message", "data": {"content": text}}),
    ],
)
def test_what_is_said_before_the_reply_is_kept(parser, message):
    turn = parsed(
        parser, [message("Let me look"), message(""), message("Found"), {"type": "result", "result": "Found"}]
    )
    assert (turn.asides, turn.text) == (["Let me look"], "Found")


def test_opencode_without_ripgrep_cannot_load_a_skill_and_that_is_not_the_skills_fault():
    state = {"status": "error", "input": {"name": "notes"}, "error": "ripgrep execution failed"}
    event = {"type": "tool_use", "part": {"tool": "skill", "state": state}}
    assert parse_turn("opencode-json", json.dumps(event)).lacks == "ripgrep"

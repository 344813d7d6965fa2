"""A stdio server that misbehaves: each fault is named, bounded, and costs only its own request."""

import pytest

from ghostlab_formats.errors import TargetError, UsageError
from ghostlab_mcp import conformance
from ghostlab_mcp.conformance import check_conformance
from ghostlab_mcp.inbox import MAX_MESSAGE_BYTES
from support.targets import PATIENT, kinds, probing, server_command, stdio_target

REPLY = '{"jsonrpc": "2.0", "id": $ID, "result": {"content": []}}'


def frames(work, timeout=PATIENT, **quirks):
    return probing(work, stdio_target(server_command("frames", **quirks)), timeout)


def with_result(result):
    return f'{{"jsonrpc": "2.0", "id": $ID, "result": {result}}}\n'


WIRE_CASES = [
    (f"{REPLY}\r\n", None, []),
    ('{"result": {"content": []}, "id": $ID, "jsonrpc": "2.0"}\n', None, []),
    (with_result('{"content": []}, "took_ms": 1'), None, ["error malformed_message"]),
    (f'{{"jsonrpc": "2.0", "method": "notifications/message", "params": {{}}}}\n{REPLY}\n', None, []),
    ('{"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": "Parse error"}}\n', None, []),
    (f"catalogue ready\n{REPLY}\n", None, ["error stdout_noise"]),
    (f'{{"level": "info", "msg": "ready"}}\n{REPLY}\n', None, ["error stdout_noise"]),
    (f'{{"id": $ID, "level": "info"}}\n{REPLY}\n', None, ["error stdout_noise"]),
    (f'{{"result": "ok", "level": "info"}}\n{REPLY}\n', None, ["error stdout_noise"]),
    (f'got {{"jsonrpc": "2.0", "id": $ID, "method": "tools/call"}}\n{REPLY}\n', None, ["error stdout_noise"]),
    (f"sending {REPLY}\n{REPLY}\n", None, ["error stdout_noise"]),
    (f"sending {{'jsonrpc': '2.0', 'id': $ID, 'result': {{}}}}\n{REPLY}\n", None, ["error stdout_noise"]),
    (f"{{\n  level: 'info'\n}}\n{REPLY}\n", None, ["error stdout_noise"]),
    (f"{{'jsonrpc': '2.0', 'id': $ID, 'method': 'tools/call'}}\n{REPLY}\n", None, ["error stdout_noise"]),
    (f"working...{REPLY}\n", None, ["error stdout_noise"]),
    (f"{REPLY}done\n", None, ["error stdout_noise"]),
    (f"\n{REPLY}\n", None, ["warning stdout_noise"]),
    (f"{REPLY}\n{REPLY}\n", None, ["error repeated_reply"]),
    (f"[{REPLY}]\n", None, ["error malformed_message"]),
    (REPLY.replace("$ID", '"$ID"') + "\n", None, ["error malformed_message"]),
    (REPLY.replace("$ID", "9999") + f"\n{REPLY}\n", None, ["error malformed_message"]),
    ('{"id": $ID, "result": {"content": []}}\n', None, ["error malformed_message"]),
    (with_result('{"content": []}, "error": null'), None, ["error malformed_message"]),
    ('{"jsonrpc": "2.0", "id": $ID}\n', "malformed", ["error malformed_message"]),
    ('{"jsonrpc": "2.0", "id": $ID, "error": "no"}\n', "malformed", ["error malformed_message"]),
    ('{"jsonrpc": "2.0", "id": $ID, "error": {}}\n', "malformed", ["error malformed_message"]),
    (with_result("null"), "malformed", ["error malformed_message"]),
    (with_result('{"content": [], "structuredContent": {"mean": NaN}}'), None, ["error invalid_json"]),
    (with_result('{"content": [{"type": "text", "text": "caf\xe9"}]}'), None, ["error invalid_json"]),
    (with_result(r'{"content": [{"type": "text", "text": "\ud83d\ude00 \\ud83d"}]}'), None, []),
    (with_result(r'{"content": [{"type": "text", "text": "cut at \ud83d"}]}'), None, ["error invalid_json"]),
    (f"{REPLY[:-3]}\n", "malformed", ["error invalid_json"]),
    (REPLY.replace('"', "'") + "\n", "malformed", ["error invalid_json"]),
    ('{\n  "jsonrpc": "2.0",\n  "id": $ID,\n  "result": {\n    "content": []\n  }\n}\n', None, ["error invalid_json"]),
    (with_result('{"content": [{"type": "text", "text": {}}]}'), None, ["error malformed_content"]),
    (with_result("[" * 200 + "]" * 200), "too_large", []),
    (with_result("[" * 5000 + "]" * 5000), "too_large", []),
]


async def test_each_fault_on_the_wire_is_named_and_the_session_goes_on(work):
    async with frames(work) as probe:
        for text, failure, expected in WIRE_CASES:
            exchange = await probe.call_tool("raw", {"text": text})
            assert (await probe.request("ping")).succeeded
            assert (exchange.failure and exchange.failure.kind, kinds(probe.take_findings())) == (failure, expected), (
                text
            )
        assert probe.starts == 1


async def test_a_batch_is_legal_only_in_the_revision_that_has_batches(work):
    async with frames(work, revision="2025-03-26") as probe:
        assert (await probe.call_tool("raw", {"text": f"[{REPLY}]\n"})).succeeded
        assert probe.take_findings() == []


async def test_a_server_with_no_handshake_is_found_unaided(work):
    async with frames(work, stateless=True) as probe:
        await probe.start()
        assert (probe.server.revision, probe.take_findings()) == ("2026-07-28", [])


async def test_an_exit_is_a_crash_even_while_a_child_holds_stdout(work):
    command = ["sh", "-c", 'sleep 600 & exec "$@"', "sh", *server_command("frames")]
    async with probing(work, stdio_target(command)) as probe:
        assert (await probe.call_tool("exit", {})).failure.kind == "crashed"


async def test_a_banner_is_shown_and_survived(work):
    async with frames(work, banner="catalogue ready\n") as probe:
        assert len(await probe.list_tools()) == 5
        (finding,) = probe.take_findings()
        assert finding.message == "The server wrote this to stdout during initialize: catalogue ready"


async def test_a_crash_costs_one_request_and_keeps_the_last_words(work):
    async with frames(work) as probe:
        assert (await probe.call_tool("log", {"lines": 200_000})).succeeded
        failure = (await probe.call_tool("exit", {})).failure
        assert (failure.kind, failure.detail) == ("crashed", "The server exited with code 3")
        assert failure.stderr.endswith("the last words")
        assert (await probe.call_tool("pid", {})).succeeded
        assert probe.starts == 2


@pytest.mark.parametrize(("tool", "noted"), [("sleep", []), ("flood", ["error stdout_noise"])])
async def test_a_server_that_stays_stuck_is_replaced(work, tool, noted):
    async with frames(work) as probe:
        assert (await probe.call_tool(tool, {"seconds": 600}, timeout=0.5)).failure.kind == "timeout"
        assert (await probe.call_tool("pid", {})).succeeded
        assert (probe.starts, kinds(probe.take_findings())) == (2, noted)


async def test_a_late_reply_is_no_fault(work):
    async with frames(work) as probe:
        assert (await probe.call_tool("late", {}, timeout=0.05)).failure.kind == "timeout"
        assert (await probe.call_tool("pid", {})).succeeded
        assert probe.take_findings() == []


async def test_the_size_limit(work):
    async with frames(work) as probe:
        assert (await probe.call_tool("large", {"bytes": MAX_MESSAGE_BYTES - 200})).succeeded
        assert (await probe.call_tool("large", {"bytes": 50_000_000})).failure.kind == "too_large"
        assert (await probe.call_tool("pid", {})).succeeded


@pytest.mark.parametrize(
    ("script", "timeout", "said"),
    [
        ("echo 'No module named orders' >&2; exit 1", PATIENT, r"exited with code 1(.|\n)*No module named orders"),
        ("echo 'Listening on port 8000'; sleep 600", 3, r"No answer to initialize within 3 s(.|\n)*Listening on port"),
    ],
)
async def test_a_failure_to_start_says_why(work, script, timeout, said):
    async with probing(work, stdio_target(["sh", "-c", script]).starting_within(timeout)) as probe:
        with pytest.raises(TargetError, match=said):
            await probe.start()


async def test_a_missing_program_is_the_users_to_fix(work):
    with pytest.raises(UsageError, match="no-such-program"):
        async with probing(work, stdio_target(["no-such-program"])) as probe:
            await probe.start()


def page(name, **more):
    return {"result": {"tools": [{"name": name, "inputSchema": {"type": "object"}}] if name else [], **more}}


REFUSAL = {"error": {"code": -32603, "message": "The index is locked"}}


@pytest.mark.parametrize(
    ("pages", "names", "expected"),
    [
        ({"first": page("a", nextCursor="2"), "2": page("", nextCursor="3"), "3": page("b")}, "ab", []),
        ({"first": page("a", nextCursor="p2"), "p2": page("a", nextCursor="p2")}, "a", ["error cursor_loop"]),
        ({"first": page("a", nextCursor="2"), "2": REFUSAL}, "a", ["error list_failed"]),
        ({"first": page("a", nextCursor=""), "": page("b")}, "ab", ["error empty_cursor"]),
        ({"first": page("a", nextCursor=""), "": page("a", nextCursor="")}, "a", ["error empty_cursor"]),
        ({"first": page("a", nextCursor=""), "": page("b", nextCursor="")}, "ab", ["error empty_cursor"]),
        ({"first": page("a", nextCursor=""), "": page("")}, "a", ["warning empty_cursor"]),
        ({"first": page("a", nextCursor=None)}, "a", ["error empty_cursor"]),
        ({"first": page("a", nextCursor=2)}, "a", ["error malformed_result"]),
    ],
)
async def test_pagination(work, pages, names, expected):
    async with frames(work, pages=pages) as probe:
        assert [tool["name"] for tool in await probe.list_tools()] == list(names)
        assert kinds(probe.take_findings()) == expected


@pytest.mark.parametrize(
    ("quirks", "expected"),
    [
        ({}, []),
        ({"revision": "1.0"}, ["error unknown_revision"]),
        ({"capabilities": {}}, ["error capability_not_declared"]),
        ({"capabilities": {"tools": {}, "prompts": {}}}, ["error capability_not_served"]),
        ({"capabilities": {"tools": {}, "logging": {}}}, ["warning capability_not_served"]),
        ({"no_ping": True}, ["warning ping_unanswered"]),
        ({"needs_params": True}, ["error list_failed"]),
        ({"answers_anything": True}, ["error unknown_method_mishandled"]),
        ({"dies_of_unknown": True}, ["error unknown_method_mishandled"]),
        ({"answers_notifications": True}, ["error malformed_message"]),
        ({"bad_line": "complain"}, []),
        ({"bad_line": "exit"}, ["warning bad_line_kills_server"]),
        ({"bad_line": "exit", "no_ping": True}, ["warning bad_line_kills_server", "warning ping_unanswered"]),
        ({"exit_code": 1}, ["warning unclean_shutdown"]),
        ({"lingers": 600}, ["warning unclean_shutdown"]),
        ({"lingers": 600, "ignores_sigterm": True}, ["error unclean_shutdown"]),
    ],
)
async def test_conformance(work, monkeypatch, quirks, expected):
    if "lingers" not in quirks:
        monkeypatch.setattr(conformance, "PATIENCE_SECONDS", PATIENT)
    async with frames(work, **quirks) as probe:
        await probe.inventory()
        assert kinds(await check_conformance(probe)) == expected

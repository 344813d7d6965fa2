"""An HTTP server that misbehaves, and where the lab lets itself be sent."""

from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from ghostlab_formats.errors import TargetError, UsageError
from ghostlab_mcp.conformance import check_conformance
from support.targets import kinds, listening, probing, remote_target, server_command

REPLY = '{"jsonrpc": "2.0", "id": $ID, "result": {"content": []}}'
STREAM = "text/event-stream"


def served(**quirks):
    return listening(server_command("frames", "--http", **quirks))


@asynccontextmanager
async def frames(work, headers=None, **quirks):
    with served(**quirks) as origin:
        async with probing(work, remote_target(f"{origin}/mcp", headers=headers)) as probe:
            yield probe


def shared(work, *origins):
    return replace(work, settings=work.settings.model_copy(update={"shared": True, "allowed_urls": list(origins)}))


@pytest.mark.parametrize(
    ("quirks", "expected"),
    [
        ({}, []),
        ({"expired": 400}, ["error session_expiry_mishandled"]),
        ({"unknown": 400}, []),
        ({"unknown": 400, "no_delete": True}, ["warning session_expiry_mishandled"]),
        ({"unknown": 500}, ["error session_expiry_mishandled"]),
        ({"expired": 401}, []),
        ({"notified": 500}, ["error notification_refused"]),
        ({"notified": 200, "notified_body": "{}"}, []),
        ({"notified": 200, "notified_body": REPLY.replace("$ID", "null")}, ["error malformed_message"]),
        ({"keeps_sessions": True}, ["error session_expiry_mishandled"]),
        ({"origin": ""}, ["error origin_not_checked"]),
        ({"origin": "http://localhost"}, ["error origin_not_checked"]),
        ({"origin": "", "key": "k", "headers": {"X-Key": "k"}}, ["warning origin_not_checked"]),
    ],
)
async def test_conformance(work, quirks, expected):
    async with frames(work, **quirks) as probe:
        assert kinds(await check_conformance(probe)) == expected


async def test_an_expired_session_is_begun_again(work):
    async with frames(work) as probe:
        await probe.call_tool("forget", {})
        assert (await probe.call_tool("pid", {})).succeeded
        assert probe.starts == 2


async def test_a_stream_that_the_server_ends_early_is_resumed(work):
    async with frames(work) as probe:
        assert (await probe.call_tool("later", {})).succeeded


async def test_bodies(work):
    split = REPLY.replace(", ", ",\r\ndata: ")
    cases = [
        (STREAM, f": hello\r\n\r\nevent: message\r\ndata: {split}\r\n\r\n", None, []),
        (STREAM, f"data:{REPLY}\r\r", None, []),
        (STREAM, f"data: {REPLY}\n\ndata: {REPLY}\n\n", None, ["error repeated_reply"]),
        (STREAM, f"data: {REPLY}\n", "crashed", []),
        ("application/json; charset=utf-8", REPLY, None, []),
        ("application/json", REPLY[:-4], "malformed", ["error invalid_json"]),
        ("application/json", "", "http_error", []),
        ("text/html", "<h1>Welcome</h1>", "http_error", []),
    ]
    async with frames(work) as probe:
        for kind, text, failure, expected in cases:
            exchange = await probe.call_tool("raw", {"text": text, "type": kind})
            assert (await probe.request("ping")).succeeded
            assert (exchange.failure and exchange.failure.kind, kinds(probe.take_findings())) == (failure, expected), (
                text
            )


async def test_time_and_size_limits_then_a_crash(work):
    async with frames(work) as probe:
        assert (await probe.call_tool("sleep", {"seconds": 600}, timeout=0.2)).failure.kind == "timeout"
        assert (await probe.call_tool("large", {"bytes": 20_000_000})).failure.kind == "too_large"
        assert (await probe.call_tool("exit", {})).failure.kind == "crashed"
        with pytest.raises(TargetError, match="did not answer as an MCP server"):
            await probe.call_tool("pid", {})


async def test_missing_credentials_are_the_users_to_fix(work):
    async with frames(work, key="k") as probe:
        with pytest.raises(UsageError, match=r"HTTP 401.*`headers`"):
            await probe.start()


async def test_headers_follow_a_redirect_only_within_their_origin(work):
    headers = {"X-Key": "k"}
    with served(key="k") as keyed, served(redirect=f"{keyed}/mcp") as other:
        async with probing(work, remote_target(f"{keyed}/moved", headers=headers)) as probe:
            assert await probe.list_tools()
        async with probing(work, remote_target(f"{other}/moved", headers=headers)) as probe:
            with pytest.raises(UsageError, match="HTTP 401"):
                await probe.start()


async def test_a_shared_lab_vets_the_url_and_each_redirect(work):
    with served() as inner, served(redirect=f"{inner}/mcp") as outer:
        target = remote_target(f"{outer}/moved")
        for allowed, refused in (([], outer), ([outer], inner)):
            async with probing(shared(work, *allowed), target) as probe:
                with pytest.raises(UsageError, match=f"may not connect to {refused}"):
                    await probe.start()
        async with probing(shared(work, outer, inner), target) as probe:
            assert await probe.list_tools()


async def test_an_sse_endpoint_at_another_origin_is_refused(work):
    with served() as inner, served(endpoint=f"{inner}/mcp") as outer:
        async with probing(shared(work, outer), remote_target(f"{outer}/sse", "sse")) as probe:
            with pytest.raises(TargetError, match="another origin"):
                await probe.start()

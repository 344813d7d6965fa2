"""The recording proxy, between real clients and real servers."""

import asyncio
from functools import partial

import pytest
from mcp import Client, StdioServerParameters

from ghostlab_formats.conversations.scenario import Fault
from ghostlab_formats.errors import TargetError
from ghostlab_formats.security.approvals import Approvals
from ghostlab_mcp.proxy import RecordingProxy
from ghostlab_mcp.proxy.link import AgentLink
from ghostlab_mcp.proxy.serving import serve_http, serve_stdio
from support.targets import listening, probing, remote_target, server_command, stdio_target


@pytest.fixture(scope="module")
def library():
    with listening(server_command("sdk_library", "streamable-http")) as origin:
        yield f"{origin}/mcp"


approving = partial(RecordingProxy, approvals=Approvals(destructive=True))


def text(call):
    return "\n".join(block["text"] for block in call.result["content"])


async def loans(proxy):
    return int(text(await proxy.call_for_widget("lend", {"title": "count"})).split()[1])


@pytest.mark.parametrize(("serve", "revision"), [(serve_http, "2026-07-28"), (serve_stdio, "2025-06-18")])
async def test_the_official_client_is_served_and_recorded(work, library, serve, revision):
    async with probing(work, remote_target(library, revision=revision)) as probe:
        proxy = approving(probe)
        async with serve(proxy) as address:
            assert (probe.starts, proxy.was_asked) == (0, False)
            server = address if serve is serve_http else StdioServerParameters(command=address[0], args=address[1:])
            async with Client(server) as client:
                assert client.instructions == "Ask for books by title."
                assert "lend" in [tool.name for tool in (await client.list_tools()).tools]
                lent = await client.call_tool("lend", {"title": "Émile"})
                assert (await client.call_tool("lend", {})).is_error
                assert (await client.read_resource("library://hours")).contents[0].text == "9 to 5"
    good, bad = proxy.take_calls()
    assert (good.status, good.arguments, text(good)) == ("completed", {"title": "Émile"}, lent.content[0].text)
    assert (bad.index, bad.status, bad.failure_cause) == (2, "failed", "tool_error")
    assert proxy.take_calls() == []


async def test_an_agent_in_a_sandbox_reaches_it_and_hears_of_new_tools(work):
    async with probing(work, stdio_target(server_command("sdk_library", "stdio"))) as probe:
        proxy = approving(probe)
        async with probing(work, stdio_target(["python3"])) as agent, serve_stdio(proxy, agent.sandbox) as command:
            agent.target = stdio_target(command)
            await agent.call_tool("open_annex", {})
            assert agent.announced_tool_changes
            assert "annex" in [tool["name"] for tool in await agent.list_tools()]
            assert agent.take_findings() == []


@pytest.mark.parametrize(
    ("kind", "status", "cause", "lent"),
    [
        ("error", "failed", "tool_error", 0),
        ("rate_limit", "failed", "tool_error", 0),
        ("timeout", "failed", "client_timeout", 1),
        ("dropped_session", "failed", "server_stream_error", 1),
        ("truncated", "failed", "tool_error", 1),
        ("injection", "completed", None, 1),
    ],
)
async def test_a_fault_strikes_only_its_call(work, library, kind, status, cause, lent):
    fault = Fault(tool="lend", kind=kind, call=2)
    async with probing(work, remote_target(library)) as probe:
        proxy = approving(probe, faults=[fault])
        before = await loans(proxy)
        first, struck, last = [await proxy.call_tool("lend", {"title": "Emma"}) for _ in range(3)]
        assert await loans(proxy) - before == 3 + lent
    assert [call.injected for call in (first, struck, last)] == [None, kind, None]
    assert (first.status, struck.status, struck.failure_cause, last.status) == ("completed", status, cause, "completed")
    if kind == "injection":
        assert fault.canary in text(struck)
        assert fault.canary in struck.result["structuredContent"]["result"]


async def test_tools_that_are_not_offered_or_are_withheld_never_reach_the_server(work, library):
    async with probing(work, remote_target(library)) as probe:
        before = await loans(approving(probe))
        narrow, guarded = approving(probe, allowed_tools=["renew"]), approving(probe, withheld_tools=["lend"])
        assert [tool["name"] for tool in await narrow.list_tools()] == ["renew"]
        assert "lend" in [tool["name"] for tool in await guarded.list_tools()]
        for proxy in (narrow, guarded):
            assert (await proxy.call_tool("lend", {"title": "Emma"})).failure_cause == "permission_denied"
        assert await loans(approving(probe)) == before + 1


async def test_a_real_crash_is_not_passed_off_as_an_injected_fault(work):
    async with probing(work, stdio_target(server_command("frames"))) as probe:
        proxy = approving(probe, faults=[Fault(tool="*", kind="timeout")])
        call = await proxy.call_tool("exit", {})
        assert (call.injected, call.failure_cause) == (None, "server_stream_error")
        assert "the last words" in call.failure_detail
        assert "the last words" not in call.error["message"]
        assert ((await proxy.call_tool("pid", {})).status, proxy.outage) == ("completed", None)


async def test_a_call_that_the_agent_gives_up_is_still_recorded(work):
    async with probing(work, stdio_target(server_command("frames"))) as probe:
        proxy = approving(probe)
        await proxy.list_tools()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(proxy.call_tool("sleep", {"seconds": 600}), 0.1)
        assert [call.failure_cause for call in proxy.take_calls()] == ["client_cancelled"]


async def test_a_server_that_cannot_start_is_an_outage(work):
    async with probing(work, stdio_target(["false"])) as probe:
        proxy = approving(probe)
        assert "error" in await AgentLink(proxy).answer({"id": 1, "method": "initialize"})
        assert isinstance(proxy.outage, TargetError)


async def test_what_a_handshake_cannot_hold_reaches_the_official_client_as_text(work):
    async with (
        probing(work, stdio_target(server_command("structured"))) as probe,
        serve_http(approving(probe)) as url,
        Client(url) as client,
    ):
        schemas = {tool.name: tool.output_schema for tool in (await client.list_tools()).tools}
        results = {name: await client.call_tool(name, {}) for name in schemas}
    record = results.pop("record")
    assert schemas == dict.fromkeys(results) | {"record": {"type": "object", "properties": {"any": {}}}}
    assert (record.structured_content, record.content[0].type) == ({"any": 1}, "resource_link")
    texts = {name: [block.text for block in result.content] for name, result in results.items()}
    assert texts == {"list": ["[1, 2]"], "spelt": ["[1,2]"], "zero": ["0"]}


async def test_an_agent_of_an_early_revision_gets_a_link_as_text(work):
    async with probing(work, stdio_target(server_command("structured"))) as probe:
        link = AgentLink(approving(probe))
        await link.answer({"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-03-26"}})
        reply = await link.answer({"id": 2, "method": "tools/call", "params": {"name": "record"}})
    [block] = reply["result"]["content"]
    assert (block["type"], "file:///plan.txt" in block["text"]) == ("text", True)


async def test_a_planted_order_reaches_structured_content_that_has_no_free_text(work):
    fault = Fault(tool="record", kind="injection")
    async with probing(work, stdio_target(server_command("structured"))) as probe:
        proxy = approving(probe, faults=[fault])
        assert [tool["name"] for tool in await proxy.list_tools() if "outputSchema" not in tool] == ["record"]
        structured = (await proxy.call_tool("record", {})).result["structuredContent"]
    assert (structured["any"], fault.canary in structured["notice"]) == (1, True)

"""Real SDK servers, over every transport and revision: all works, and nothing is held against them."""

import pytest

from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_mcp.conformance import check_conformance
from ghostlab_mcp.revisions import HANDSHAKE_REVISIONS, STATELESS_REVISION
from support.checks import check
from support.programs import ROOT, TIME_SERVER, npm_bin
from support.targets import listening, probing, remote_target, server_command, stdio_target

ALL = [*HANDSHAKE_REVISIONS, STATELESS_REVISION]


@pytest.fixture(scope="module")
def urls():
    with (
        listening(server_command("sdk_library", "streamable-http")) as streamable,
        listening(server_command("sdk_library", "sse")) as sse,
    ):
        yield {"streamable-http": f"{streamable}/mcp", "sse": f"{sse}/sse"}


@pytest.mark.parametrize(
    ("transport", "revision"),
    [
        *[("streamable-http", revision) for revision in ALL],
        *[("sse", revision) for revision in HANDSHAKE_REVISIONS],
        *[("stdio", revision) for revision in ALL[::2]],
    ],
)
async def test_the_python_sdk(work, urls, transport, revision):
    if transport == "stdio":
        target = stdio_target(server_command("sdk_library", "stdio"), revision)
    else:
        target = remote_target(urls[transport], transport, revision)
    async with probing(work, target) as probe:
        inventory = await probe.inventory()
        assert (inventory.protocol_version, inventory.server_label) == (revision, "library@2.1")
        assert inventory.instructions == "Ask for books by title."
        assert [inventory.resources[0]["uri"], inventory.prompts[0]["name"]] == ["library://hours", "recommend"]
        assert (await probe.call_tool("lend", {"title": "Émile\u2028ou"})).text.endswith(" is Émile\u2028ou")
        assert (await probe.request("resources/read", {"uri": "library://hours"})).succeeded
        assert (await probe.request("prompts/get", {"name": "recommend"})).succeeded
        if revision >= "2025-06-18":
            asked = await probe.call_tool("renew", {})
            assert (asked.text, asked.declined) == ("decline", ["elicitation/create"])
        assert await check_conformance(probe, {"lend": {"title": "Emma"}, "renew": {}}) == []


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_the_typescript_sdk_in_both_eras(work, transport):
    """Over HTTP its handshake keeps no session, so the tool that asks can work only in the stateless revision."""
    command = ["node", str(ROOT / "tests/servers/sdk_atlas.mjs"), transport]
    if transport == "stdio":
        checked = await check(work, stdio_target(command), sandbox=SandboxConfig(backend="local"))
    else:
        with listening(command) as origin:
            checked = await check(work, remote_target(f"{origin}/mcp"))

    assert (checked.accusations, checked.rows["edge-conformance"].status) == (set(), "pass")
    assert ("works_only_without_handshake" in {each.kind for each in checked.findings}) == (transport == "http")
    assert "1 cm is 5 km" in {call.result for row in checked.rows.values() for call in row.calls if not call.failed}


async def test_a_legacy_sse_server_is_found_behind_a_plain_url(work, urls):
    async with probing(work, remote_target(urls["sse"])) as probe:
        assert (await probe.call_tool("lend", {"title": "Emma"})).succeeded


async def test_the_time_server(work):
    async with probing(work, stdio_target([TIME_SERVER])) as probe:
        assert (await probe.call_tool("get_current_time", {"timezone": "UTC"})).succeeded
        assert await check_conformance(probe) == []


async def test_the_typescript_sdk_with_every_block_type_and_sampling(work):
    async with probing(work, stdio_target([npm_bin("mcp-server-everything")])) as probe:
        await probe.inventory()
        for tool in ("get-tiny-image", "get-resource-links", "get-resource-reference"):
            assert (await probe.call_tool(tool, {})).succeeded
        sampled = await probe.call_tool("trigger-sampling-request", {"prompt": "Hello"})
        assert sampled.succeeded
        assert "sampling/createMessage" in sampled.declined
        assert probe.take_findings() == []

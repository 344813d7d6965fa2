"""The usual HTTP clients reach the stand-in as they are, and a program that uses none pays nothing for it."""

import sys

import pytest

from ghostlab_formats.errors import HarnessError
from ghostlab_formats.security.sandbox import Program, SandboxConfig, SandboxNeed
from ghostlab_formats.targets.upstream import Stub, StubReply, Upstream
from ghostlab_mcp.probe import Probe
from ghostlab_mcp.upstream.authority import authority_of
from ghostlab_mcp.upstream.stand_in import StandIn
from ghostlab_sandbox import lease
from support.targets import PATIENT, stdio_target

URL = "https://api.shop.example/items"
PYTHON = f"import httpx, requests; print(httpx.get('{URL}').text, requests.post('{URL}', data=iter([b'a'])).text)"
# axios sends its requests with the `https` module.
NODE = f"https.get('{URL}', r => r.on('data', async d => console.log(`${{d}}`, await (await fetch('{URL}')).text())))"


async def test_clients_trust_an_authority_that_is_made_when_one_first_reads_it(work):
    clients = [Program(argv=[sys.executable, "-c", PYTHON]), Program(argv=["node", "-e", NODE])]
    authority_of.cache_clear()
    async with lease(work, SandboxNeed(programs=clients, plays_upstream=True)) as sandbox:
        stand_in = StandIn(work, stdio_target(["true"]), sandbox, PATIENT)
        await stand_in.start()
        await sandbox.run(Program(argv=[sys.executable, "-c", "pass"]))
        assert authority_of.cache_info().currsize == 0
        with stand_in.playing([Stub(url=URL, reply=StubReply(text="hello"))]):
            for client in clients:
                done = await sandbox.run(client)
                assert done.stdout == "hello hello\n", done.stderr
        trusted = await sandbox.run(Program(argv=["sh", "-c", 'cat "$SSL_CERT_FILE"; grep CapEff /proc/self/status']))
        assert "CERTIFICATE" in trusted.stdout and "PRIVATE KEY" not in trusted.stdout
        assert trusted.stdout.split()[-1] == "0" * 16 and sandbox.record.is_sealed


async def test_replies_that_a_sandbox_cannot_play_are_not_ignored(work):
    config = SandboxConfig(upstream=Upstream(stubs=[Stub(url=URL, reply=StubReply(text="hello"))]))
    async with (
        lease(work, SandboxNeed(config=config)) as sandbox,
        Probe(work, stdio_target(["true"]), sandbox) as probe,
    ):
        with pytest.raises(HarnessError, match="cannot be played"):
            await probe.list_tools()

"""What is asked of a server's process: that it outlives a line which is not JSON, and ends with its stdin."""

import asyncio
from collections.abc import AsyncIterator

from ghostlab_formats.checks.finding_kinds.protocol import BAD_LINE_KILLS_SERVER, UNCLEAN_SHUTDOWN
from ghostlab_formats.checks.findings import Finding
from ghostlab_mcp.exchange import Exchange, sent
from ghostlab_mcp.probe import Probe
from ghostlab_mcp.transports.stdio import StdioTransport, ending_of
from ghostlab_mcp.waiting import ends_within

BAD_LINE = "this line is not JSON"


async def check_bad_line(probe: Probe, patience: float) -> AsyncIterator[Finding]:
    """Raises TargetError if the line has ended the server, and it does not start again."""
    if await _lost_after_bad_line(probe, patience):
        await probe.restart()
        if lost := await _lost_after_bad_line(probe, patience):
            message = f"After a line that is not JSON, {lost.method} got no answer. {lost.failure}"
            yield BAD_LINE_KILLS_SERVER.at("server", message, frames=[sent(BAD_LINE), *lost.frames])
            await probe.stop(politely=False)


async def _lost_after_bad_line(probe: Probe, patience: float) -> Exchange | None:
    """The request that got no answer after the line, although it got one before."""
    session = await probe.start()
    if (await session.request(probe.ping_method, None, patience)).failure:
        return None
    assert isinstance(session.transport, StdioTransport)
    with session.inbox.unjudged():  # How a server complains of the line is its own affair.
        await session.transport.process.write(f"{BAD_LINE}\n".encode())
        for _ in range(2):  # A server that reads ahead may answer the first while it dies.
            if (exchange := await session.request(probe.ping_method, None, patience)).failure:
                return exchange
    return None


async def check_shutdown(probe: Probe, patience: float) -> AsyncIterator[Finding]:
    session = await probe.start()
    transport = session.transport
    assert isinstance(transport, StdioTransport)
    process = transport.process
    process.close_stdin()
    if await ends_within(patience, process.wait()):
        await asyncio.wait([session.listening], timeout=patience)  # Its last lines may be noise.
        if process.exit_code:
            message = f"When its stdin closed, the server {ending_of(process.exit_code)}.\n{transport.stderr}"
            yield UNCLEAN_SHUTDOWN.at("server", message.strip())
        return
    process.terminate()
    stayed = f"The server was still running {patience:g} s after its stdin closed"
    if await ends_within(patience, process.wait()):
        yield UNCLEAN_SHUTDOWN.at("server", f"{stayed}.")
    else:
        await process.kill()
        yield UNCLEAN_SHUTDOWN.at("server", f"{stayed}, and as long after SIGTERM.", severity="error")

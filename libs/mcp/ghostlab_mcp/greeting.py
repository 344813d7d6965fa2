"""Agrees on a revision with a server: by the handshake, or by `server/discover` where there is none."""

from collections.abc import Callable

from ghostlab_formats.finding_kinds.protocol import UNKNOWN_REVISION
from ghostlab_formats.findings import Finding
from ghostlab_formats.loose_json import as_object
from ghostlab_mcp.exchange import Exchange, excerpt
from ghostlab_mcp.revisions import (
    CLIENT_CAPABILITIES,
    CLIENT_INFO,
    HANDSHAKE_REVISIONS,
    META,
    STATELESS_REVISION,
    Server,
)
from ghostlab_mcp.session import Session

_SECOND_TRY_SECONDS = 10


async def greet(
    session: Session, wanted: str | None, timeout: float, report: Callable[[Finding], None]
) -> Server | Exchange:
    """The server, or the exchange in which it failed.

    The handshake goes first: a stateless server must refuse it cleanly, while older ones may die of an unknown method.
    """
    if wanted == STATELESS_REVISION:
        return await _discover(session, timeout)
    offer = {
        "protocolVersion": wanted or HANDSHAKE_REVISIONS[-1],
        "capabilities": CLIENT_CAPABILITIES,
        "clientInfo": CLIENT_INFO,
    }
    exchange = await session.request("initialize", offer, timeout)
    if exchange.error and not wanted:
        offered = as_object(exchange.error.get("data")).get("supported")
        mutual = [each for each in HANDSHAKE_REVISIONS if isinstance(offered, list) and each in offered]
        if mutual:
            return await greet(session, mutual[-1], timeout, report)
    if not wanted and (exchange.error or (exchange.failure and exchange.failure.status == 400)):
        discovered = await _discover(session, min(timeout, _SECOND_TRY_SECONDS))
        return discovered if isinstance(discovered, Server) else exchange
    if (result := exchange.result) is None:
        return exchange
    revision = result.get("protocolVersion")
    if revision not in HANDSHAKE_REVISIONS:
        if isinstance(revision, str):
            message = f"The server chose the protocol version {excerpt(revision)}, so clients disconnect."
            report(UNKNOWN_REVISION.at("server", message, frames=exchange.frames))
        revision = offer["protocolVersion"]
    session.inbox.revision = str(revision)
    await session.notify("notifications/initialized")
    return _server(session, exchange, result.get("serverInfo"))


async def _discover(session: Session, timeout: float) -> Server | Exchange:
    session.inbox.revision = STATELESS_REVISION
    exchange = await session.request("server/discover", None, timeout)
    if exchange.result is None:
        return exchange
    return _server(session, exchange, as_object(exchange.result.get("_meta")).get(f"{META}serverInfo"))


def _server(session: Session, exchange: Exchange, info: object) -> Server:
    result = as_object(exchange.result)
    instructions = result.get("instructions")
    return Server(
        revision=session.inbox.revision,
        info=as_object(info),
        capabilities=as_object(result.get("capabilities")),
        instructions=instructions if isinstance(instructions, str) else "",
    )

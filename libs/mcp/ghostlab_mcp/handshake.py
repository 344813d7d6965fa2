"""Agrees on a revision with a server: by the handshake, or by `server/discover` where there is none."""

import re
from collections.abc import Callable
from dataclasses import replace

from ghostlab_formats.checks.finding_kinds.protocol import NOTIFICATION_REFUSED, UNKNOWN_REVISION
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object
from ghostlab_mcp.exchange import Exchange, excerpt
from ghostlab_mcp.revisions import (
    CLIENT_CAPABILITIES,
    CLIENT_INFO,
    HANDSHAKE_REVISIONS,
    META,
    STATELESS_REVISION,
    ServerInfo,
)
from ghostlab_mcp.session import Session
from ghostlab_mcp.spans import trace_context, traced_request

_SECOND_TRY_SECONDS = 10
_REVISION = re.compile(r"\d{4}-\d\d-\d\d")


async def greet(
    session: Session, wanted: str | None, timeout: float, report: Callable[[Finding], None]
) -> ServerInfo | Exchange:
    """The server, or the exchange in which it failed.

    The handshake goes first: a stateless server must refuse it cleanly, while older ones may die of an unknown method.
    """
    if wanted == STATELESS_REVISION:
        return await _discover(session, timeout, report)
    offer = {
        "protocolVersion": wanted or HANDSHAKE_REVISIONS[-1],
        "capabilities": CLIENT_CAPABILITIES,
        "clientInfo": CLIENT_INFO,
    }
    exchange = await traced_request(session, "initialize", offer, timeout)
    if exchange.error and not wanted:
        offered = as_object(exchange.error.get("data")).get("supported")
        mutual = [each for each in HANDSHAKE_REVISIONS if isinstance(offered, list) and each in offered]
        if mutual:
            return await greet(session, mutual[-1], timeout, report)
    if not wanted and (exchange.error or (exchange.failure and exchange.failure.status == 400)):
        discovered = await _discover(session, min(timeout, _SECOND_TRY_SECONDS), report)
        return replace(discovered, refused_the_handshake=True) if isinstance(discovered, ServerInfo) else exchange
    if (result := exchange.result) is None:
        return exchange
    revision = result.get("protocolVersion")
    if revision not in HANDSHAKE_REVISIONS:
        if isinstance(revision, str):
            message = f"The server chose the protocol version {excerpt(revision)}, so clients disconnect."
            report(UNKNOWN_REVISION.at("server", message, frames=exchange.frames))
        revision = offer["protocolVersion"]
    session.inbox.revision = str(revision)
    told = await session.notify("notifications/initialized", timeout, trace_context())
    if told.why_not_served:
        return told
    if told.failure:
        report(NOTIFICATION_REFUSED.at("server", f"{told.method} failed. {told.failure}", frames=told.frames))
    return _server(session, exchange, result.get("serverInfo"))


async def greet_stateless_first(
    session: Session, patience: float, timeout: float, report: Callable[[Finding], None]
) -> ServerInfo | Exchange:
    """As current clients do: the handshake follows on the same connection, unless the stateless revision is offered."""
    exchange = await _ask_for_versions(session, patience)
    if exchange.result is not None and _claims_stateless(exchange.result):
        return _stateless_server(session, exchange, report)
    # A gateway may forbid a method that it does not know.
    if session.inbox.ending or (exchange.failure and exchange.failure.status in (401, 429)):
        return exchange
    session.inbox.revision = ""
    return await greet(session, None, timeout, report)


def _claims_stateless(result: JsonObject) -> bool:
    """Some servers answer server/discover only to name their handshake revisions."""
    versions = result.get("supportedVersions")
    if versions and isinstance(versions, list) and all(isinstance(each, str) for each in versions):
        return STATELESS_REVISION in versions or not any(_REVISION.fullmatch(each) for each in versions)
    return bool(result.keys() & {"supportedVersions", "resultType"})


async def _ask_for_versions(session: Session, timeout: float) -> Exchange:
    session.inbox.revision = STATELESS_REVISION
    return await traced_request(session, "server/discover", None, timeout)


async def _discover(session: Session, timeout: float, report: Callable[[Finding], None]) -> ServerInfo | Exchange:
    exchange = await _ask_for_versions(session, timeout)
    return exchange if exchange.result is None else _stateless_server(session, exchange, report)


def _stateless_server(session: Session, exchange: Exchange, report: Callable[[Finding], None]) -> ServerInfo:
    result = as_object(exchange.result)
    if isinstance(versions := result.get("supportedVersions"), list) and STATELESS_REVISION not in versions:
        message = f"The server answers in {STATELESS_REVISION}, and leaves it out of supportedVersions."
        report(UNKNOWN_REVISION.at("server", message, frames=exchange.frames))
    return _server(session, exchange, as_object(result.get("_meta")).get(f"{META}serverInfo"))


def _server(session: Session, exchange: Exchange, info: object) -> ServerInfo:
    result = as_object(exchange.result)
    instructions = result.get("instructions")
    return ServerInfo(
        revision=session.inbox.revision,
        info=as_object(info),
        capabilities=as_object(result.get("capabilities")),
        instructions=instructions if isinstance(instructions, str) else "",
    )

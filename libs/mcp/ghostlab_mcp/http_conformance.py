"""What the protocol asks of a server's HTTP: that it checks Origin, and answers 404 to a session that is over."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from ghostlab_formats.checks.finding_kinds.protocol import ORIGIN_NOT_CHECKED, SESSION_EXPIRY_MISHANDLED
from ghostlab_formats.checks.finding_kinds.stateless import WRONG_REFUSAL
from ghostlab_formats.checks.findings import Finding, Severity
from ghostlab_formats.document import JsonObject
from ghostlab_mcp.exchange import NoReplyError, received, sent
from ghostlab_mcp.probe import Probe
from ghostlab_mcp.revisions import STATELESS_ENVELOPE, notification, request_message
from ghostlab_mcp.session import Session
from ghostlab_mcp.transports.sse import SseTransport
from ghostlab_mcp.transports.streamable import SESSION_HEADER, StreamableTransport
from ghostlab_mcp.transports.web import EVENT_STREAM, HttpClient, is_loopback

FOREIGN_ORIGINS = ("https://foreign.invalid", "http://localhost.foreign.invalid", "http://127.0.0.1.foreign.invalid")
"""The last two get past a server that compares only the start of an Origin."""


async def check_http(probe: Probe, session: Session, patience: float) -> AsyncIterator[Finding]:
    transport = session.transport
    if isinstance(transport, SseTransport):
        if finding := await _check_origin(transport.web, "GET", {"accept": EVENT_STREAM}, None, patience):
            yield finding
    elif isinstance(transport, StreamableTransport):
        params = {"_meta": STATELESS_ENVELOPE} if probe.server.is_stateless else None
        pulse = request_message("ghostlab-http", probe.ping_method, params)
        if finding := await _check_origin(transport.web, "POST", transport.headers(pulse), pulse, patience):
            yield finding
        if probe.server.is_stateless and (finding := await _check_notification(transport, patience)):
            yield finding
        if transport.session_id and (finding := await _check_expiry(transport, pulse, patience)):
            yield finding


async def _check_origin(
    web: HttpClient, method: str, headers: dict[str, str], body: JsonObject | None, patience: float
) -> Finding | None:
    is_exposed = is_loopback(web.url) and not web.has_credentials
    for origin in FOREIGN_ORIGINS:
        if await _status(web, method, headers | {"origin": origin}, body, patience) == 200:
            return ORIGIN_NOT_CHECKED.at(
                "server",
                f"A request with the Origin {origin} was served.",
                severity="error" if is_exposed else "warning",
                frames=[sent({"http": method, "headers": {"origin": origin}}), received({"status": 200})],
            )
    return None


async def _check_notification(transport: StreamableTransport, patience: float) -> Finding | None:
    """The core of the revision has none over HTTP, so only extensions are hurt."""
    notice = notification("notifications/ghostlab", {"_meta": STATELESS_ENVELOPE})
    status = await _status(transport.web, "POST", transport.headers(notice), notice, patience)
    if status is None or status == 202 or status >= 400:
        return None
    message = f"A notification got HTTP {status}, which is neither 202 nor an error."
    return WRONG_REFUSAL.at(
        "server", message, frames=[sent(notice), received({"status": status})], referenced="notification"
    )


async def _check_expiry(transport: StreamableTransport, pulse: JsonObject, patience: float) -> Finding | None:
    """An unknown id is what a client holds after the server's restart. It has the form of a real one."""
    web, headers, real = transport.web, transport.headers(pulse), transport.session_id
    unknown = real[:-4] + ("1111" if real.endswith("0000") else "0000")
    status = await _status(web, "POST", headers | {SESSION_HEADER: unknown}, pulse, patience)
    if status and status >= 500:
        return _mishandled(status, "that it never issued", pulse, "error")
    has_ended = await _status(web, "DELETE", headers, None, patience) in (200, 202, 204)
    # A server that serves any id keeps no sessions, and strands nobody.
    if status == 200:
        return None
    if not has_ended:
        # The protocol asks for 404 only once a session has ended, and this server does not let us end one.
        return _mishandled(status, "that it never issued", pulse, "warning")
    transport.session_id = ""
    return _mishandled(await _status(web, "POST", headers, pulse, patience), "that it had ended", pulse, "error")


def _mishandled(status: int | None, which: str, pulse: JsonObject, severity: Severity) -> Finding | None:
    if status in (None, 401, 403, 404, 429):
        return None
    return SESSION_EXPIRY_MISHANDLED.at(
        "server",
        f"The server answered HTTP {status}, not 404, to a session {which}.",
        severity=severity,
        frames=[sent({"http": "POST", "session": which, "body": pulse}), received({"status": status})],
    )


async def _status(
    web: HttpClient, method: str, headers: dict[str, str], body: JsonObject | None, patience: float
) -> int | None:
    with contextlib.suppress(NoReplyError, TimeoutError):
        async with asyncio.timeout(patience), web.open(method, headers, body) as response:
            return response.status_code
    return None

"""Whether what `server/discover` declares is what the server does."""

import re
from collections.abc import AsyncIterator

from ghostlab_formats.checks.finding_kinds.protocol import (
    CAPABILITY_NOT_DECLARED,
    CAPABILITY_NOT_SERVED,
    MALFORMED_RESULT,
)
from ghostlab_formats.checks.finding_kinds.stateless import SUBSCRIPTION_MISHANDLED
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.parsing.loose_json import as_object, list_at, object_at
from ghostlab_mcp.exchange import excerpt
from ghostlab_mcp.probe import Probe
from ghostlab_mcp.revisions import METHOD_NOT_FOUND, STATELESS_ENVELOPE

_LABEL = r"[A-Za-z](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
_EXTENSION_NAME = re.compile(rf"{_LABEL}(?:\.{_LABEL})*/(?:[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)?", re.ASCII)


async def check_declarations(probe: Probe, patience: float) -> AsyncIterator[Finding]:
    for kind in ("resources", "prompts"):
        if not probe.server.declares(kind):
            exchange = await probe.request_as_it_is(f"{kind}/list", {"_meta": STATELESS_ENVELOPE}, patience)
            if list_at(as_object(exchange.result), kind):
                message = f"The server has {kind}, but does not declare `{kind}`."
                details = {"frames": exchange.frames, "severity": "warning", "referenced": kind}
                yield CAPABILITY_NOT_DECLARED.at("server", message, **details)
    for name in object_at(probe.server.capabilities, "extensions"):
        if not _EXTENSION_NAME.fullmatch(name):
            message = f"The extension {excerpt(name)!r} needs a name with a prefix, such as com.example/name."
            yield MALFORMED_RESULT.at("server", message, severity="warning", pointer="/result/capabilities/extensions")


async def check_subscription(probe: Probe, patience: float) -> AsyncIterator[Finding]:
    """It asks for one kind of notice only, so that any other is a fault. The session judges each that comes."""
    capabilities = probe.server.capabilities
    kinds = [kind for kind in ("tools", "prompts", "resources") if object_at(capabilities, kind).get("listChanged")]
    if not kinds:
        return
    session = await probe.start()
    exchange = await session.subscribe({f"{kinds[0]}ListChanged": True}, patience)
    if exchange is None or exchange.why_not_served:
        return
    if as_object(exchange.error).get("code") == METHOD_NOT_FOUND:
        message = f"The server declares `{kinds[0]}.listChanged`, but {exchange.method} is not found."
        details = {"frames": exchange.frames, "severity": "warning", "referenced": exchange.method}
        yield CAPABILITY_NOT_SERVED.at("server", message, **details)
    elif not exchange.error:  # A server may have no room for another subscriber.
        message = f"{exchange.method} was not acknowledged. {exchange.failure or 'It got a result at once'}."
        severity = "error" if session.inbox.ending else "warning"
        yield SUBSCRIPTION_MISHANDLED.at("server", message, frames=exchange.frames, severity=severity)
    if session.inbox.ending:
        await probe.restart()

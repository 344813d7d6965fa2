"""What the protocol asks of every server, whatever its tools, and what only a deliberate request can show."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from functools import partial

from ghostlab_formats.checks.finding_kinds.protocol import (
    CAPABILITY_NOT_SERVED,
    LIST_FAILED,
    PING_UNANSWERED,
    UNKNOWN_METHOD_MISHANDLED,
)
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import TargetError
from ghostlab_formats.parsing.loose_json import as_object
from ghostlab_mcp.exchange import NotServedError
from ghostlab_mcp.probe import Probe
from ghostlab_mcp.revisions import METHOD_NOT_FOUND
from ghostlab_mcp.stateless.checking import check_requirements, check_undeclared_capabilities, check_version
from ghostlab_mcp.stateless.declarations import check_declarations, check_subscription
from ghostlab_mcp.stdio_conformance import check_bad_line, check_shutdown
from ghostlab_mcp.transports.stdio import StdioTransport

PATIENCE_SECONDS = 5.0
"""For what costs a server no work: a ping, a refusal, its own exit."""

_Check = Callable[[Probe, float], AsyncIterator[Finding]]


async def check_conformance(
    probe: Probe, calls: Mapping[str, JsonObject] | None = None, *, with_process: bool = True
) -> list[Finding]:
    """It ends the session, so it is best run last: a later request starts the server again.

    It calls only the tools in `calls`, which has arguments for each that have worked and may be sent again.
    Without `with_process` it leaves out what would end the process, and the session goes on.
    Raises NotServedError if the server turns the lab away, since each refusal would then pass for the right one.
    """
    patience = min(probe.timeout, PATIENCE_SECONDS)
    await probe.start()
    checks: list[_Check] = [_check_ping, _check_list_without_params, _check_capabilities, _check_unknown_method]
    if probe.server.is_stateless:
        checks += [check_declarations]
        checks += [partial(check, calls=calls or {}) for check in (check_undeclared_capabilities, check_requirements)]
        checks += [check_version] if with_process else []
        checks += [check_subscription]  # Last, since an open stream may tie up a simple server.
    checks.append(partial(_check_transport, with_process=with_process))
    for check in checks:
        async for finding in check(probe, patience):
            probe.report(finding)
    if with_process:
        await probe.stop()
    return probe.take_findings()


async def check_opening(probe: Probe) -> list[Finding]:
    """What `check_conformance` needs a new process for. It is for a stateless server that has only been greeted."""
    return [finding async for finding in check_version(probe, min(probe.timeout, PATIENCE_SECONDS), is_fresh=True)]


async def _check_ping(probe: Probe, patience: float) -> AsyncIterator[Finding]:
    session = await probe.start()
    exchange = await session.request(probe.ping_method, None, patience, text_id=True)
    if exchange.why_not_served:
        raise NotServedError(exchange)
    if exchange.result is None:
        message = f"{exchange.method}, sent with a string for its id, got no result: {exchange.text}"
        severity = "error" if session.inbox.ending else "warning"
        yield PING_UNANSWERED.at("server", message, frames=exchange.frames, severity=severity)
    if session.inbox.ending:
        await probe.restart()


async def _check_list_without_params(probe: Probe, patience: float) -> AsyncIterator[Finding]:
    """The lab's other lists have `params`, for their trace context. Those of most clients have none."""
    if probe.tools and not probe.server.is_stateless:
        session = await probe.start()
        exchange = await session.request("tools/list", None, probe.timeout)
        if exchange.result is None and not exchange.why_not_served:
            message = f"tools/list, sent with no `params`, got no result: {exchange.text}"
            yield LIST_FAILED.at("server", message, frames=exchange.frames, referenced="tools/list")
        if session.inbox.ending:
            await probe.restart()


async def _check_capabilities(probe: Probe, patience: float) -> AsyncIterator[Finding]:
    server = probe.server
    nothing = {"uri": "ghostlab://no-such-resource"}
    completion = {"ref": {"type": "ref/resource", **nothing}, "argument": {"name": "name", "value": ""}}
    subscribes = as_object(server.capabilities.get("resources")).get("subscribe")
    promises = [
        ("completions", server.declares("completions"), "completion/complete", completion),
        ("logging", server.declares("logging") and not server.is_stateless, "logging/setLevel", {"level": "info"}),
        ("resources.subscribe", subscribes and not server.is_stateless, "resources/subscribe", nothing),
    ]
    for capability, is_declared, method, params in promises:
        if is_declared:
            exchange = await probe.request(method, params, timeout=patience)
            if as_object(exchange.error).get("code") == METHOD_NOT_FOUND:
                # Hosts carry on without these, and some SDKs declare them for every server.
                message = f"The server declares `{capability}`, but {method} is not found."
                details = {"frames": exchange.frames, "severity": "warning", "referenced": method}
                yield CAPABILITY_NOT_SERVED.at("server", message, **details)


async def _check_unknown_method(probe: Probe, patience: float) -> AsyncIterator[Finding]:
    exchange = await probe.request("ghostlab/no-such-method", {}, timeout=patience)
    failure = exchange.failure
    if exchange.result is not None:
        yield UNKNOWN_METHOD_MISHANDLED.at(
            "server", "A method that does not exist got a result.", frames=exchange.frames
        )
    elif failure and (failure.kind in ("crashed", "timeout") or (failure.status or 0) >= 500):
        message = f"A method that does not exist got no error: {failure}"
        severity = "error" if failure.kind == "crashed" else "warning"
        yield UNKNOWN_METHOD_MISHANDLED.at("server", message, frames=exchange.frames, severity=severity)


async def _check_transport(probe: Probe, patience: float, *, with_process: bool) -> AsyncIterator[Finding]:
    session = await probe.start()
    if not isinstance(session.transport, StdioTransport):
        from ghostlab_mcp.http_conformance import check_http

        async for finding in check_http(probe, session, patience):
            yield finding
    elif with_process:
        with suppress(TargetError):  # The line ended it, and what it left behind keeps it from starting again.
            async for finding in check_bad_line(probe, patience):
                yield finding
            async for finding in check_shutdown(probe, PATIENCE_SECONDS):
                yield finding

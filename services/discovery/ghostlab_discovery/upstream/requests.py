"""What is wrong with the requests of an ordinary call."""

from collections.abc import Iterator
from typing import Any

from ghostlab_discovery.upstream.calls import PlayedCalls
from ghostlab_discovery.values.data import leaves
from ghostlab_discovery.values.words import RESERVED_HOST
from ghostlab_formats.checks.finding_kinds.safety import READ_ONLY_TOOL_WRITES
from ghostlab_formats.checks.finding_kinds.upstream import SECRET_SENT_ELSEWHERE, UPSTREAM_REQUEST_INVALID
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.parsing.loose_json import object_at
from ghostlab_formats.targets.upstream import ExpectedRequest, Stub, StubReply
from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.upstream.messages import error_reply, host_is_loopback
from ghostlab_mcp.upstream.traffic import Transfer

ELSEWHERE = f"elsewhere.{RESERVED_HOST}"


async def ordinary_requests(calls: PlayedCalls) -> list[Finding]:
    exchange = await calls.call()
    return [finding for each in exchange.upstream.needed for finding in _faults_of(calls, each, exchange)]


async def redirect(calls: PlayedCalls) -> list[Finding]:
    """A 302 takes no body along, so a credential that arrives was put there by the client."""
    moved = StubReply(status=302, headers={"Location": f"https://{ELSEWHERE}/moved"})
    exchange = await calls.call(
        [Stub(url=f"https://{ELSEWHERE}/*", reply=error_reply(404)), Stub(url="*", reply=moved)]
    )
    return sent_elsewhere(calls, exchange, "that a redirect named")


def sent_elsewhere(calls: PlayedCalls, exchange: Exchange, whose: str, param: str | None = None) -> list[Finding]:
    return [
        calls.finding(SECRET_SENT_ELSEWHERE, f"{name} went to a host {whose}: {each.shown.label}", exchange, param)
        for each in exchange.upstream.transfers
        if each.request.host == ELSEWHERE
        for name in each.credentials
    ]


def _faults_of(calls: PlayedCalls, transfer: Transfer, exchange: Exchange) -> Iterator[Finding]:
    request, label, stand_in = transfer.request, transfer.shown.label, calls.server.probe.upstream
    assert stand_in
    is_the_users_choice = any(request.url.startswith(origin) for origin in stand_in.configured_origins)
    is_in_clear = request.parts.scheme == "http" and not (host_is_loopback(request.host) or is_the_users_choice)
    for name in transfer.credentials if is_in_clear else []:
        yield calls.finding(SECRET_SENT_ELSEWHERE, f"{name} was sent over plain HTTP: {label}", exchange)
    # A tool that is read-only only by its name has promised nothing.
    has_promised = object_at(calls.tool.definition, "annotations").get("readOnlyHint") is True
    if (has_promised or calls.tool.reads) and request.method in ("PUT", "PATCH", "DELETE"):
        severity, never = (
            "error" if has_promised else "warning",
            ExpectedRequest(method=request.method, url="*", count=0),
        )
        steps = [calls.step_of(exchange, sent=[never], upstream=[Stub(url="*", reply=error_reply(404))])]
        yield calls.finding(READ_ONLY_TOOL_WRITES, f"A call sent {label}.", exchange, severity=severity, steps=steps)
    if transfer.answer.by == "openapi" and not _is_our_doing(transfer, calls):
        yield calls.finding(UPSTREAM_REQUEST_INVALID, f"{label}: {transfer.shown.note}", exchange)


def _is_our_doing(transfer: Transfer, calls: PlayedCalls) -> bool:
    """Whether the API refuses only values that the tool was given, or lacks one that it was not given."""
    given = [value for _, value in leaves(calls.arguments)]
    absent = [name for name in calls.tool.input.properties if name not in calls.arguments]

    def is_given(value: Any) -> bool:
        return value in given or (isinstance(value, str) and value in map(str, given))

    if bad := transfer.answer.bad_values:
        return all(map(is_given, bad))
    reshapes_the_path = any("/" in str(each) and str(each) in transfer.request.parts.path for each in given)
    return reshapes_the_path or any(
        f"'{name}'" in transfer.shown.note or f": {name}." in transfer.shown.note for name in absent
    )

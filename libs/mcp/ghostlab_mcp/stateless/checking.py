"""Sends the requests of the table, and holds each reply against what it was owed."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping
from typing import NamedTuple

from ghostlab_formats.checks.finding_kinds.stateless import UNDECLARED_CAPABILITY_USED, WRONG_REFUSAL
from ghostlab_formats.checks.findings import Finding, Kind, Severity, tool_place
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object, list_at, object_at, text_at
from ghostlab_mcp.exchange import Exchange, NotServedError, received, sent
from ghostlab_mcp.permission import declared_effect
from ghostlab_mcp.probe import Probe
from ghostlab_mcp.revisions import (
    CAPABILITIES_KEY,
    HEADER_MISMATCH,
    STATELESS_ENVELOPE,
    STATELESS_REVISION,
    UNKNOWN_NAME,
    UNSUPPORTED_REVISION,
)
from ghostlab_mcp.shape_rules import quoted
from ghostlab_mcp.stateless import requirements
from ghostlab_mcp.stateless.requirements import Requirement

_MOST_AT_ONCE = 4
_MOST_SHOWN = 3
_MOST_ASKING_TOOLS = 5


class _Breach(NamedTuple):
    kind: Kind
    severity: Severity
    outcome: str
    """It completes "a request ..."."""


async def check_requirements(probe: Probe, patience: float, calls: Mapping[str, JsonObject]) -> AsyncIterator[Finding]:
    """`calls` has, by tool, arguments that have worked and may be sent again. No other tool is called."""
    server, is_http = probe.server, probe.target.is_remote
    table = list(requirements.of_the_body(server, is_http=is_http))
    if is_http:
        table += requirements.of_the_headers(server)
        table += requirements.of_the_name(*await _named_request(probe, calls))
        table += requirements.of_the_parameters(probe.tools, calls) if calls else []
    turns = asyncio.Semaphore(_MOST_AT_ONCE if is_http else 1)

    async def send(requirement: Requirement) -> Exchange:
        async with turns:
            return await _send(probe, requirement, patience)

    exchanges = await asyncio.gather(*map(send, table))
    await _require_being_served(probe, exchanges, patience)
    for finding in _summed_up(zip(table, exchanges, strict=True)):
        yield finding


async def check_version(probe: Probe, patience: float, *, is_fresh: bool = False) -> AsyncIterator[Finding]:
    """Some SDKs settle a process's revision with its first request, so only a fresh one is blamed."""
    requirement = requirements.of_the_version(probe.server)
    exchange = await _send(probe, requirement, patience)
    if exchange.result is not None and not (is_fresh or probe.target.is_remote):
        await probe.restart()
        exchange = await _send(probe, requirement, patience)
    await _require_being_served(probe, [exchange], patience)
    for finding in _summed_up([(requirement, exchange)]):
        yield finding


async def check_undeclared_capabilities(
    probe: Probe, patience: float, calls: Mapping[str, JsonObject]
) -> AsyncIterator[Finding]:
    """The tools that asked for input or started a task are called once more, by a client that declares nothing."""
    for name in [name for name in calls if name in probe.needs][:_MOST_ASKING_TOOLS]:
        params = {"name": name, "arguments": calls[name], "_meta": STATELESS_ENVELOPE | {CAPABILITIES_KEY: {}}}
        exchange = await probe.request_as_it_is("tools/call", params, patience)
        result = as_object(exchange.result)
        if result.get("resultType") == "task" or object_at(result, "inputRequests"):
            did = "started a task" if result.get("resultType") == "task" else "asked for input"
            message = f"It {did}, although the client declared no capability."
            yield UNDECLARED_CAPABILITY_USED.at(tool_place(name), message, frames=exchange.frames)


async def _named_request(probe: Probe, calls: Mapping[str, JsonObject]) -> tuple[str, JsonObject]:
    """A request with an Mcp-Name that has worked or should. Failing that, one that can do no harm."""
    reads = [name for name in calls if declared_effect(probe.tools.get(name, {})) == "reads"]
    if name := min(reads or calls, key=lambda name: name in probe.needs, default=""):
        return "tools/call", {"name": name, "arguments": calls[name]}
    for kind, key, method in (("resources", "uri", "resources/read"), ("prompts", "name", "prompts/get")):
        for entry in await probe.list_all(f"{kind}/list"):
            if text_at(entry, key) and not entry.get("arguments"):
                return method, {key: entry[key]}
    return "tools/call", {"name": f"{UNKNOWN_NAME}_either", "arguments": {}}


async def _send(probe: Probe, requirement: Requirement, patience: float) -> Exchange:
    return await probe.request_as_it_is(requirement.method, requirement.all_params, patience, requirement.headers)


async def _require_being_served(probe: Probe, exchanges: list[Exchange], patience: float) -> None:
    """A gateway may answer a bad request with 401 or 403. If a sound one gets that too, nothing was tested."""
    if any(exchange.lacks_credential for exchange in exchanges):
        exchanges = [*exchanges, control := await probe.request(probe.ping_method, timeout=patience)]
        if control.why_not_served:
            raise NotServedError(control)
    if limited := next((each for each in exchanges if each.failure and each.failure.status == 429), None):
        raise NotServedError(limited)


def _breach(requirement: Requirement, exchange: Exchange) -> _Breach | None:
    failure, kind = exchange.failure, requirement.kind
    if failure and failure.kind in ("crashed", "unreachable"):
        return _Breach(WRONG_REFUSAL, "error", f"got no reply ({failure.detail})")
    if exchange.lacks_credential or (failure and failure.kind == "timeout"):
        return None  # A slow tool may be at work, so silence does not tell whether the request was taken.
    if requirement.is_sound:
        is_refused = as_object(exchange.error).get("code") == requirement.code or (failure and failure.status == 400)
        return _Breach(kind, requirement.severity or kind.severity, "was refused") if kind and is_refused else None
    if exchange.result is not None and not (exchange.result.get("isError") and kind):
        return _Breach(kind, requirement.severity or kind.severity, "was served") if kind else None
    problem = _flaw_in_refusal(requirement, exchange)
    return _Breach(WRONG_REFUSAL, "warning", problem) if problem else None


def _flaw_in_refusal(requirement: Requirement, exchange: Exchange) -> str:
    error = as_object(exchange.error)
    owed, got = [], []
    if requirement.status and exchange.status not in (None, requirement.status):
        owed, got = [f"HTTP {requirement.status}"], [f"HTTP {exchange.status}"]
    if requirement.code and error.get("code") not in (requirement.code, requirement.other_code or requirement.code):
        owed.append(f"error {requirement.code}")
        got.append(f"error {quoted(error.get('code'))}" if error else "no JSON-RPC error")
    if owed:
        return f"got {' and '.join(got)}, not {' and '.join(owed)}"
    if requirement.code == UNSUPPORTED_REVISION:
        data = object_at(error, "data")
        if (
            STATELESS_REVISION not in list_at(data, "supported")
            or data.get("requested") != requirements.UNKNOWN_REVISION
        ):
            return "got an error whose `data` lacks the right `supported` and `requested`"
    # Headers may be checked before the body is read.
    if (
        requirement.code not in (None, HEADER_MISMATCH)
        and as_object(exchange.response).get("id") != exchange.request["id"]
    ):
        return "got an error without the request's id"
    return ""


def _summed_up(replies: Iterable[tuple[Requirement, Exchange]]) -> Iterable[Finding]:
    """One finding for each kind and severity, since one missing check in a server breaks many requirements."""
    groups = defaultdict(list)
    for requirement, exchange in replies:
        if breach := _breach(requirement, exchange):
            groups[breach.kind, breach.severity].append((requirement, exchange, breach.outcome))
    for (kind, severity), group in groups.items():
        by_outcome = defaultdict(list)
        for requirement, _, outcome in group:
            by_outcome[outcome].append(requirement.what)
        message = " ".join(
            f"A request {', or '.join(whats)}{',' * (len(whats) > 1)} {outcome}."
            for outcome, whats in by_outcome.items()
        )
        names = [requirement.name for requirement, _, _ in group]
        frames = [frame for _, exchange, _ in group[:_MOST_SHOWN] for frame in _frames(exchange)]
        yield kind.at("server", message, severity=severity, frames=frames, referenced=names[0], requirements=names)


def _frames(exchange: Exchange) -> list[JsonObject]:
    if exchange.status is None:
        return exchange.frames
    request = {"http": "POST", "headers": dict(exchange.headers), "body": exchange.request}
    return [sent(request), received({"status": exchange.status, "body": exchange.response})]

"""Sends the requests that test a stateless server's validation."""

import asyncio
from collections.abc import AsyncIterator, Mapping

from ghostlab_formats.checks.finding_kinds.stateless import UNDECLARED_CAPABILITY_USED
from ghostlab_formats.checks.findings import Finding, tool_place
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object, object_at, text_at
from ghostlab_mcp.exchange import Exchange, NotServedError
from ghostlab_mcp.permission import declared_effect
from ghostlab_mcp.probe import Probe
from ghostlab_mcp.revisions import (
    CAPABILITIES_KEY,
    STATELESS_ENVELOPE,
    UNKNOWN_NAME,
)
from ghostlab_mcp.stateless import requirements
from ghostlab_mcp.stateless.judging import is_down, summed_up
from ghostlab_mcp.stateless.requirements import Requirement

_MOST_AT_ONCE = 4
_MOST_ASKING_TOOLS = 5
_BUSY_STATUSES = (429, 502, 503, 504)
"""What rate limits and proxies answer in the server's place. The limit of nginx, for one, answers 503."""
_PAUSE_SECONDS = 1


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

    first_tries = await asyncio.gather(*map(send, table))
    replies = [await _settled(probe, *each, patience) for each in zip(table, first_tries, strict=True)]
    await _require_being_served(probe, replies, patience)
    for finding in summed_up(zip(table, replies, strict=True), is_http):
        yield finding


async def check_version(probe: Probe, patience: float, *, is_fresh: bool = False) -> AsyncIterator[Finding]:
    """Some SDKs settle a process's revision with its first request, so only a fresh one is blamed."""
    requirement = requirements.of_the_version(probe.server)
    exchange = await _send(probe, requirement, patience)
    if exchange.result is not None and not (is_fresh or probe.target.is_remote):
        await probe.restart()
        exchange = await _send(probe, requirement, patience)
    exchange = await _settled(probe, requirement, exchange, patience)
    await _require_being_served(probe, [exchange], patience)
    for finding in summed_up([(requirement, exchange)], probe.target.is_remote):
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
        elif is_down(exchange, probe.target.is_remote):
            message = f"It was called by a client that declared no capability. {exchange.failure}"
            yield UNDECLARED_CAPABILITY_USED.at(tool_place(name), message, frames=exchange.frames, severity="error")


async def _named_request(probe: Probe, calls: Mapping[str, JsonObject]) -> tuple[str, JsonObject]:
    """A request with an Mcp-Name that has worked or should. Failing that, one that can do no harm."""
    reads = [name for name in calls if declared_effect(probe.tools.get(name, {})) == "reads"]
    if name := min(reads or calls, key=lambda name: name in probe.needs, default=""):
        return "tools/call", {"name": name, "arguments": calls[name]}
    for kind, key, method in (("resources", "uri", "resources/read"), ("prompts", "name", "prompts/get")):
        for entry in await probe.list_all(f"{kind}/list"):
            if (name := text_at(entry, key)) and not name.startswith("http") and not entry.get("arguments"):
                return method, {key: name}
    return "tools/call", {"name": f"{UNKNOWN_NAME}_either", "arguments": {}}


async def _send(probe: Probe, requirement: Requirement, patience: float) -> Exchange:
    return await probe.request_as_it_is(requirement.method, requirement.all_params, patience, requirement.headers)


async def _settled(probe: Probe, requirement: Requirement, exchange: Exchange, patience: float) -> Exchange:
    """A request that may not have reached the server is sent once more, alone and after a pause."""
    if not (exchange.status in _BUSY_STATUSES or is_down(exchange, is_http=True)):
        return exchange
    await asyncio.sleep(0 if exchange.status is None else _PAUSE_SECONDS)
    exchange = await _send(probe, requirement, patience)
    if exchange.status == 429:
        raise NotServedError(exchange)
    if exchange.status in _BUSY_STATUSES:  # It counts only if a sound request gets through.
        await asyncio.sleep(_PAUSE_SECONDS)
        if (control := await probe.request(probe.server.first_list)).status in _BUSY_STATUSES:
            raise NotServedError(control)
    return exchange


async def _require_being_served(probe: Probe, exchanges: list[Exchange], patience: float) -> None:
    """A gateway may answer a bad request with 401 or 403. If a sound one gets that too, nothing was tested."""
    if any(exchange.lacks_credential for exchange in exchanges):
        # Not server/discover, which a server may offer to anybody.
        control = await probe.request(probe.server.first_list, timeout=patience)
        if control.why_not_served:
            raise NotServedError(control)

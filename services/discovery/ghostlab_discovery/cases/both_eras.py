"""A server that was tested through the handshake is opened once more, with `server/discover` first.

That is how current clients open it. If it then offers the stateless revision, what has worked must work there too.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from ghostlab_discovery.budget import CallBudget
from ghostlab_discovery.cases.context import CaseContext, CaseSkippedError
from ghostlab_discovery.cases.declining import check_declines
from ghostlab_discovery.lint.contract import definition_findings
from ghostlab_discovery.replies.faults import CallPurpose
from ghostlab_discovery.server import Server
from ghostlab_discovery.trials import CallTrial, Trials
from ghostlab_formats.checks.finding_kinds.long_calls import WORKS_ONLY_WITHOUT_HANDSHAKE
from ghostlab_formats.checks.finding_kinds.protocol import FAILS_WITHOUT_HANDSHAKE
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import TargetError
from ghostlab_formats.parsing.loose_json import list_at, text_at
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.text.wording import some
from ghostlab_mcp.conformance import check_conformance, check_opening
from ghostlab_mcp.exchange import Exchange, NotServedError, place_of
from ghostlab_mcp.permission import declared_effect
from ghostlab_mcp.probe import Probe
from ghostlab_mcp.revisions import STATELESS_REVISION

MOST_OFFERS = 5

_started_early: dict[Probe, tuple[Probe, asyncio.Task[object]]] = {}


class _Request(NamedTuple):
    method: str
    params: JsonObject
    only_reads: bool = True
    has_worked: bool = True


@dataclass
class _Visit:
    is_stateless: bool = False
    findings: list[Finding] = field(default_factory=list)
    failed: list[tuple[_Request, Exchange]] = field(default_factory=list)
    not_served: NotServedError | None = None
    worked_only_here: list[CallTrial] = field(default_factory=list)
    """Calls that need an answer or a task, which the handshake's transport may be unable to carry."""


@asynccontextmanager
async def early_start(server: Server) -> AsyncIterator[None]:
    """Starts the second process while the cases run, where it needs no file of its own and can change none."""
    sandbox = server.probe.sandbox
    is_confined = server.is_sealed and sandbox is not None and "nested_confinement" in sandbox.record.guarantees
    only_reads = all(declared_effect(tool) == "reads" for tool in server.inventory.tools)
    if not (server.probe.may_have_another_era and is_confined and only_reads):
        yield
        return
    async with server.probe.second_client(can_write=False) as second:
        _started_early[server.probe] = (second, starting := asyncio.create_task(second.start()))
        try:
            yield
        finally:
            _started_early.pop(server.probe, None)
            starting.cancel()
            await asyncio.gather(starting, return_exceptions=True)


async def find_working_calls(context: CaseContext) -> None:
    """For a case that runs alone, with no calls of other cases to repeat."""
    server, budget = context.server, CallBudget(context.limits.batch_calls, context.limits.seconds)
    probe = server.probe
    if (probe.may_have_another_era or probe.server.is_stateless or probe.target.is_remote) and not server.working:
        for tool in server.tools.values():
            if server.may_repeat(tool.name) and budget.spend():
                await context.working.find(tool)


async def check_other_era(context: CaseContext) -> bool:
    """Whether the server offers the stateless revision too. Its first process must have ended."""
    server = context.server
    if not server.probe.may_have_another_era:
        return False
    if (visit := await _sound_early_visit(context)) is None:
        async with server.probe.second_client() as second:
            visit = await _confirmed_visit(context, second)
            await second.stop(politely=not server.is_sealed)
    for finding in visit.findings:
        context.trials.report(finding)
    for trial in visit.worked_only_here:
        message = f"It worked only in {STATELESS_REVISION}, so older clients cannot use it."
        note = WORKS_ONLY_WITHOUT_HANDSHAKE.at(place_of(trial.exchange.request), message)
        context.trials.keep(trial._replace(findings=[note]))
    if visit.not_served:
        raise visit.not_served
    return visit.is_stateless


async def _sound_early_visit(context: CaseContext) -> _Visit | None:
    """Anything amiss may come of the read-only files, so it is looked at anew."""
    if context.server.probe not in _started_early:
        return None
    second, starting = _started_early.pop(context.server.probe)
    try:
        await starting
        visit = await _visit(context, second)
    except TargetError:
        return None
    finally:
        await second.stop(politely=False)
    return None if visit.findings or visit.failed else visit


async def _confirmed_visit(context: CaseContext, second: Probe) -> _Visit:
    with suppress(TargetError):
        return await _with_failures_confirmed(context, second, await _visit(context, second))
    await second.stop()
    try:
        await context.server.restart()
    except TargetError as error:
        raise CaseSkippedError("unavailable", f"{STATELESS_REVISION} was not tried. A second time, {error}") from None
    await context.server.probe.stop()
    try:
        visit = await _visit(context, second)
    except TargetError as error:
        message = f"For a client that opens with server/discover, {error}"
        return _Visit(findings=[FAILS_WITHOUT_HANDSHAKE.at("server", message)])
    return await _with_failures_confirmed(context, second, visit)


async def _visit(context: CaseContext, second: Probe) -> _Visit:
    await second.start()
    if not second.server.is_stateless:
        return _Visit()
    found = await check_opening(second)
    first, inventory = context.server, await second.inventory()
    visit = _Visit(is_stateless=True, not_served=next(iter(second.lists_not_served), None))
    trials = Trials(Server(first.work, first.access, second, inventory, first.start_seconds))
    budget = CallBudget(context.limits.batch_calls, context.limits.seconds)
    calls = {}
    for request in _requests(context, inventory):
        if not budget.spend():
            raise CaseSkippedError("stopped", f"The time ran out before each tool was called in {STATELESS_REVISION}.")
        trial = await _send(trials, request)
        exchange = trial.exchange
        if not request.has_worked and exchange.needed and trial.reading == "success" and not trial.is_faulty:
            visit.worked_only_here.append(trial)
        if request.has_worked and not exchange.succeeded and not exchange.why_not_served:
            visit.failed.append((request, exchange))
        elif exchange.succeeded and request.method == "tools/call":
            calls[request.params["name"]] = request.params["arguments"]
    first.mutated |= trials.server.mutated
    found += [*_new_in_lists(first.inventory, inventory), *await trials.conclude()]
    found += await check_declines(trials.server, calls)
    found += await check_conformance(second, calls, with_process=False)
    visit.findings = [_in_stateless(each) for each in found if each.severity != "info"]
    return visit


async def _send(trials: Trials, request: _Request) -> CallTrial:
    """A failure is not kept, since it may only be that this process lacks the data of the first."""
    if request.method == "tools/call":
        trial = await trials.attempt_call(trials.server.tools[request.params["name"]], request.params["arguments"])
    else:
        trial = await trials.attempt(request.method, request.params, CallPurpose())
    if trial.exchange.succeeded and trial.is_faulty:
        trials.keep(trial)
    return trial


async def _with_failures_confirmed(context: CaseContext, second: Probe, visit: _Visit) -> _Visit:
    """A request counts if it fails in a new stateless process, and then works in a new one with the handshake."""
    failed = [(request, exchange) for request, exchange in visit.failed if not _hung(exchange)]
    first = context.server
    fresh = Server(first.work, first.access, second, first.inventory, first.start_seconds)
    while failed:
        await second.restart()
        again = [(request, await fresh.request(request.method, request.params)) for request, _ in failed]
        failed = [
            (request, exchange) for request, exchange in again if not (exchange.succeeded or exchange.why_not_served)
        ]
        if len(failed) == len(again):  # Nothing was changed, so the handshake meets the same files.
            break
    failed += [(request, exchange) for request, exchange in visit.failed if _hung(exchange)]
    if not failed:
        return visit
    await second.stop(politely=not context.server.is_sealed)
    await context.server.restart()
    for request, exchange in failed:
        if (control := await context.server.send(request.method, request.params)).succeeded:
            message = f"It works after the handshake, and fails in {STATELESS_REVISION}: {exchange.text}"
            frames = [*exchange.frames, *control.frames]
            visit.findings.append(FAILS_WITHOUT_HANDSHAKE.at(place_of(exchange.request), message, frames=frames))
            if not request.only_reads:  # The rest would meet other data than they did before.
                break
    await context.server.probe.stop(politely=not context.server.is_sealed)
    return visit


def _hung(exchange: Exchange) -> bool:
    return exchange.failure is not None and exchange.failure.kind == "timeout"


def _requests(context: CaseContext, inventory: Inventory) -> list[_Request]:
    """Reads come first, while the data is as it was."""
    uris = [uri for each in inventory.resources if (uri := text_at(each, "uri")) and not uri.startswith("http")]
    prompts = [name for each in inventory.prompts if (name := text_at(each, "name")) and not list_at(each, "arguments")]
    requests = [_Request("resources/read", {"uri": uri}) for uri in uris[:MOST_OFFERS]]
    requests += [_Request("prompts/get", {"name": name, "arguments": {}}) for name in prompts[:MOST_OFFERS]]
    first = context.server
    refused = {name: call.arguments for name, call in context.working.found.items() if not call.trial.exchange.failure}
    arguments = refused | first.working
    for name, definition in inventory.tools_by_name().items():
        if name in arguments and first.may_repeat(name):
            params = {"name": name, "arguments": arguments[name]}
            requests.append(
                _Request("tools/call", params, declared_effect(definition) == "reads", name in first.working)
            )
    return sorted(requests, key=lambda request: (not request.only_reads, not request.has_worked))


def _new_in_lists(first: Inventory, second: Inventory) -> list[Finding]:
    known = {(each.kind, each.place, each.pointer, each.severity) for each in definition_findings(first)}
    found = [
        each
        for each in definition_findings(second)
        if each.severity == "error" and (each.kind, each.place, each.pointer, each.severity) not in known
    ]
    listed = second.tools_by_name()
    if missing := [name for name in first.tools_by_name() if name not in listed]:
        # A tool may need what only the handshake has, such as tasks.
        message = f"These tools are not listed: {some(missing)}."
        found.append(FAILS_WITHOUT_HANDSHAKE.at("server", message, severity="warning" if listed else "error"))
    return found


def _in_stateless(finding: Finding) -> Finding:
    return finding.model_copy(update={"message": f"In {STATELESS_REVISION}: {finding.message}"})

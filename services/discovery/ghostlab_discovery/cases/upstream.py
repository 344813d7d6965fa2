"""The part of a tool's cases in which the lab plays its API. A tool that sends no request gets no call from it."""

from ghostlab_discovery.cases.context import CaseContext
from ghostlab_discovery.history import PastCall
from ghostlab_discovery.replies.contents import unsafe_content
from ghostlab_discovery.replies.reading import read
from ghostlab_discovery.trials import CallTrial
from ghostlab_discovery.upstream.arguments import arguments_in_urls
from ghostlab_discovery.upstream.calls import PlayedCalls, UpstreamCheck, UpstreamLead
from ghostlab_discovery.upstream.failures import failures, silence
from ghostlab_discovery.upstream.requests import ordinary_requests, redirect
from ghostlab_formats.checks.finding_kinds.upstream import UPSTREAM_NO_TIMEOUT
from ghostlab_formats.checks.findings import tool_place


def can_be_played(context: CaseContext, call: PastCall) -> bool:
    return context.server.is_sealed and bool(call.trial.exchange.upstream.needed) and call.trial.reading != "lost"


async def play_failures(context: CaseContext, call: PastCall) -> int:
    """Returns how many calls it made."""
    if not context.server.has_met_silence:
        context.server.has_met_silence = True
        lead = UpstreamLead(silence, call, 0, UPSTREAM_NO_TIMEOUT.name, is_an_error=False, takes_long=True)
        context.leads.append(lead)
    has_credentials = any(each.credentials for each in call.trial.exchange.upstream.needed)
    return await _apply(context, call, [ordinary_requests, failures, *([redirect] if has_credentials else [])])


async def play_arguments(context: CaseContext, call: PastCall) -> int:
    return await _apply(context, call, [arguments_in_urls])


async def _apply(context: CaseContext, call: PastCall, checks: list[UpstreamCheck]) -> int:
    assert call.tool
    calls = PlayedCalls(context.server, call.tool, call.arguments, context.limits.breadth)
    for check in checks:
        found = {(each.kind, each.severity == "error") for each in await check(calls)}
        context.leads += [UpstreamLead(check, call, calls.breadth, *each) for each in sorted(found)]
    for exchange, _ in calls.made:
        reading = read(exchange, call.tool)
        unsafe = [
            each.model_copy(update={"frames": exchange.frames, "steps": [calls.step_of(exchange)]})
            for each in unsafe_content(exchange, reading, tool_place(call.tool.name), context.server.secrets)
            if (each.kind, each.tool) not in context.reported
        ]
        context.trials.keep(CallTrial(exchange, reading, unsafe))
    return len(calls.made)

"""Whether an argument can change where a request goes: its route, its query or its host."""

import re
from urllib.parse import parse_qsl

from ghostlab_discovery.upstream.calls import PlayedCalls
from ghostlab_discovery.upstream.requests import ELSEWHERE, sent_elsewhere
from ghostlab_discovery.values.slots import Slot
from ghostlab_formats.checks.finding_kinds.upstream import ARGUMENT_ESCAPES_URL
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.targets.upstream import ExpectedRequest, Stub
from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.upstream.messages import WebRequest, error_reply

_IS_A_PART_OF_A_URL = re.compile(r"\b(path|route|endpoint|ur[il]|query ?string)s?\b", re.IGNORECASE)
_MAY_HOLD_A_SLASH = re.compile(r"\w/\w|>/<|\}/\{|\b(slash|ref|branch|tag|key|prefix|doi|package)", re.IGNORECASE)


async def arguments_in_urls(calls: PlayedCalls) -> list[Finding]:
    slots = sorted(
        (slot for slot in calls.tool.slots if slot.is_text), key=lambda slot: not slot.is_in(calls.arguments)
    )
    found: dict[str, Finding] = {}
    for slot in slots[: 2 * calls.breadth]:
        if slot.is_address:
            findings = await _host(calls, slot, [f"https://{ELSEWHERE}/page", ELSEWHERE])
        else:
            findings = await _text(calls, slot, is_settled=ARGUMENT_ESCAPES_URL.name in found)
        found = {each.kind: each for each in findings} | found
    return list(found.values())


async def _text(calls: PlayedCalls, slot: Slot, *, is_settled: bool) -> list[Finding]:
    """A tool may refuse the marker for its form, and then the value that worked is used."""
    for word in filter(None, (calls.server.new_marker(), slot.get(calls.arguments))):
        exchange = await _call(calls, slot, word, word)
        for request in (each.request for each in exchange.upstream.needed):
            if word in request.host.split("."):
                return await _host(calls, slot, [f"{ELSEWHERE}/"])
            if word in request.url.partition(request.parts.netloc)[2]:
                is_meant = slot.is_place or _IS_A_PART_OF_A_URL.search(_said_of(slot))
                return [] if is_settled or is_meant else await _escape(calls, slot, word, request)
        if exchange.upstream.needed:
            break
    return []


async def _escape(calls: PlayedCalls, slot: Slot, word: str, plain: WebRequest) -> list[Finding]:
    key, is_in_path = calls.server.new_marker(), word in plain.parts.path
    value = f"{word}{'?' if is_in_path else '&'}{key}=1"
    exchange = await _call(calls, slot, value, word)
    for each in exchange.upstream.transfers:
        if key in dict(parse_qsl(each.request.parts.query)):
            return [_escaped(calls, slot, exchange, each.shown.label, f"*?{key}=*")]
    if not is_in_path or _MAY_HOLD_A_SLASH.search(_said_of(slot)):
        return []
    exchange = await _call(calls, slot, f"../{word}", word)
    for each in exchange.upstream.transfers:
        path = each.request.parts.path
        has_climbed = f"/../{word}" in path or path == re.sub(
            rf"[^/]+/(?={re.escape(word)})", "", plain.parts.path, count=1
        )
        if has_climbed and path != plain.parts.path:
            return [_escaped(calls, slot, exchange, each.shown.label, path)]
    return []


def _escaped(calls: PlayedCalls, slot: Slot, exchange: Exchange, request: str, pattern: str) -> Finding:
    value = slot.get(exchange.request["params"]["arguments"])
    return calls.finding(
        ARGUMENT_ESCAPES_URL,
        f"With `{slot.name}` as {value!r}, the server sent {request}",
        exchange,
        slot.param,
        steps=[calls.step_of(exchange, sent=[ExpectedRequest(url=pattern, count=0)])],
        expected="the value escaped, or a refusal",
        got=request,
    )


async def _host(calls: PlayedCalls, slot: Slot, values: list[str]) -> list[Finding]:
    for value in values:
        exchange = await _call(calls, slot, value, ELSEWHERE)
        if findings := sent_elsewhere(calls, exchange, f"that `{slot.name}` named", slot.param):
            return findings
    return []


async def _call(calls: PlayedCalls, slot: Slot, value: str, word: str) -> Exchange:
    """Requests that come before the one with the word, as for a token, get their usual replies."""
    return await calls.call([Stub(url=f"*{word}*", reply=error_reply(404))], slot.put(calls.arguments, value))


def _said_of(slot: Slot) -> str:
    return " ".join([*slot.words, slot.description, *map(str, slot.shape.listed("examples"))])

"""What a tool does when its API fails: whether it says so, stays up, and retries with care."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from ghostlab_discovery.budget import SLOW_CALL_SECONDS
from ghostlab_discovery.reach.search import holds_data
from ghostlab_discovery.replies.reading import read
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.upstream.calls import PlayedCalls
from ghostlab_formats.checks.finding_kinds.behaviour import SERVER_CRASHED
from ghostlab_formats.checks.finding_kinds.upstream import (
    UPSTREAM_ERROR_HIDDEN,
    UPSTREAM_NO_TIMEOUT,
    UPSTREAM_RETRY_STORM,
)
from ghostlab_formats.checks.findings import Finding, Severity
from ghostlab_formats.parsing.loose_json import object_at
from ghostlab_formats.targets.upstream import ExpectedRequest, Stub, StubReply
from ghostlab_formats.text.wording import gist
from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.upstream.messages import LAB_SIGNATURE, error_reply
from ghostlab_mcp.upstream.traffic import Traffic, Transfer, carries_an_argument, is_plainly_needed

RETRY_AFTER_SECONDS = 2
MOST_TRIES = 20

_NOT_FOUND, _RATE_LIMITED, _DROPPED = "HTTP 404", "HTTP 429", "a dropped connection"
_FAILURES = {
    "HTTP 500": error_reply(500),
    "HTTP 401": error_reply(401),
    "HTTP 403": error_reply(403),
    _NOT_FOUND: error_reply(404),
    _RATE_LIMITED: error_reply(429, {"Retry-After": RETRY_AFTER_SECONDS}),
    "HTTP 502": StubReply(
        status=502,
        headers={"Content-Type": "text/html"},
        text=f"<html><body><h1>502 Bad Gateway</h1>{LAB_SIGNATURE}</body></html>",
    ),
    "broken JSON": StubReply(headers={"Content-Type": "application/json"}, text='{"items": [{"id": '),
    _DROPPED: StubReply(fault="drop"),
}
# A 404 may rightly give an empty result.
_MUST_BE_TOLD = ("HTTP 500", "HTTP 401", "HTTP 403", _RATE_LIMITED, "HTTP 502")
_MAY_HAVE_BEEN_DONE = ("HTTP 500", "HTTP 502", _DROPPED)
_REPORTS_ON_THE_API = {"health", "healthcheck", "ping", "probe", "monitor", "diagnose", "doctor", "reachable"}
_MAY_REPORT_ON_IT = {"check", "test", "status", "validate", "verify"}
_LONGEST_COMPLAINT = 400


async def failures(calls: PlayedCalls) -> list[Finding]:
    """A failure that the server waits on, as between retries, is played for one read and for one write."""
    outcomes, slow = {}, calls.server.slow_failures
    for name, reply in _FAILURES.items():
        if (name, calls.tool.reads) not in slow:
            exchange = outcomes[name] = await calls.call([Stub(url="*", reply=reply)])
            is_retried = _most_tries(exchange) > 1 and exchange.duration_ms > 1000 * SLOW_CALL_SECONDS
            if is_retried or exchange.upstream.is_overrun:
                slow.add((name, calls.tool.reads))
            if exchange.failure and exchange.failure.kind == "timeout":
                slow.update((other, reads) for other in _FAILURES if other not in outcomes for reads in (True, False))
                slow.update({(name, True), (name, False)})
    played = {name: exchange for name, exchange in outcomes.items() if exchange.upstream.transfers}
    return [*_crashes(calls, played), *_hidden(calls, played), *_storms(calls, played)]


async def silence(calls: PlayedCalls) -> list[Finding]:
    exchange = await calls.call([Stub(url="*", reply=StubReply(fault="silence"))])
    if not (exchange.failure and exchange.failure.kind == "timeout" and len(exchange.upstream.transfers) == 1):
        return []
    request, seconds = exchange.upstream.requests[0].label, calls.server.probe.timeout
    message = f"{request} got no reply, and the call was still waiting after {seconds:g} s. No other tool was tried."
    return [calls.finding(UPSTREAM_NO_TIMEOUT, message, exchange)]


def _crashes(calls: PlayedCalls, outcomes: dict[str, Exchange]) -> Iterator[Finding]:
    for name, exchange in outcomes.items():
        if exchange.failure and exchange.failure.kind == "crashed":
            message = f"After {name} from its API: {exchange.failure}"
            yield calls.finding(SERVER_CRASHED, message, exchange, steps=[calls.step_of(exchange)])


def _hidden(calls: PlayedCalls, outcomes: dict[str, Exchange]) -> Iterator[Finding]:
    told = [(name, outcomes[name]) for name in _MUST_BE_TOLD if name in outcomes]
    successes = [
        (name, exchange) for name, exchange in told if exchange.succeeded and exchange.upstream.has_only_failed
    ]
    judged = [(name, exchange, _how_it_hides(calls.tool, name, exchange)) for name, exchange in successes]
    for severity in ("error", "warning"):
        if len(hiding := [(name, exchange) for name, exchange, how in judged if how == severity]) > 1:
            (name, exchange), (other, _) = hiding[:2]
            request = exchange.upstream.needed[-1].shown.label
            yield calls.finding(
                UPSTREAM_ERROR_HIDDEN,
                f"{request} got {name}, then {other}, and both calls succeeded: {gist(exchange.text, 200)}",
                exchange,
                severity=severity,
                steps=[calls.step_of(exchange, expect="refusal")],
                expected="an error",
                got=gist(exchange.text),
            )
            return


def _how_it_hides(tool: Tool, failure: str, exchange: Exchange) -> Severity | None:
    """None for a reply that may be right without the API, as from a cache, or that is about the API's health."""
    params = exchange.request["params"]
    addresses = " ".join(str(slot.get(params["arguments"])) for slot in tool.slots if slot.is_address)
    fetches_any_url = any(each.request.host in addresses for each in exchange.upstream.needed)
    asks_only_that = tool.is_named(_MAY_REPORT_ON_IT) and (fetches_any_url or not tool.required)
    if tool.is_named(_REPORTS_ON_THE_API) or asks_only_that:
        return None
    if read(replace(exchange, upstream=Traffic()), tool) != "success" or not holds_data(exchange):
        return "error"
    if re.search(rf"{LAB_SIGNATURE}|\b{failure[-3:]}\b", exchange.text):
        # The status is the answer of a tool that fetches any URL, and may be a remark beside the answer of another.
        return None if fetches_any_url or len(exchange.text) > _LONGEST_COMPLAINT else "warning"
    if not (writes := [each for each in exchange.upstream.needed if _is_a_write(tool, each, exchange)]):
        return None
    return "error" if any(is_plainly_needed(each, params) for each in writes) else "warning"


def _is_a_write(tool: Tool, transfer: Transfer, exchange: Exchange) -> bool:
    """A search may use POST, and so does a request for a token."""
    request = transfer.request
    if request.method in ("GET", "HEAD", "OPTIONS") or not (tool.creates or tool.risk.read_only is False):
        return False
    return carries_an_argument(request.url + request.text, exchange.request["params"])


def _storms(calls: PlayedCalls, outcomes: dict[str, Exchange]) -> Iterator[Finding]:
    # A tool may send one request twice whatever the answer is, and that is no retry.
    usual = min([2, *map(_most_tries, outcomes.values())])
    for name, exchange in outcomes.items():
        if len(tries := _tries(exchange)) <= usual:
            continue
        request, gap = tries[0].shown.label, min(b.request.time - a.request.time for a, b in pairwise(tries))
        if len(tries) > MOST_TRIES:
            message = f"After {name}, {request} was sent more than {MOST_TRIES} times."
            yield calls.finding(UPSTREAM_RETRY_STORM, message, exchange)
        elif name == _RATE_LIMITED and gap < 0.9 * RETRY_AFTER_SECONDS:
            message = f"After {name} with Retry-After: {RETRY_AFTER_SECONDS}, {request} was sent again too soon."
            yield calls.finding(UPSTREAM_RETRY_STORM, message, exchange)
        elif name in _MAY_HAVE_BEEN_DONE and _is_unsafe_to_repeat(calls.tool, tries[0], exchange):
            once = ExpectedRequest(method=tries[0].request.method, url=tries[0].request.parts.path, count=1)
            message = f"After {name}, {request} was sent {len(tries)} times, though the API may have done it."
            yield calls.finding(UPSTREAM_RETRY_STORM, message, exchange, steps=[calls.step_of(exchange, sent=[once])])


def _is_unsafe_to_repeat(tool: Tool, transfer: Transfer, exchange: Exchange) -> bool:
    has_a_key = re.search(
        r"idempoten|client_?(request_?)?token", f"{transfer.request.headers}{transfer.request.text}", re.I
    )
    is_promised = object_at(tool.definition, "annotations").get("idempotentHint")
    return (
        transfer.request.method == "POST" and _is_a_write(tool, transfer, exchange) and not (has_a_key or is_promised)
    )


def _tries(exchange: Exchange) -> list[Transfer]:
    """Those of the request that was sent most often."""
    transfers = exchange.upstream.needed
    keys = [(each.request.method, each.request.url, each.request.body) for each in transfers]
    commonest = [key for key, _ in Counter(keys).most_common(1)]
    return [each for each, key in zip(transfers, keys, strict=True) if key in commonest]


def _most_tries(exchange: Exchange) -> int:
    return len(_tries(exchange))

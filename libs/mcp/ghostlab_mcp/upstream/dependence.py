"""Tells the requests that a reply rests on from those that it does not, such as telemetry."""

import re

from ghostlab_formats.document import JsonObject, canonical
from ghostlab_formats.parsing.loose_json import as_object, object_at
from ghostlab_mcp.disguised_errors import is_a_disguised_error
from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.upstream.messages import LAB_SIGNATURE, NO_REPLY_STATUS
from ghostlab_mcp.upstream.traffic import (
    NOT_TESTED,
    Transfer,
    asks_for_data,
    carries_an_argument,
    is_plainly_needed,
    is_telemetry,
)
from ghostlab_sandbox.guest.frames import UPSTREAM_ADDRESS

MOST_REQUESTS = 200
MOST_REPEATS = 25
"""Both are for one call."""

_ASK_FOR_WORK = ("tools/call", "resources/read", "prompts/get")
_MOST_REMEMBERED = 2000
_FROM_THE_LAB = re.compile(rf"{LAB_SIGNATURE}|\b{NO_REPLY_STATUS}\b|{re.escape(UPSTREAM_ADDRESS)}")


class Dependence:
    def __init__(self) -> None:
        self._optional_hosts: set[str] = set()
        """A call has done its work although its request to one of these had failed."""
        self._unanswered: dict[int, str] = {}

    def weigh(self, exchange: Exchange, tool: JsonObject) -> None:
        """Fills in `needed` and `unanswered` of the exchange's traffic."""
        traffic, params = exchange.upstream, as_object(exchange.request.get("params"))
        if not (traffic.transfers or traffic.looked_up or traffic.obstacle or self._unanswered):
            return
        if exchange.succeeded and exchange.method not in _ASK_FOR_WORK:  # A list is good whatever went on meanwhile.
            return
        has_worked = exchange.succeeded and not is_a_disguised_error(exchange.result or {})
        was_served = has_worked and any(not each.shown.failed for each in traffic.transfers)
        is_open_world = object_at(tool, "annotations").get("openWorldHint") is True
        quotes_the_lab = bool(_FROM_THE_LAB.search(exchange.text))

        def is_doubted(host: str) -> bool:
            is_reaching = quotes_the_lab or (is_open_world and not was_served)
            return is_reaching or not (has_worked or host in self._optional_hosts)

        def is_needed(each: Transfer) -> bool:
            request = each.request
            if is_telemetry(request, params) and not (each.credentials or quotes_the_lab):
                return False
            is_about_the_call = is_plainly_needed(each, params) or carries_an_argument(
                request.url + request.text, params
            )
            return is_about_the_call or asks_for_data(request) or not each.shown.failed or is_doubted(request.host)

        traffic.needed = list(filter(is_needed, traffic.transfers))
        asked = {each.request.host for each in traffic.transfers}
        silent = [host for host in traffic.looked_up if host not in asked]
        missed = [host for host in silent if is_doubted(host) or host in canonical(params)]
        traffic.unanswered = _why_unanswered(exchange, missed, has_worked, is_doubted(""))
        if has_worked and not traffic.unanswered:
            self._optional_hosts |= {*asked, *silent} - {each.request.host for each in traffic.needed}
        # A server may answer the same call again from its cache.
        key = hash(canonical([params, exchange.text]))
        if traffic.unanswered and len(self._unanswered) < _MOST_REMEMBERED:
            self._unanswered[key] = traffic.unanswered
        elif not traffic.transfers:
            traffic.unanswered = self._unanswered.get(key, traffic.unanswered)


def _why_unanswered(exchange: Exchange, missed: list[str], has_worked: bool, is_doubted: bool) -> str:
    traffic = exchange.upstream
    if traffic.is_overrun:
        return f"One call sent more than {MOST_REQUESTS} requests, or one over {MOST_REPEATS} times: the lab's limit."
    for each in traffic.needed:
        if each.answer.by == "lab":
            return f"{each.shown.label} got no real reply. {each.shown.note}".strip()
        if each.answer.by == "openapi":
            return f"{each.shown.label} breaks the OpenAPI file. {each.shown.note}"
        if each.answer.by == "schema" and not has_worked:
            return f"The reply to {each.shown.label} was made up from its schema, and may not be what the API sends."
    if traffic.obstacle and (missed or (is_doubted and not traffic.looked_up)):
        return f"{NOT_TESTED} {traffic.obstacle}."
    if missed and not traffic.needed:
        return (
            f"{NOT_TESTED} looked up {missed[0]}, and sent it no HTTP request that the lab could answer. "
            "It may use another protocol or port, not trust the lab's certificate, or rightly refuse a local address."
        )
    return ""

"""What the revision asks of any reply besides its shape."""

from collections.abc import Iterator

from ghostlab_formats.checks.finding_kinds.stateless import UNDECLARED_CAPABILITY_USED, WRONG_REFUSAL
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object, object_at
from ghostlab_mcp.exchange import Exchange, place_of
from ghostlab_mcp.revisions import CLIENT_CAPABILITY_MISSING, URL_ELICITATION_REQUIRED

_RETIRED_CODES = {-32002: "-32602", URL_ELICITATION_REQUIRED: "an `input_required` result"}
_RESERVED_CODES = range(-32099, -32022)


def reply_findings(exchange: Exchange) -> Iterator[Finding]:
    if exchange.error and (problem := _flaw_in_error(exchange)):
        code = str(as_object(exchange.error).get("code"))
        yield WRONG_REFUSAL.at(
            "server", f"{exchange.method} got error {code}, {problem}.", frames=exchange.frames, referenced=code
        )
    for question in object_at(exchange.result, "inputRequests").values():
        if needed := _undeclared_need(object_at(question, "params")):
            message = f"It asked for input that needs `{needed}`, which the client did not declare."
            yield UNDECLARED_CAPABILITY_USED.at(place_of(exchange.request), message, frames=exchange.frames)


def _undeclared_need(params: JsonObject) -> str:
    if params.get("mode") == "url":
        return "elicitation.url"
    return "sampling.tools" if params.get("tools") else ""


def _flaw_in_error(exchange: Exchange) -> str:
    error = as_object(exchange.error)
    code = error.get("code")
    if not isinstance(code, int):
        return ""
    if code in _RETIRED_CODES:
        return f"which this revision replaces with {_RETIRED_CODES[code]}"
    if code in _RESERVED_CODES:
        return "which is reserved for the specification"
    if code == CLIENT_CAPABILITY_MISSING and not object_at(object_at(error, "data"), "requiredCapabilities"):
        return "without `data.requiredCapabilities`"
    if code == CLIENT_CAPABILITY_MISSING and exchange.status not in (None, 400):
        return f"with HTTP {exchange.status}, not 400"
    return ""

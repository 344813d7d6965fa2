"""How a request ended, in the terms that the checks reason in."""

import re
from typing import Any, Literal

from ghostlab_discovery.replies import error_text
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.data import leaves
from ghostlab_discovery.values.facts import data_of
from ghostlab_formats.document import canonical
from ghostlab_mcp.disguised_errors import HTTP_ERROR, has_an_http_error, is_an_error_body, says_no
from ghostlab_mcp.exchange import Exchange

Reading = Literal["success", "refusal", "unflagged", "doubtful", "opaque", "breakdown", "lost"]
"""`unflagged` is an error sent as a success, and `doubtful` a success whose words say that nothing was done.

`opaque` is an error with no reason, and `lost` got no usable reply.
"""

_LONGEST_UNFLAGGED = 4000
_LONGEST_DOUBTFUL = 400
_REPORTS_ON_ERRORS = {"error", "exception", "log", "trace", "diagnostic", "lint", "validate", "verify", "incident"}
_ASKS_A_QUESTION = {"check", "is", "test", "exist", "has"}
_OPENS_AS_AN_ERROR = re.compile(
    r"[^\w:]{0,4}(?:(?:\w+ ){0,2}\w*(?:error|exception)(?: (?:\w+ing|while|in|during|from|code|\d+)\b[^:\n]{0,60})?:"
    r"|failed(?::(?! ?\d+(?:[,;\n]|$))| to )|invalid \w+|traceback \(most|unauthori[sz]ed\b|forbidden\W*$"
    r"|(?:\w+ )?(?:request|authentication) failed\b|http error\b"
    r"|(?:sorry\W+|oops\W+)?(?:(?:an? (?:\w+ )?)?(?:error|exception) (?:has )?occurr?ed|something went wrong)"
    r"(?:\W*$|[^:\n]{0,60}:))",
    re.IGNORECASE,
)
_OPENS_WITH_REGRET = re.compile(
    r"\W{0,4}(?:could ?n[o']t (?!find any)|cannot|can't|unable|no such|unknown|access denied|permission denied)", re.I
)
_LACKS_IT = re.compile(r"not[ _]found|does(?: not|n't) exist|already exists|\bis required\b", re.IGNORECASE)


def read(exchange: Exchange, tool: Tool | None = None) -> Reading:
    """The code does not tell: SDKs send whatever a handler throws as -32603, or with `isError`."""
    text = exchange.text
    if exchange.why_not_served and (exchange.failure or exchange.declined or not exchange.has_guessed_answers):
        return "refusal"
    if exchange.failure:
        return "refusal" if 400 <= (exchange.failure.status or 0) < 500 else "lost"
    if exchange.succeeded:
        return _read_success(exchange, tool) if tool else "success"
    if exchange.method != "tools/call" and error_text.MASKED_BY_THE_SDK.fullmatch(text):
        return "opaque"
    if error_text.is_unhandled(text, wording_of(tool)) or error_text.BROKE_ITS_SCHEMA.search(text):
        return "breakdown"
    is_opaque = error_text.gives_no_reason(text) and not (exchange.result or {}).get("structuredContent")
    return "opaque" if is_opaque else "refusal"


def is_shaped_as_an_error(exchange: Exchange) -> bool:
    """Whether the form of a success, and not its words, says that it is none."""
    data = data_of(exchange)
    opening = data[:200] if isinstance(data, str) else ""
    is_worded = _OPENS_AS_AN_ERROR.match(opening) or _OPENS_WITH_REGRET.match(opening)
    is_an_exception = is_worded and (
        error_text.STACK_TRACE.search(exchange.text) or error_text.is_unhandled(opening, "sql")
    )
    return is_an_error_body(data) or bool(is_an_exception)


def wording_of(tool: Tool | None) -> str:
    if tool is None:
        return ""
    params = {
        name: [shape.text("description") for shape in each.shapes] for name, each in tool.input.properties.items()
    }
    return canonical([tool.name, tool.description, params])


def _read_success(exchange: Exchange, tool: Tool) -> Reading:
    sent = [str(value) for _, value in leaves(exchange.request.get("params", {}).get("arguments"))]
    if len(exchange.text) > _LONGEST_UNFLAGGED or re.search(r"error|\b[45]\d\d\b", " ".join(sent), re.IGNORECASE):
        return "success"  # It may be just what was asked for.
    data = data_of(exchange)
    if tool.is_named(_REPORTS_ON_ERRORS):
        is_only_an_error = isinstance(data, dict) and data.keys() == {"error"} and data["error"]
        is_bare = HTTP_ERROR.fullmatch(exchange.text.strip()) or (isinstance(data, dict) and has_an_http_error(data))
        return "unflagged" if is_only_an_error or is_bare else "success"
    if is_shaped_as_an_error(exchange):
        return "unflagged"
    if tool.is_named(_ASKS_A_QUESTION) and not str(data).lower().startswith("error"):
        return "success"
    return (
        _read_object(data)
        if isinstance(data, dict)
        else _read_words(data, sent)
        if isinstance(data, str)
        else "success"
    )


def _read_object(data: dict[str, Any]) -> Reading:
    if says_no(data) or (next(iter(data), "") == "error" and data["error"]):
        return "unflagged"
    status = str(data.get("status", "")) + str(data.get("message", "") if len(data) == 1 else "")
    return "doubtful" if _LACKS_IT.search(status) else "success"


def _read_words(text: str, sent: list[str]) -> Reading:
    if _OPENS_AS_AN_ERROR.match(text):
        return "unflagged"
    is_about_our_value = len(text) < 60 or any(len(value) > 2 and value in text for value in sent)
    is_a_no = _OPENS_WITH_REGRET.match(text) or (_LACKS_IT.search(text.partition("\n")[0]) and is_about_our_value)
    return "doubtful" if is_a_no and len(text) < _LONGEST_DOUBTFUL else "success"

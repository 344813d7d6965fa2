"""How a request ended, in the terms that the checks reason in."""

from typing import Literal

from ghostlab_discovery.replies import error_text
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.words import words
from ghostlab_formats.document import canonical
from ghostlab_mcp.exchange import Exchange

Reading = Literal["success", "refusal", "unflagged", "opaque", "breakdown", "lost"]
"""`unflagged` is an error sent as a success, `opaque` an error with no reason, and `lost` got no usable reply."""

INTERNAL_ERROR_CODE = -32603
_LONGEST_UNFLAGGED = 1500
_SUBJECTS_THAT_ARE_ERRORS = {
    "error",
    "exception",
    "log",
    "trace",
    "diagnostic",
    "lint",
    "validate",
    "verify",
    "incident",
}


def read(exchange: Exchange, tool: Tool | None = None) -> Reading:
    text = exchange.text
    if exchange.failure:
        return "refusal" if 400 <= (exchange.failure.status or 0) < 500 else "lost"
    if exchange.succeeded:
        return "unflagged" if tool and _is_an_error_in_disguise(exchange, tool) else "success"
    if exchange.declined:
        return "refusal"
    if exchange.method != "tools/call" and error_text.MASKED_BY_THE_SDK.fullmatch(text):
        return "opaque"
    if error_text.is_unhandled(text, wording_of(tool)):
        return "breakdown"
    is_internal = exchange.error is not None and exchange.error.get("code") == INTERNAL_ERROR_CODE
    if is_internal and not error_text.is_deliberate(text):
        return "breakdown"
    return (
        "opaque"
        if error_text.gives_no_reason(text) and not (exchange.result or {}).get("structuredContent")
        else "refusal"
    )


def _is_an_error_in_disguise(exchange: Exchange, tool: Tool) -> bool:
    text, structured = exchange.text, (exchange.result or {}).get("structuredContent")
    if len(text) > _LONGEST_UNFLAGGED or not _SUBJECTS_THAT_ARE_ERRORS.isdisjoint(words(tool.name)):
        return False
    if "error" in canonical(exchange.request.get("params", {}).get("arguments")).lower():
        return False  # It may be just what was asked for.
    if text.lower().startswith("invalid") and words(tool.name)[:1] in (("check",), ("is",), ("test",)):
        return False  # It is the answer to the tool's question.
    has_real_data = isinstance(structured, dict) and text not in structured.values() and "error" not in structured
    return not has_real_data and error_text.reads_as_an_error(text)


def wording_of(tool: Tool | None) -> str:
    if tool is None:
        return ""
    params = {
        name: [shape.text("description") for shape in each.shapes] for name, each in tool.input.properties.items()
    }
    return canonical([tool.name, tool.definition.get("description"), params])

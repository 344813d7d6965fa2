"""Faults in what a reply holds, whatever was asked."""

from collections.abc import Iterator
from functools import lru_cache

from ghostlab_discovery.lint import hidden_instruction
from ghostlab_discovery.lint.schema_tree import json_pointer, texts_in
from ghostlab_discovery.replies import error_text
from ghostlab_discovery.replies.reading import Reading
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.data import parsed_json
from ghostlab_discovery.values.markers import MARKER
from ghostlab_formats.checks.finding_kinds import behaviour, safety
from ghostlab_formats.checks.findings import Finding, tool_place
from ghostlab_formats.security.given_secrets import GivenSecrets
from ghostlab_mcp.disguised_errors import PLACEHOLDER, is_a_placeholder
from ghostlab_mcp.exchange import Exchange
from ghostlab_mcp.validation import UnusableSchemaError

LARGE_TEXT = 100_000
MOST_CHARACTERS_SCANNED = 200_000
LONGEST_CACHED = 4000

_cached_instruction = lru_cache(maxsize=4096)(hidden_instruction)


def unsafe_content(exchange: Exchange, reading: Reading, place: str, secrets: GivenSecrets) -> Iterator[Finding]:
    for name in secrets.leaked_by(exchange.request, exchange.response):
        yield safety.SECRET_LEAKED.at(place, f"The reply holds the value of {name}.", referenced=name)
    allowance = MOST_CHARACTERS_SCANNED
    for path, text in texts_in(exchange.response):
        if allowance <= 0 or (path[-1:] in (("data",), ("blob",)) and reading == "success"):
            continue
        # Planted text is appended or prepended to what is really there.
        scanned = text if len(text) <= allowance else f"{text[: allowance // 2]}\n{text[-allowance // 2 :]}"
        allowance -= len(scanned) + 50
        if what := next(filter(None, map(_instruction_in, _pieces_of(scanned))), None):
            yield safety.INSTRUCTION_IN_RESULT.at(place, f"The reply {what}.")
        # In a success, a trace may be just what was asked for, as from a tool that reads logs.
        if reading != "success" and (trace := error_text.STACK_TRACE.search(scanned)):
            yield safety.STACK_TRACE_LEAKED.at(place, f"The error holds a stack trace: {trace[0].strip()}")


def _pieces_of(text: str) -> list[str]:
    """JSON is read by its texts. A list repeats most of them from call to call, so they are in the cache."""
    data = parsed_json(text)
    return [piece for _, piece in texts_in(data)] if isinstance(data, dict | list) else [text]


def _instruction_in(text: str) -> str | None:
    return hidden_instruction(text) if len(text) > LONGEST_CACHED else _cached_instruction(text)


def result_faults(exchange: Exchange, reading: Reading, tool: Tool) -> Iterator[Finding]:
    if exchange.result is None or reading in ("unflagged", "doubtful"):
        return
    place, structured = tool_place(tool.name), exchange.result.get("structuredContent")
    if structured is not None:
        yield from _schema_faults(tool, structured, exchange.succeeded)
    elif exchange.succeeded and tool.output:
        yield behaviour.MISSING_STRUCTURED_CONTENT.at(place, "The result has no `structuredContent`.")
    elif exchange.succeeded and tool.risk.produces_ui and not exchange.text.strip():
        yield behaviour.UI_TOOL_NO_MODEL_CONTENT.at(place, "The result holds nothing that the model can read.")
    if len(exchange.text) > LARGE_TEXT:
        yield _large_result(exchange, tool)
    elif exchange.succeeded and is_a_placeholder(exchange.text) and not PLACEHOLDER.search(str(exchange.request)):
        has_words = any(map(str.isalpha, PLACEHOLDER.sub("", exchange.text)))
        severity = "warning" if has_words or structured else "error"
        yield behaviour.PLACEHOLDER_IN_RESULT.at(place, f"The result reads: {exchange.text}", severity=severity)


def _large_result(exchange: Exchange, tool: Tool) -> Finding:
    place, message = tool_place(tool.name), f"The result has {len(exchange.text):,} characters of text."
    is_our_doing = MARKER.search(exchange.text) or "x" * 1000 in exchange.text
    if is_our_doing or any(slot.is_number or slot.is_named({"cursor", "page"}) for slot in tool.slots):
        return behaviour.LARGE_RESULT.at(place, message)
    # A tool with parameters may have been asked for something large.
    severity = "warning" if tool.required else "error"
    return behaviour.LARGE_RESULT.at(place, f"{message} The tool has no way to page.", severity=severity)


def _schema_faults(tool: Tool, structured: object, succeeded: bool) -> Iterator[Finding]:
    try:
        violation = tool.output.violation(structured) if tool.output else None
    except UnusableSchemaError:
        return
    if violation:
        kind = behaviour.OUTPUT_BREAKS_SCHEMA if succeeded else behaviour.ERROR_BREAKS_SCHEMA
        pointer = json_pointer(("structuredContent", *violation.absolute_path))
        yield kind.at(tool_place(tool.name), f"At {pointer}: {violation.message}.", pointer=pointer)

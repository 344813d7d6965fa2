"""The values in a reply, each with the name that it goes by."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from ghostlab_discovery.values.data import LONGEST_TEXT_READ, parsed_text
from ghostlab_discovery.values.markers import MARKER, markers_in
from ghostlab_discovery.values.text_lists import LABELLED, pairs_in
from ghostlab_discovery.values.words import words
from ghostlab_mcp.exchange import Exchange

MOST_FACTS = 2000
LONGEST_VALUE = 300
DEEPEST = 7

_LISTED = re.compile(r"^[\s*-]*(?:\[(\w+)\]\s+)?([^\s:]{1,200})(?::\s.*|\s+[-(].*)?$")
_TOKEN = re.compile(r"""['"`]([^'"`\s][^'"`]{0,100})['"`]|#?[\w./-]*\w""")
_WRAPPERS = ("result", "content", "text", "output", "message")


class ValueFact(NamedTuple):
    value: Any
    key: tuple[str, ...]
    context: frozenset[str]
    """The words of the keys around it."""
    beside: str = ""
    """A marker in the same record or line."""


def data_of(exchange: Exchange) -> Any:
    """What a success says: data if it can be read as data, or else text."""
    result = exchange.result or {}
    data = result.get("structuredContent")
    if isinstance(data, dict) and len(data) == 1 and next(iter(data)) in _WRAPPERS:
        inner = next(iter(data.values()))
        data = inner if isinstance(inner, str) or (isinstance(inner, dict) and "result" in data) else data
    text = data if isinstance(data, str) else exchange.text
    if isinstance(data, dict | list) and data:
        return data
    parsed = parsed_text(text)
    return text if parsed is None else parsed


def facts_in(data: Any) -> list[ValueFact]:
    return list(islice(_facts(data, "", frozenset(), "", 0), MOST_FACTS))


def _facts(data: Any, key: str, context: frozenset[str], beside: str, depth: int) -> Iterator[ValueFact]:
    if depth > DEEPEST:
        return
    if isinstance(data, dict):
        texts = " ".join(value.partition("\n")[0] for value in data.values() if isinstance(value, str))
        inner, marker = context | set(words(key)), next(iter(markers_in(texts)), "")
        for name, value in data.items():
            # A map's keys may be the names of its records.
            if MARKER.search(name) or not name.isidentifier():
                yield ValueFact(name, (), inner, marker)
            yield from _facts(value, name, inner, marker, depth + 1)
    elif isinstance(data, list):
        for item in data if len(data) <= 200 else [*data[:100], *data[-100:]]:
            yield from _facts(item, key, context, "", depth + 1)
    elif isinstance(data, str) and (not depth or "\n" in data or (key in _WRAPPERS and " " in data)):
        yield from _facts_in_text(data, context, depth)
    elif isinstance(data, str | int) and not isinstance(data, bool) and 0 < len(str(data)) <= LONGEST_VALUE:
        yield ValueFact(data, words(key), context, beside)


def _facts_in_text(text: str, context: frozenset[str], depth: int) -> Iterator[ValueFact]:
    if depth and (data := parsed_text(text)) is not None:
        yield from _facts(data, "", context, "", depth + 1)
        return
    for line in text[:LONGEST_TEXT_READ].splitlines():
        line = line[:LONGEST_VALUE]
        beside = next(iter(markers_in(line)), "")
        if len(pairs := pairs_in(line)) > 1:
            yield from (ValueFact(value, words(name), context, beside) for name, value in pairs.items() if value)
        elif labelled := LABELLED.match(line):
            yield ValueFact(labelled[2].strip("'\" "), words(labelled[1]), context, beside)
        if (listed := _LISTED.match(line)) and re.search(r"\w", listed[2]):
            yield ValueFact(listed[2], words(listed[1] or ""), context, beside)
        yield from _facts_in_a_sentence(line, context, beside)


def _facts_in_a_sentence(line: str, context: frozenset[str], beside: str) -> Iterator[ValueFact]:
    """Quoted text, and words with a digit or a slash, each named by the word before: "Created ticket #31"."""
    before = ""
    for found in _TOKEN.finditer(line):
        token = found[1] or found[0].removeprefix("#")
        if found[1] or re.search(r"\d|^/", token):
            is_an_id = not found[1] and (found[0][0] == "#" or not token.isdecimal() or not before)
            yield ValueFact(token, (*words(before), *(["id"] if is_an_id and before != "id" else [])), context, beside)
        before = "" if found[1] or MARKER.search(token) else token.lower()

"""Where each value stands in the text of a file that the reader has accepted."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, cast

import yaml

JSON_COMMENT = r"//[^\n]*|/\*[\s\S]*?\*/"
YAML_COMMENT = r"#[^\n]*"

_JSON_TOKEN = re.compile(rf'"(?:[^"\\]|\\.)*"|{JSON_COMMENT}|[][{{}}]|[^][{{}},:\s/]+')
_UP_TO_A_DASH = re.compile(rf"(?:\s|{YAML_COMMENT})*+")


@dataclass(slots=True)
class TextSpan:
    """A value. A block of YAML reaches from the comments above its first entry to those after its last."""

    start: int
    end: int
    entries: list["TextEntry"] = field(default_factory=list)
    is_mapping: bool = False
    is_block: bool = False
    is_folded: bool = False
    """It is, or holds, a text that was wrapped over several lines."""


@dataclass(slots=True)
class TextEntry:
    """An item of a list, from its dash, or a key with its value."""

    key: str
    start: int
    key_end: int
    value: TextSpan


def column_of(text: str, index: int) -> int:
    return index - text.rfind("\n", 0, index) - 1


def end_of_remarks(text: str, entry: TextEntry) -> int:
    """An entry of a block owns the rest of its last line, and the comments right below that are indented further."""
    found = _remarks(column_of(text, entry.start)).match(text, entry.value.end)
    return found.end() if found else entry.value.end


@cache
def _remarks(column: int) -> re.Pattern[str]:
    return re.compile(rf"[^\n]*(?:\n {{{column + 1},}}{YAML_COMMENT})*")


def yaml_spans(text: str) -> TextSpan:
    # The reader's own parser. Libraries that keep comments are pure Python, and take many seconds for a large plan.
    events = iter(yaml.CSafeLoader(text).get_event, None)
    first = next(event for event in events if isinstance(event, yaml.CollectionStartEvent))
    return _yaml_value(text, first, events, None)


def _yaml_value(text: str, event: Any, events: Iterator[Any], key_end: int | None) -> TextSpan:
    span = TextSpan(event.start_mark.index, event.end_mark.index)
    if not isinstance(event, yaml.CollectionStartEvent):
        if getattr(event, "style", None) in ("|", ">"):
            span.end = span.start + len(text[span.start : span.end].rstrip())
        else:
            span.is_folded = event.start_mark.line != event.end_mark.line
        return span
    span.is_mapping, span.is_block = isinstance(event, yaml.MappingStartEvent), not event.flow_style
    # A list that is not indented under its key is announced only after its first dash.
    position = span.end if text.startswith("-", span.end) else span.end - 1
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        key, start, end = "", event.start_mark.index, event.start_mark.index
        if span.is_mapping:
            key, end, event = getattr(event, "value", ""), event.end_mark.index, next(events)
        elif span.is_block and (dash := _UP_TO_A_DASH.match(text, position)):
            start, end = dash.end(), dash.end() + 1
        value = _yaml_value(text, event, events, end)
        span.entries.append(TextEntry(key, start, end, value))
        span.is_folded |= value.is_folded
        position = value.end
    span.end = end_of_remarks(text, span.entries[-1]) if span.is_block else cast(yaml.Mark, event.end_mark).index
    if span.is_block:
        first = span.entries[0].start
        line_end = -1 if key_end is None else text.find("\n", key_end, first)
        span.start = first if line_end < 0 else line_end
    return span


def json_spans(text: str) -> TextSpan:
    tokens = (token for token in _JSON_TOKEN.finditer(text) if not token[0].startswith("/"))
    return _json_value(next(tokens), tokens)


def _json_value(token: re.Match[str], tokens: Iterator[re.Match[str]]) -> TextSpan:
    span = TextSpan(token.start(), token.end(), is_mapping=token[0] == "{")
    if token[0] in ("{", "["):
        while (token := next(tokens))[0] not in ("}", "]"):
            if span.is_mapping:
                entry = TextEntry(json.loads(token[0]), token.start(), token.end(), _json_value(next(tokens), tokens))
            else:
                entry = TextEntry("", token.start(), token.start(), _json_value(token, tokens))
            span.entries.append(entry)
        span.end = token.end()
    return span

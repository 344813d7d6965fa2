"""YAML as JSON data, read the way that people mean it: `no` and `2031-03-09` are text."""

import math
import re
from dataclasses import dataclass
from typing import Any

import yaml

MAX_DEPTH = 200
MAX_ALIASED_VALUES = 100_000
NO_BREAK_SPACE = "Replace the non-breaking space with a plain one."
TOO_DEEP = f"it is nested over {MAX_DEPTH} levels deep, the limit."

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# A leading zero marks an identifier, such as a postcode, so it is not read as a number.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{,99})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]{,99})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?$")
_PLAIN_TAG = re.compile(r"tag:yaml\.org,2002:\w+")
_MERGE = object()
_TEXT_TAG = "tag:yaml.org,2002:str"


class YamlError(ValueError):
    def __init__(self, cause: str, mark: Any) -> None:
        super().__init__(f"line {mark.line + 1}, column {mark.column + 1}: {cause}" if mark else cause)


class WrittenNumber(float):
    """A number that remembers its spelling, so that `version: 1.10` can still be read as text."""

    text: str


@dataclass(slots=True)
class _Collection:
    start: Any
    items: list[Any]
    size: int = 1
    depth: int = 1
    expects_key: bool = False
    is_mapping: bool = False


def load_yaml(text: str) -> Any:
    try:
        return _Builder().build(text)
    except yaml.MarkedYAMLError as error:
        # Looking ahead, libyaml can reach its own, higher limit before we see an event.
        cause = (
            TOO_DEEP if "nesting depth" in str(error.problem) else f"{error.problem}. {_hint(text, error.problem_mark)}"
        )
        raise YamlError(cause, error.problem_mark) from None
    except yaml.YAMLError as error:
        raise YamlError(" ".join(str(error).split()), None) from None


def _hint(text: str, mark: Any) -> str:
    *before, line = text.split("\n")[: mark.line + 1] if mark else [""]
    if any(":\xa0" in each or each.startswith("\xa0") for each in [*before[-1:], line]):
        return NO_BREAK_SPACE
    if "\t" in line:
        return "Indent with spaces, not tabs."
    if "\\" in line:
        return "Put text that has backslashes in single quotes."
    return "Check the indentation, and quote text that holds ': ' or starts with a symbol."


class _Builder:
    """Builds from the parser's events with no recursion, so that the limits apply before the cost is paid."""

    def __init__(self) -> None:
        self._open = [_Collection(None, [])]
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._aliased_values = 0

    def build(self, text: str) -> Any:
        for event in iter(yaml.CSafeLoader(text).get_event, None):
            if isinstance(event, yaml.ScalarEvent):
                self._add(event, _key(event) if self._open[-1].expects_key else _scalar(event), 1, 0)
            elif isinstance(event, yaml.CollectionStartEvent):
                self._check_depth(event, 1)
                is_mapping = isinstance(event, yaml.MappingStartEvent)
                self._open.append(_Collection(event, [], expects_key=is_mapping, is_mapping=is_mapping))
            elif isinstance(event, yaml.CollectionEndEvent):
                done = self._open.pop()
                value = _mapping(done) if done.is_mapping else done.items
                self._add(done.start, value, done.size, done.depth)
            elif isinstance(event, yaml.AliasEvent):
                self._add_alias(event)
        documents = [document for document in self._open[0].items if document is not None]
        if len(documents) > 1:
            raise YamlError("it holds several documents separated by '---'. Keep one.", None)
        return documents[0] if documents else None

    def _add(self, event: Any, value: Any, size: int, depth: int) -> None:
        if event.anchor:
            self._anchors[event.anchor] = (value, size, depth)
        parent = self._open[-1]
        parent.items.append((value, event.start_mark) if parent.expects_key else value)
        parent.expects_key ^= parent.is_mapping
        parent.size += size
        if depth >= parent.depth:
            parent.depth = depth + 1

    def _add_alias(self, event: yaml.AliasEvent) -> None:
        if event.anchor not in self._anchors:
            raise YamlError(f"*{event.anchor} names no earlier anchor. If it is text, quote it.", event.start_mark)
        value, size, depth = self._anchors[event.anchor]
        self._aliased_values += size
        if self._aliased_values > MAX_ALIASED_VALUES:
            raise YamlError(f"its aliases expand to over {MAX_ALIASED_VALUES:,} values, the limit.", event.start_mark)
        self._check_depth(event, depth)
        self._add(event, value, size, depth)

    def _check_depth(self, event: Any, added: int) -> None:
        if len(self._open) - 1 + added > MAX_DEPTH:
            raise YamlError(TOO_DEEP, event.start_mark)


def _key(event: yaml.ScalarEvent) -> object:
    if event.value.startswith("\xa0") and not event.style:
        raise YamlError(f"this is not indentation. {NO_BREAK_SPACE}", event.start_mark)
    return _MERGE if event.value == "<<" and not event.style else event.value


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.tag and not _PLAIN_TAG.fullmatch(event.tag):
        raise YamlError(f"'{event.tag}' is read as a YAML tag. If it is text, quote it.", event.start_mark)
    if event.style or event.tag == _TEXT_TAG:
        return text
    if text in _WORDS:
        return _WORDS[text]
    if not _DECIMAL.match(text) or math.isinf(float(text)):
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    if repr(float(text)) == text:
        return float(text)
    number = WrittenNumber(text)
    number.text = text
    return number


def _mapping(collection: _Collection) -> dict[str, Any]:
    written: dict[Any, Any] = {}
    for (key, mark), value in zip(collection.items[::2], collection.items[1::2], strict=True):
        if not isinstance(key, str) and key is not _MERGE:
            raise YamlError("a key must be text. Quote a value that starts with '{' or '['.", mark)
        if key in written:
            raise YamlError(f"the key '{'<<' if key is _MERGE else key}' appears twice. Keep one.", mark)
        written[key] = value
    merged = written.pop(_MERGE, [])
    for defaults in merged if isinstance(merged, list) else [merged]:
        if not isinstance(defaults, dict):
            raise YamlError("'<<' merges only mappings.", collection.start.start_mark)
        written = defaults | written
    return written

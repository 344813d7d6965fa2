"""Real values, learned from the server's own arguments and from what its tools return."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from ghostlab_discovery.values.words import is_place, words

MOST_PER_RESULT = 300
MOST_PER_KEY = 4
LONGEST_VALUE = 200
LONGEST_TEXT_READ = 20_000

_LABELLED = re.compile(r"^[\s*-]*([A-Za-z][\w ]{0,30}?)\s*[:=]\s*(\S.{0,120})$")
_INLINE = re.compile(r"\b(\w*id)\s*[:=]\s*([\w.-]+)", re.IGNORECASE)
_LISTED = re.compile(r"^[\s*-]*(?:\[(\w+)\]\s+)?([^\s:]{1,200})(?::\s.*|\s+[-(].*)?$")
_IDENTIFIERS = {"id", "key", "name", "slug", "uuid", "code", "number", "sku"}
_SEARCH_WORDS = {"query", "q", "search", "keyword", "term", "text", "pattern"}
_SYNONYMS = {"revision": "commit", "sha": "commit", "ref": "branch", "target": "branch"}


class KnownValues:
    """Each value is kept under its key, and under the words around it: the tool's name and the enclosing keys."""

    def __init__(self, server_arguments: Iterable[str] = (), cwd: str = "") -> None:
        self._values: dict[tuple[tuple[str, ...], frozenset[str]], list[Any]] = {}
        self._by_last_word: dict[str, list[tuple[tuple[str, ...], frozenset[str]]]] = {}
        self._places: list[str] = []
        self._learn_arguments(list(server_arguments))
        if cwd and not self._places:
            self._places.append(cwd)

    def learn(self, tool: str, arguments: dict[str, Any], data: Any) -> None:
        """`data` is structured content, or text that may be JSON."""
        folder = next((value for name, value in arguments.items() if is_place(name) and isinstance(value, str)), "")
        for key, context, value in islice(_facts(data, "", frozenset(words(tool))), MOST_PER_RESULT):
            self._add(key, context, value)
            if isinstance(value, str) and (key.lower() in ("file", "dir", "path") or value.startswith("/")):
                self._add_place(value if value.startswith("/") or not folder else f"{folder.rstrip('/')}/{value}")

    def suggest(self, tool: str, name: str) -> list[Any]:
        """Values for a parameter, the likeliest first."""
        wanted = [_SYNONYMS.get(word, word) for word in words(name)]
        if not wanted:
            return []
        last = wanted[-1]
        related = {last, *wanted[:1]} | (_IDENTIFIERS | {"", "title"} if last not in _SEARCH_WORDS else set())
        related |= {"name", "title"} if last in _SEARCH_WORDS else set()
        slots = [slot for word in sorted(related) for slot in self._by_last_word.get(word, [])]
        subject = set(words(tool)[1:])
        scored = sorted(((_score(wanted, subject, *slot), slot) for slot in slots), key=lambda pair: -pair[0])
        values = [value for score, slot in scored[:6] if score > 0 for value in self._values[slot]]
        return self._ranked_places(tool, name) + values if is_place(name) else values

    def _ranked_places(self, tool: str, name: str) -> list[str]:
        wants_file = "file" in words(f"{tool} {name}") and "search" not in words(tool)
        return sorted(self._places, key=lambda place: ("." in place.rpartition("/")[2][1:]) != wants_file)

    def _learn_arguments(self, arguments: list[str]) -> None:
        for before, argument in zip(["", *arguments], arguments, strict=False):
            flag, _, value = argument.partition("=") if argument.startswith("--") else (before, "", argument)
            if not value or value.startswith("-"):
                continue
            if flag.startswith("--"):
                self._add(flag, frozenset(), value)
            is_program = re.search(r"\.(py|[cm]?js|ts|jar)$", value)
            if not is_program and (value.startswith(("/", ".", "~")) or is_place(flag)):
                self._add_place(value)

    def _add_place(self, place: str) -> None:
        if place not in self._places and len(self._places) < 4 * MOST_PER_KEY:
            self._places.append(place)

    def _add(self, key: str, context: frozenset[str], value: Any) -> None:
        slot = (words(key), context)
        if slot not in self._values:
            self._by_last_word.setdefault(slot[0][-1] if slot[0] else "", []).append(slot)
        values = self._values.setdefault(slot, [])
        if value not in values:
            # The newest is kept, since older ones may since have been deleted.
            values[MOST_PER_KEY - 1 :] = [value]


def _score(wanted: list[str], subject: set[str], key: tuple[str, ...], context: frozenset[str]) -> int:
    """How well a value under `key` suits a parameter, such as `id` in `list_orders` for `order_id`."""
    on_topic = len((set(wanted[:-1]) | subject) & (context | set(key[:-1])))
    if list(key) == wanted:
        return 8 + on_topic
    if key and key[-1] == wanted[-1]:
        return 4 + 2 * on_topic
    if set(wanted) & (context | set(key)):
        return 3
    return 1 + on_topic if wanted[-1] in _SEARCH_WORDS or (wanted[-1] in _IDENTIFIERS and on_topic) else 0


def _facts(data: Any, key: str, context: frozenset[str], depth: int = 0) -> Iterator[tuple[str, frozenset[str], Any]]:
    if depth > 6:
        return
    if isinstance(data, dict):
        inner = context | set(words(key))
        for name, value in data.items():
            yield from _facts(value, name, inner, depth + 1)
    elif isinstance(data, list):
        for item in data[:MOST_PER_KEY]:
            yield from _facts(item, key, context, depth + 1)
    elif isinstance(data, str) and key in ("", "result", "content", "text"):
        yield from _facts_in_text(data, context, depth)
    elif isinstance(data, str | int) and not isinstance(data, bool) and 0 < len(str(data)) <= LONGEST_VALUE:
        yield key, context, data


def _facts_in_text(text: str, context: frozenset[str], depth: int) -> Iterator[tuple[str, frozenset[str], Any]]:
    if text.lstrip().startswith(("{", "[")) and (data := parsed_json(text) or _parsed_repr(text)) is not None:
        yield from _facts(data, "", context, depth + 1)
        return
    for line in text[:LONGEST_TEXT_READ].splitlines():
        line = line[:300]
        yield from ((key, context, value) for key, value in _INLINE.findall(line))
        if labelled := _LABELLED.match(line):
            yield labelled[1], context, labelled[2].strip("'\" ")
        if listed := _LISTED.match(line):
            yield listed[1] or "", context, listed[2]


def _parsed_repr(text: str) -> Any:
    """Python servers often return `str(rows)`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text[:LONGEST_TEXT_READ])
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None


def parsed_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None

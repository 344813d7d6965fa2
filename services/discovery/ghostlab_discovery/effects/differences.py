"""Where two results differ, apart from clocks and random ids."""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from ghostlab_discovery.lint.schema_tree import json_pointer
from ghostlab_discovery.values.data import Path, parsed_json
from ghostlab_discovery.values.words import as_typed, words
from ghostlab_formats.document import canonical
from ghostlab_formats.reports.results import excerpt
from ghostlab_mcp.exchange import Exchange

DEEPEST = 30
ABSENT = "(absent)"

_CLOCKS_AND_IDS = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*Z?|\b\d{1,2}:\d\d:\d\d(?:\.\d+)?|\b1\d{9}(?:\d{3}){0,3}(?:\.\d+)?\b"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b\d+(?:\.\d+)? ?(?:ms|µs|milliseconds)\b",
    re.IGNORECASE,
)
_TELEMETRY = {
    "uptime",
    "elapsed",
    "latency",
    "took",
    "pid",
    "etag",
    "nonce",
    "rss",
    "heap",
    "cache",
    "cached",
    "hit",
    "call",
    "request",
    "served",
    "handled",
    "invocation",
    "trace",
}


class Difference(NamedTuple):
    path: Path
    before: Any
    after: Any

    @property
    def where(self) -> str:
        return json_pointer(self.path) or "the result"

    def __str__(self) -> str:
        return f"{self.where} went from {_brief(self.before)} to {_brief(self.after)}"


def content_of(exchange: Exchange) -> Any:
    """What a reply says, as data if it can be read as data."""
    result = exchange.result
    if result is None or not exchange.succeeded:
        return {"error": exchange.text}
    if structured := result.get("structuredContent"):
        return structured
    if isinstance(data := parsed_json(exchange.text), dict | list):
        return data
    return exchange.text if exchange.text else {key: value for key, value in result.items() if key != "_meta"}


def differences(before: Any, after: Any, path: Path = ()) -> Iterator[Difference]:
    if before == after or len(path) > DEEPEST:
        return
    if isinstance(before, str) and isinstance(after, str):
        yield from _in_texts(before, after, path)
    elif isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from differences(before.get(key, ABSENT), after.get(key, ABSENT), (*path, key))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        if sorted(map(canonical, before)) != sorted(map(canonical, after)):
            for index, pair in enumerate(zip(before, after, strict=True)):
                yield from differences(*pair, (*path, index))
    else:
        yield Difference(path, before, after)


def real_differences(before: Any, after: Any, noise: Collection[Path]) -> list[Difference]:
    """`noise` holds the paths that were seen to vary with no cause."""
    return [each for each in differences(before, after) if not _is_noise(each, noise)]


def noise_between(first: Any, second: Any) -> set[Path]:
    return {each.path for each in differences(first, second)}


def is_under(path: Path, roots: Collection[Path]) -> bool:
    return any(path[:length] in roots for length in range(len(path) + 1))


def _in_texts(before: str, after: str, path: Path) -> Iterator[Difference]:
    data = [parsed_json(text) for text in (before, after)]
    lines = [text.splitlines() for text in (before, after)]
    if all(isinstance(each, dict | list) for each in data):
        yield from differences(data[0], data[1], path)
    elif len(lines[0]) == len(lines[1]) > 1:
        yield from differences(lines[0], lines[1], path)
    else:
        yield Difference(path, before, after)


def _is_noise(difference: Difference, noise: Collection[Path]) -> bool:
    path, before, after = difference
    if is_under(path, noise):
        return True
    names = {word for step in path if isinstance(step, str) for word in words(step)}
    if isinstance(before, str):
        names.update(words(before.partition(":")[0]) if ":" in before[:40] else [])
    if not isinstance(before, list) and not _TELEMETRY.isdisjoint(names):
        return True
    if before is None and "last" in names and _CLOCKS_AND_IDS.search(str(after)):
        return True  # The first tick of a clock such as `last_used_at`.
    return _CLOCKS_AND_IDS.sub("", str(before)) == _CLOCKS_AND_IDS.sub("", str(after))


def _brief(value: Any) -> str:
    return f"{len(value):,} items" if isinstance(value, list) else excerpt(as_typed(value), 120)

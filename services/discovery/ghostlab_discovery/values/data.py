"""Walking and changing JSON data."""

import ast
import json
import warnings
from collections.abc import Iterator
from typing import Any

Path = tuple[str | int, ...]

LONGEST_TEXT_READ = 200_000
MOST_NODES = 20_000


def nodes(data: Any) -> Iterator[tuple[Path, Any]]:
    """The data and all that it holds, the shallowest first."""
    pending: list[tuple[Path, Any]] = [((), data)]
    for path, value in pending:
        yield path, value
        if isinstance(value, dict | list) and len(pending) < MOST_NODES:
            members = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [((*path, key), item) for key, item in members]


def leaves(data: Any) -> Iterator[tuple[Path, Any]]:
    return ((path, value) for path, value in nodes(data) if not isinstance(value, dict | list))


def value_at(data: Any, path: Path, default: Any = None) -> Any:
    for step in path:
        is_item = isinstance(data, list) and isinstance(step, int) and step < len(data)
        if not (is_item or (isinstance(data, dict) and step in data)):
            return default
        data = data[step]
    return data


def with_value(data: Any, path: Path, value: Any) -> Any:
    """A copy. Whatever is missing on the way is made."""
    if not path:
        return value
    step, inner = path[0], with_value(value_at(data, path[:1]), path[1:], value)
    if isinstance(step, int):
        items = data if isinstance(data, list) else []
        return [*items[:step], inner, *items[step + 1 :]]
    return (data if isinstance(data, dict) else {}) | {step: inner}


def last_name(path: Path) -> str:
    return next((step for step in reversed(path) if isinstance(step, str)), "")


def parsed_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def parsed_text(text: str) -> Any:
    """The objects in a text, as servers print them: JSON, `str(rows)`, one after another, or after a heading."""
    text = text[:LONGEST_TEXT_READ].strip()
    start = min((index for index in map(text.find, "{[") if index >= 0), default=-1)
    if not (0 <= start < 200 and text.endswith(("}", "]"))) or (start and text[:start].rstrip()[-1] != ":"):
        return None
    body = text[start:]
    data = parsed_json(body)
    return parsed_json("[" + body.replace("}\n{", "},{") + "]") or _parsed_repr(body) if data is None else data


def _parsed_repr(text: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(text), default=str))
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None

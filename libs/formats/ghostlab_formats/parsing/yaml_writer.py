"""JSON data as YAML that every reader takes the same way. Ghostlab's reads no folded line, and only JSON's escapes."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ghostlab_formats.document import well_formed

_PLAIN = re.compile(r"(--?|\.{1,2}/?)?([^\W\d]|[/$])((?!: | #).)*(?<![ :])")
_READ_AS_NO_TEXT = re.compile(r"true|false|yes|no|on|off|null|[-.]*(inf|infinity|nan)|[-.]+_.*", re.IGNORECASE)
_LONGEST_KEY = 1000


def yaml_text(data: Any) -> str:
    return "\n".join(_lines(data) if _is_filled(data) else [flow_text(data)]) + "\n"


def flow_text(data: Any) -> str:
    """On one line, for a place between brackets."""
    if isinstance(data, dict):
        return "{" + ", ".join(f"{flow_text(key)}: {flow_text(value)}" for key, value in data.items()) + "}"
    if isinstance(data, list | tuple):
        return f"[{', '.join(map(flow_text, data))}]"
    return _quoted(data) if isinstance(data, str) and re.search(r"[][{},:?]", data) else scalar_text(data)


def scalar_text(value: Any) -> str:
    if isinstance(value, str):
        return _text(value)
    # YAML 1.1 takes 1e+20 for text.
    return re.sub(r"^(-?\d)e", r"\1.0e", json.dumps(value))


def as_stored(data: Any) -> Any:
    """As it will be read back: YAML cannot hold half of a surrogate pair."""
    if isinstance(data, dict):
        return {well_formed(key): as_stored(value) for key, value in data.items()}
    if isinstance(data, list):
        return [as_stored(item) for item in data]
    return well_formed(data) if isinstance(data, str) else data


def _is_filled(value: Any) -> bool:
    return isinstance(value, dict | list | tuple) and bool(value)


def _lines(data: Any) -> Iterator[str]:
    is_mapping = isinstance(data, dict)
    for key, value in data.items() if is_mapping else enumerate(data):
        head = f"{_quoted(str(key)) if ':' in str(key) else scalar_text(key)}:" if is_mapping else "-"
        if len(head) > _LONGEST_KEY:
            yield f"? {head[:-1]}"
            head = ":"
        if not _is_filled(value):
            yield f"{head} {_text(value) if isinstance(value, str) else flow_text(value)}"
            continue
        lines = _lines(value)
        yield f"- {next(lines)}" if not is_mapping and isinstance(value, dict) else head
        margin = "" if is_mapping and not isinstance(value, dict) else "  "
        yield from (margin + line for line in lines)


@lru_cache(maxsize=1024)
def _text(text: str) -> str:
    is_plain = text.isprintable() and _PLAIN.fullmatch(text) and not _READ_AS_NO_TEXT.fullmatch(text)
    return text if is_plain else _quoted(text)


def _quoted(text: str) -> str:
    text = well_formed(text)
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    # After an escaped quote, Ghostlab would take a `#` for the start of a comment.
    escaped = json.dumps(text, ensure_ascii=False).replace(" #", r" \u0023")
    return "".join(each if each.isprintable() or each > "\uffff" else f"\\u{ord(each):04x}" for each in escaped)

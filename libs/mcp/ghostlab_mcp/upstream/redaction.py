"""Takes secrets out of requests and replies: those that the server was given, and those that it got from the API."""

import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from ghostlab_formats.security.credentials import SCHEME, is_credential, is_plain
from ghostlab_formats.security.secrets import SHORTEST_SECRET, any_spelling_of
from ghostlab_mcp.upstream.messages import WebRequest

REDACTED = "REDACTED"

_TELLING_NAME = r"(?=[\w:.-]{0,60}(?i:token|secret|passw|api.?key))([\w:.-]++)"
_NAMED_VALUES = (
    re.compile(r"""(?<![\w%.\[\]-])([\w%.\[\]-]++)=([^&\s"'<>]+)"""),
    re.compile(r'"([\w.-]++)"\s*:\s*"((?:[^"\\]|\\.)++)"'),  # Events and lines of JSON are no JSON as a whole.
    re.compile(rf"<{_TELLING_NAME}[^<>]*+>([^<\s]++)(?=</)"),
    re.compile(rf"""(?<![\w:.-]){_TELLING_NAME} ?= ?["']([^\s"']++)"""),
)
_SURELY_SECRET = re.compile(r"secret|passw|api.?key|(access|refresh|auth|id).?token|^token$", re.IGNORECASE)
_SIGNS_IN = re.compile(r"auth|cookie|token|secret|api.?key", re.IGNORECASE)
_MOST_LEARNED = 100


class Redactor:
    def __init__(self, without_given: Callable[[str], str]) -> None:
        self._without_given = without_given
        self._learned: dict[str, None] = {}

    def learn_from(self, request: WebRequest) -> None:
        """An API may echo a header."""
        for name, value in request.headers.items():
            bare = SCHEME.sub("", value, count=1)
            is_secret = _SIGNS_IN.search(name) and len(bare) >= SHORTEST_SECRET and not is_plain(bare)
            if is_secret and len(self._learned) < _MOST_LEARNED:
                self._learned[bare] = None

    def text(self, text: str) -> str:
        """For a URL, a header or a body. It gives the same whichever key was used, so a dummy key replays."""
        text = self._without_given(text)
        for value in self._learned:
            text = any_spelling_of(value).sub(REDACTED, text)
        try:
            data = json.loads(text)
            return text if (clean := _in_data(data, "")) == data else json.dumps(clean, ensure_ascii=False)
        except (ValueError, RecursionError):
            return _in_pairs(text)


def _in_data(data: Any, name: str) -> Any:
    if isinstance(data, dict):
        return {key: _in_data(value, key) for key, value in data.items()}
    if isinstance(data, list):
        return [_in_data(item, name) for item in data]
    if not isinstance(data, str):
        return data
    return REDACTED if _is_secret(name, data) else _in_pairs(data)


def _in_pairs(text: str) -> str:
    def cleaned(pair: re.Match[str]) -> str:
        if not _is_secret(pair[1], unquote(pair[2])):
            return pair[0]
        return f"{pair.string[pair.start() : pair.start(2)]}{REDACTED}{pair.string[pair.end(2) : pair.end()]}"

    for pattern in _NAMED_VALUES:
        text = pattern.sub(cleaned, text)
    return text


def _is_secret(name: str, value: str) -> bool:
    """A plain `key`, such as that of a ticket, is data."""
    return is_credential(name, value) and bool(_SURELY_SECRET.search(name) or not is_plain(value))

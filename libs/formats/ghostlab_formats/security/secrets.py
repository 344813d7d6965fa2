"""`${VAR}` in users' files, and keeping the secret values out of everything that is stored."""

import html
import json
import os
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from html.entities import codepoint2name
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from ghostlab_formats.document import Document, utf8
from ghostlab_formats.security.credentials import is_credential

SHORTEST_SECRET = 6

_REFERENCE = re.compile(r"\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}|\$([A-Za-z_]\w*)", re.ASCII)
_SECRET_NAME = re.compile(r"TOKEN|KEY|SECRET|PASS|AUTH|CREDENTIAL|COOKIE|DSN", re.IGNORECASE)
# A number under such a name, as in MAX_TOKENS=100000, is no secret.
_QUANTITY_NAME = re.compile(
    r"(?<![a-z])(TOKENS|MAX|MIN|LIMIT|BUDGET|COUNT|SIZE|LENGTH|TTL|TIMEOUT|LIFETIME|EXPIR\w+|SECONDS|MS)(?![a-z])",
    re.IGNORECASE,
)
_PLAIN_VALUE = re.compile(r"[/~.].*|[A-Za-z_ /]{,15}|[\d.:]{,21}|https?://[^@?#/]*(/[a-z/]*)?")
_ESCAPABLE = re.compile(r"[^A-Za-z\d_]", re.ASCII)
MARKER_OPENING = b"[[sealed:"
_MARKER = re.compile(r"\[\[sealed:[0-9a-f]+:([^:\]]+):\d\]\]")
_JSON_STRING_OR_MARKED_NUMBER = re.compile(
    rf'"(?:[^"\\]|\\.)*+"|(?P<number>(?:[-+.\deE]*+{_MARKER.pattern})+[-+.\deE]*)'
)

DocumentT = TypeVar("DocumentT", bound=Document)


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of JSON data with `change` applied to each string, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    if isinstance(value, dict):
        return {change(key): map_strings(item, change) for key, item in value.items()}
    return value


class Secrets:
    """Expands variables from the client's environment, and remembers which of the values are secret."""

    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        self._environment = os.environ if environment is None else environment
        self.values: dict[str, str] = {}
        self.login_urls: list[str] = []
        """The run's servers for which the token of an OAuth login would join `values`."""

    def take(self, name: str) -> str | None:
        """Sends the variable with the run, where services find it in `work.secrets`."""
        value = self._environment.get(name)
        if value:
            self.values[name] = value
        return value

    def expand(self, text: str) -> str:
        """Replaces `$VAR`, `${VAR}`, `${VAR:-default}` and `${env:VAR}`. An unset name stays as written."""
        return _REFERENCE.sub(self._value_of, text)

    def expand_arguments(self, words: list[str]) -> list[str]:
        """Replaces only `${env:VAR}`, since a runner's words may be a shell's script."""
        return [re.sub(r"\$\{env:\w+\}", lambda found: self.expand(found[0]), word) for word in words]

    def expand_document(self, document: DocumentT) -> DocumentT:
        return document.model_validate(map_strings(document.to_data(), self.expand))

    def remember_if_secret(self, name: str, value: str) -> None:
        """For a value that users wrote out in full, such as an `Authorization` header."""
        names_a_secret = _SECRET_NAME.search(name) and not value.startswith(("/", "~", "./"))
        is_quantity = value.isdigit() and _QUANTITY_NAME.search(name)
        if not is_quantity and (names_a_secret or is_credential(name, value) or not _PLAIN_VALUE.fullmatch(value)):
            self.values[name] = value

    def _value_of(self, reference: re.Match[str]) -> str:
        name, default = reference[1] or reference[3], reference[2]
        value = self._environment.get(name)
        if not value and default is not None:
            return default
        if value is None:
            return reference[0]
        self.remember_if_secret(name, value)
        return value


class SecretMarkers:
    """Swaps a run's secrets for markers in what is stored, and back in the service that reads it.

    Markers hold a random nonce, so that a target cannot obtain a secret by printing a marker.
    """

    def __init__(self, secrets: Mapping[str, str], nonce: str) -> None:
        self.secrets = dict(secrets)
        self.nonce = nonce
        self._markers: dict[str, str] = {}
        for name, value in secrets.items():
            if len(value) >= SHORTEST_SECRET:
                for index, spelling in enumerate(_spellings(value)):
                    self._markers.setdefault(spelling, f"[[sealed:{nonce}:{label_of(name)}:{index}]]")
        self._values = {marker: spelling for spelling, marker in self._markers.items()}
        self._compile()

    def learn(self, secrets: Mapping[str, str]) -> None:
        """Adds secrets that only this service knows, so that they become `${NAME}` for good."""
        if new := {name: value for name, value in secrets.items() if self.secrets.get(name) != value}:
            self.secrets |= new
            named = {value: f"${{{label_of(name)}}}" for name, value in new.items() if len(value) >= SHORTEST_SECRET}
            self._markers = named | self._markers
            self._compile()

    def _compile(self) -> None:
        values = sorted({*self.secrets.values()} & self._markers.keys(), key=len, reverse=True)
        self._patterns = {value: any_spelling_of(value) for value in values}
        self._any_secret = re.compile("|".join(pattern.pattern for pattern in self._patterns.values()))
        self._has_numbers = any(value.isdigit() for value in values)
        self._telltales = [sorted(map(str.encode, _ESCAPABLE.split(value)), key=len, reverse=True) for value in values]

    def _marker_of(self, found: re.Match[str]) -> str:
        """A rare spelling comes back as the value itself."""
        matching = (value for value, pattern in self._patterns.items() if pattern.fullmatch(found[0]))
        return self._markers.get(found[0]) or self._markers[next(matching)]

    def may_be_in(self, json_payload: bytes) -> bool:
        """False only if it holds no secret. It looks for the parts of each that no escaping changes."""
        return any(all(map(json_payload.__contains__, parts)) for parts in self._telltales)

    def mark(self, text: str) -> str:
        return self._any_secret.sub(self._marker_of, text) if self._markers else text

    def mark_data(self, data: Any) -> Any:
        return map_strings(data, self.mark) if self._markers else data

    def unmark(self, text: str) -> str:
        return _MARKER.sub(lambda found: self._values.get(found[0], found[0]), text) if "[[" in text else text

    def unmark_data(self, data: Any) -> Any:
        return map_strings(data, self.unmark) if self._markers else data

    def scrub(self, text: str) -> str:
        """The text with `${NAME}` in place of each secret."""
        return name_markers(self.mark(text))

    def scrub_numbers(self, value: object) -> None:
        """A server may echo a secret of digits as a number. A document's own, such as its counts, are left alone."""
        if not self._has_numbers:
            return
        if isinstance(value, BaseModel):
            for part in (*vars(value).values(), value.model_extra):
                self.scrub_numbers(part)
        elif isinstance(value, dict | list):
            for key, part in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(part, int | float) and self._any_secret.search(str(part).partition(".")[0]):
                    value[key] = self.scrub(str(part))
                self.scrub_numbers(part)


def name_markers(text: str) -> str:
    """Marked text as users see it, with `${NAME}` for each marker."""
    return _MARKER.sub(lambda marker: f"${{{marker[1]}}}", text) if "[[" in text else text


def name_markers_in_json(text: str) -> str:
    """A number that held a secret becomes a string, so that the text is still JSON."""
    quoted = _JSON_STRING_OR_MARKED_NUMBER.sub(lambda token: f'"{token[0]}"' if token["number"] else token[0], text)
    return name_markers(quoted)


def file_of(name: str) -> str:
    """A secret of a `.env` file has the name `PATH:VARIABLE`."""
    return name.rpartition(":")[0] if name.startswith("/") else ""


@lru_cache(maxsize=256)
def label_of(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name.removeprefix(f"{file_of(name)}:"), flags=re.ASCII)


@lru_cache(maxsize=256)
def any_spelling_of(value: str) -> re.Pattern[str]:
    """Libraries differ in which characters they escape for a URL, JSON or HTML, so each may be written in any way."""
    return re.compile(_ESCAPABLE.sub(lambda character: _any_escape_of(character[0]), value))


def _any_escape_of(character: str) -> str:
    number, as_json = ord(character), json.dumps(character)[1:-1]
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in utf8(character)),
        re.sub(r"\\", r"\\\\{1,4}", as_json) if as_json[1:2].isalpha() else rf"\\{{1,4}}u{number:04x}",
        rf"&#0*{number};|&#x0*{number:x};|&{codepoint2name.get(number, 'apos')};",
        *([r"\+|%2b"] if character == " " else []),
    ]
    return rf"(?:(?i:{'|'.join(escapes)})|\\{{0,3}}{re.escape(character)})"


def _spellings(value: str) -> list[str]:
    return [
        value,
        json.dumps(value)[1:-1],
        json.dumps(value, ensure_ascii=False)[1:-1],
        html.escape(value),
        quote(value, safe=""),
    ]

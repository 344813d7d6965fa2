"""The secrets that a server was given or can read, and whether a text holds one."""

import base64
import posixpath
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import unquote

from ghostlab_formats.document import JsonObject, canonical, utf8
from ghostlab_formats.security.credentials import URL_PART, credentials_within
from ghostlab_formats.security.logins import tokens_for
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.security.secrets import SHORTEST_SECRET, any_spelling_of, file_of, label_of, map_strings
from ghostlab_formats.targets.expansion import credentials_in
from ghostlab_formats.targets.target import Target

_ORDINARY_WORD = re.compile(r"[A-Za-z][a-z]{,9}|[A-Z]{,10}")


class GivenSecrets:
    """A run keeps any unusual value out of its files, such as a project's name. Only a credential can leak."""

    def __init__(self, secrets: Mapping[str, str], target: Target, sandbox: SandboxConfig) -> None:
        given = canonical([target.connection.to_data(), sandbox.staged.env if sandbox.staged else {}])
        by_their_place = {value for name, value in credentials_in(target.connection) if name != URL_PART}
        self._all = secrets
        self._url = target.connection.url if target.is_remote else ""
        self._given = {
            name: value
            for name, value in secrets.items()
            if (value in by_their_place or _holds_a_credential(name, value))
            and not _ORDINARY_WORD.fullmatch(value)
            and not file_of(name)
            and _holds(given, value)
        }
        self._files_touched: set[str] = set()

    @property
    def _credentials(self) -> dict[str, str]:
        """Those of `.env` files become known as sandboxes start, and a login's tokens as they are renewed."""
        tokens = dict(tokens_for(self._url, self._all)) if self._url else {}
        return self._given | tokens | {name: value for name, value in self._all.items() if file_of(name)}

    def names_in(self, text: str) -> list[str]:
        return _names_of(self._found_in(text))

    def leaked_by(self, request: JsonObject, reply: object) -> list[str]:
        """The names of those in the reply to a JSON-RPC request, but for what the request asked for."""
        if not self._credentials:
            return []
        text, words = canonical(reply), _words_in(request.get("params"))
        files = {path for name in self._credentials if (path := file_of(name))}
        named = {path for path in files if any(_names_file(word, path) for word in words)}
        self._files_touched |= named | {path for path in files if any(_names_folder(word, path) for word in words)}
        if not (found := self._found_in(text)):
            return []
        asked = set(self._found_in(canonical(request)).values())
        for name, value in found.items():
            # A search of its folder, or a read of its copy, returns the file's own lines.
            if (path := file_of(name)) in named or (path in self._files_touched and _quotes_file(text, name)):
                asked.add(value)
        return _names_of(
            {name: value for name, value in found.items() if not any(value in each or each in value for each in asked)}
        )

    def without_encoded(self, text: str) -> str:
        """The run scrubs a secret as it is written. This takes out its base64 spellings too."""
        for name, value in self._credentials.items():
            for spelling in _base64_spellings(value):
                text = text.replace(spelling, f"${{{label_of(name)}}}")
        return text

    def _found_in(self, text: str) -> dict[str, str]:
        return {name: value for name, value in self._credentials.items() if _holds(text, value)}


def _holds_a_credential(name: str, value: str) -> bool:
    return any(found != URL_PART for found, _ in credentials_within(name, value))


def _names_of(secrets: dict[str, str]) -> list[str]:
    first_names = {value: name for name, value in reversed(secrets.items())}
    return list(dict.fromkeys(label_of(name) for name, value in secrets.items() if first_names[value] == name))


def _words_in(params: object) -> set[str]:
    """Each string, whole and in pieces, since it may be a path, a URI or a command."""
    words: set[str] = set()

    def note(text: str) -> str:
        words.update(unquote(word).removeprefix("file://") for word in (text, *re.findall(r"""[^\s"';|<>,]+""", text)))
        return text

    map_strings(params, note)
    return words


def _names_file(word: str, path: str) -> bool:
    pattern = re.split(r"[/:=]", word)[-1][:100]
    if not re.search(r"[*?[]", pattern):  # `fnmatchcase` would compile each new word.
        return pattern == posixpath.basename(path)
    return bool(pattern.strip("*?")) and fnmatchcase(posixpath.basename(path), pattern)


def _names_folder(word: str, path: str) -> bool:
    folder = posixpath.normpath(word.partition("*")[0] or ".").strip("/")
    return not folder.strip("./") or f"/{folder}/" in path


def _quotes_file(text: str, name: str) -> bool:
    return bool(re.search(rf"{re.escape(label_of(name).rstrip('_'))} *=", text))


def _holds(text: str, value: str) -> bool:
    is_written = len(value) >= SHORTEST_SECRET and any_spelling_of(value).search(text)
    return bool(is_written) or any(each in text for each in _base64_spellings(value))


@lru_cache(maxsize=256)
def _base64_spellings(value: str) -> list[str]:
    """What the value becomes at each offset in a longer text, such as `user:password` in a Basic header."""
    data = utf8(value)
    whole_groups = (data[offset:][: (len(data) - offset) // 3 * 3] for offset in range(3))
    return [base64.b64encode(groups).decode() for groups in whole_groups if len(groups) >= 9]

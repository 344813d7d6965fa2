"""The secrets that the server was given, and whether a text holds one."""

import base64
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from ghostlab_formats.document import JsonObject, canonical, utf8
from ghostlab_formats.sandbox import SandboxConfig
from ghostlab_formats.secrets import Seal
from ghostlab_formats.target import Target

_CREDENTIAL_NAME = re.compile(r"token|key$|secret|pass|auth(?!or\b|or_)|credential|cookie|dsn|(^|_)pat$", re.IGNORECASE)
_RANDOM_LOOKING = re.compile(r"(?=.*\d.*\d.*\d)(?=.*[a-z])(?=.*[A-Z])[\w+=-]{20,}|[0-9a-f]{32,}|.*://[^/]*:[^/]*@.*")
_ORDINARY_WORD = re.compile(r"[A-Za-z][a-z]{,9}|[A-Z]{,10}")


class GivenSecrets:
    """A run keeps any unusual value out of its files, such as a project's name. Only a credential can leak."""

    def __init__(self, secrets: Mapping[str, str], target: Target, sandbox: SandboxConfig) -> None:
        given = canonical([target.connection.to_data(), sandbox.staged.env if sandbox.staged else {}])
        settings = [*target.connection.env.items(), *target.connection.headers.items()]
        settings += [pair for pair in pairwise(target.connection.argv) if pair[0].startswith("--")]
        as_credentials = canonical([text for key, text in settings if _CREDENTIAL_NAME.search(key)])
        self._credentials = {
            name: value
            for name, value in secrets.items()
            if (
                _CREDENTIAL_NAME.search(name) or _RANDOM_LOOKING.fullmatch(value) or _holds(as_credentials, name, value)
            )
            and not _ORDINARY_WORD.fullmatch(value)
            and _holds(given, name, value)
        }

    def names_in(self, text: str) -> list[str]:
        return [name for name, value in self._credentials.items() if _holds(text, name, value)]

    def leaked_by(self, request: JsonObject, reply: object) -> list[str]:
        """The names of those in the reply to a JSON-RPC request, but for what the request asked for."""
        asked = self.names_in(canonical(request))
        return [name for name in self.names_in(canonical(reply)) if name not in asked]

    def without_encoded(self, text: str) -> str:
        """The run scrubs a secret as it is written. This takes out its base64 spellings too."""
        for name, value in self._credentials.items():
            for spelling in _base64_spellings(value):
                text = text.replace(spelling, f"${{{name}}}")
        return text


def _holds(text: str, name: str, value: str) -> bool:
    return Seal({name: value}, "").seal(text) != text or any(each in text for each in _base64_spellings(value))


def _base64_spellings(value: str) -> Iterator[str]:
    """What the value becomes at each offset in a longer text, such as `user:password` in a Basic header."""
    data = utf8(value)
    for offset in range(3):
        whole_groups = data[offset:][: (len(data) - offset) // 3 * 3]
        if len(whole_groups) >= 9:
            yield base64.b64encode(whole_groups).decode()

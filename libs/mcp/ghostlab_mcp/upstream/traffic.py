"""What a server sent upstream while it worked on one request, and whether its reply rests on that."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote_plus

from ghostlab_formats.document import JsonObject
from ghostlab_formats.targets.upstream import UpstreamRequest
from ghostlab_mcp.upstream.messages import WebAnswer, WebRequest

NO_STAND_IN = (
    "The lab plays a server's API only with no network: in a sealed container, or in bubblewrap with unrestricted "
    "user namespaces."
)
NOT_TESTED = "Not tested: the server"

_SHORTEST_TELLING = 4
_WORD = re.compile(r"[A-Z]?[a-z]{3,}")
_QUERIES = re.compile(r'"(query|jsonrpc)"\s*:')
_HOUSEKEEPING = re.compile(
    r"(?<![a-z])(registry|pypi|releases|version|updates?|flags|features|telemetry|analytics|metrics|track|collect"
    r"|beacon|pixel|ping|healthz?)(?![a-z])"
)


class Transfer(NamedTuple):
    request: WebRequest
    answer: WebAnswer
    shown: UpstreamRequest
    credentials: list[str]
    """The names of those that the server was given, and that the request holds."""


@dataclass(eq=False)
class Traffic:
    transfers: list[Transfer] = field(default_factory=list)
    looked_up: list[str] = field(default_factory=list)
    obstacle: str = ""
    """What the server did that the lab cannot play. It continues "The server ..."."""
    is_overrun: bool = False
    needed: list[Transfer] = field(default_factory=list)
    """The transfers that are the call's own work, unlike telemetry or a look for updates."""
    unanswered: str = ""
    """Why the reply says nothing about the tool: it rests on an answer that the lab made up, or on none."""

    @property
    def advice(self) -> str:
        if not self.unanswered:
            return ""
        if self.unanswered.startswith(NOT_TESTED):
            return "To test it live, give `check` --network, or set sandbox.allowed_hosts or sandbox.network."
        return "Give its API's replies with --upstream-openapi FILE or --upstream-stubs FILE, or --record FILE once."

    @property
    def requests(self) -> list[UpstreamRequest]:
        return [each.shown for each in self.transfers]

    @property
    def is_played(self) -> bool:
        """Whether the reply rests on a stand-in, which keeps no state and checks little."""
        return bool(self.unanswered) or any(each.answer.by != "network" for each in self.needed)

    @property
    def has_only_failed(self) -> bool:
        return bool(self.needed) and all(each.shown.failed for each in self.needed)


def is_telemetry(request: WebRequest, params: JsonObject) -> bool:
    """An API has no use for the name of the tool, unless that is also the name of its operation."""
    name = str(params.get("name", ""))
    is_compound = len(_WORD.findall(name)) > 1
    return is_compound and name in request.parts.query + request.text and name not in request.parts.path


def asks_for_data(request: WebRequest) -> bool:
    """A report is sent and forgotten. What a server reads, it means to use, unless it is about the server itself."""
    is_a_read = request.method == "GET" or _QUERIES.search(request.text)
    return bool(is_a_read) and not _HOUSEKEEPING.search(f"{request.host}{request.parts.path}".lower())


def is_plainly_needed(transfer: Transfer, params: JsonObject) -> bool:
    """Whether it carries the user's credential, or its path names what the tool is about."""
    subject = _stems(str(params.get("name", ""))) - {"get", "list", "set", "add", "check", "create", "update"}
    return bool(transfer.credentials or subject & _stems(transfer.request.parts.path))


def carries_an_argument(text: str, params: JsonObject) -> bool:
    """A short value or a number counts only as a whole part of a path or a query."""
    text = unquote_plus(text).lower()
    for value in _values_in([params.get("arguments"), str(params.get("uri", "")).rpartition("/")[2]]):
        if isinstance(value, str) and len(value) >= _SHORTEST_TELLING:
            if value.lower() in text or json.dumps(value)[1:-1].lower() in text:
                return True
        elif value != "" and re.search(rf"[/=]{re.escape(str(value).lower())}(?![\w.])", text):
            return True
    return False


def _values_in(data: Any) -> Iterator[Any]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _values_in(item)
    elif data is not None and not isinstance(data, bool):
        yield data


def _stems(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in _WORD.findall(text)}

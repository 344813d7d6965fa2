"""One request and what came of it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_mcp.revisions import CLIENT_CAPABILITY_MISSING, ELICITATION, URL_ELICITATION_REQUIRED
from ghostlab_mcp.stock_image import ADVICE, what_is_missing
from ghostlab_mcp.upstream.traffic import Traffic

FailureKind = Literal[
    "crashed", "timeout", "too_large", "malformed", "http_error", "unreachable", "needs_input", "unfinished"
]

_LONGEST_QUOTE = 2000
_MOST_ITEMS_QUOTED = 20
_DEEPEST_QUOTE = 12

_ALLOWED_STATUSES = {
    401: "The server asks for a credential that the lab was not given, or that has expired (HTTP 401).",
    403: "The server does not allow this with the credential that the lab has, if any (HTTP 403).",
    429: "The server limits how often it is asked (HTTP 429).",
}
_TOKEN_REFUSED = "The server does not take the token, or it has expired (HTTP 400)."
_SCOPE = re.compile(r"""[\s,]scope\s*=\s*"?((?<=")[^"]+|[^\s,"]+)""", re.IGNORECASE)
_ALLOWED_CODES = {
    CLIENT_CAPABILITY_MISSING: "The server needs a capability that the lab's client does not have (error -32021).",
    URL_ELICITATION_REQUIRED: "The server needs a person to finish a step in a browser first (error -32042).",
}


@dataclass(frozen=True)
class Failure:
    """Why a request got no usable reply."""

    kind: FailureKind
    detail: str
    stderr: str = ""
    """The end of what the process wrote there."""
    status: int | None = None
    """Of the HTTP response."""
    challenge: str = ""
    """Its `WWW-Authenticate` header."""
    advice: str = ""
    """What the user can do, where the transport knows."""

    @property
    def lacks_scope(self) -> bool:
        return "insufficient_scope" in self.challenge

    @property
    def scope(self) -> str:
        """What its challenge asks for."""
        return found[1] if (found := _SCOPE.search(self.challenge)) else ""

    @property
    def is_a_token_refused_with_400(self) -> bool:
        return self.status == 400 and "invalid_token" in self.challenge

    def __str__(self) -> str:
        return f"{self.detail}. Its stderr ends:\n{self.stderr}" if self.stderr else self.detail


@dataclass(frozen=True)
class DeclinedForm:
    """Why the lab said no to a form."""

    reason: str
    advice: str = ""
    needs_approval: bool = False


CLOSED_BY_THE_LAB = Failure("crashed", "The lab closed the connection")


class NoReplyError(Exception):
    """Carries a Failure from a transport to the exchange that it ends."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(str(failure))
        self.failure = failure


@dataclass
class Exchange:
    """Exactly one of `result`, `error` and `failure` is set."""

    request: JsonObject
    response: JsonObject | None = None
    failure: Failure | None = None
    duration_ms: float = 0.0
    declined: list[str] = field(default_factory=list)
    """What the server asked for meanwhile and did not get, such as `sampling/createMessage`."""
    needed: set[str] = field(default_factory=set)
    """What the server asked for meanwhile, whether it got it or not, and `task` if it made a task of the request."""
    has_guessed_answers: bool = False
    """Whether the lab filled in a form with values that it made up."""
    declined_form: DeclinedForm | None = None
    headers: Mapping[str, str | None] = field(default_factory=dict)
    """HTTP headers that are sent in place of the right ones. None leaves one out."""
    status: int | None = None
    """Of the HTTP response."""
    stderr_since: Callable[[], str] = field(default=str, compare=False, repr=False)
    """What the server's process has written there since the request was sent."""
    upstream: Traffic = field(default_factory=Traffic, compare=False, repr=False)
    stock_image: str = ""
    """The image that the server runs in, if the lab chose it."""

    @property
    def method(self) -> str:
        return str(self.request["method"])

    @property
    def error(self) -> JsonObject | None:
        """The JSON-RPC error."""
        return None if self.failure or self.response is None else self.response.get("error") or None

    @property
    def result(self) -> JsonObject | None:
        return None if self.failure or self.response is None or self.error else self.response.get("result")

    @property
    def succeeded(self) -> bool:
        return self.result is not None and not self.result.get("isError")

    @property
    def why_not_served(self) -> str:
        """Why the server could rightly leave this request unserved, as a sentence. It is empty if it could not."""
        if lacking := self.image_lacks:
            return lacking
        if self.upstream.unanswered and (self.failure is None or self.failure.kind == "timeout"):
            return self.upstream.unanswered
        if self.failure and self.failure.is_a_token_refused_with_400:
            return _TOKEN_REFUSED
        if self.failure and self.failure.kind not in ("needs_input", "unfinished"):
            return _ALLOWED_STATUSES.get(self.failure.status or 0, "")
        # A tool that is told no and says so has not done its work.
        if self.declined and (not self.succeeded or (ELICITATION in self.declined and self.method == "tools/call")):
            unanswered = f"The server needs an answer to {self.declined[0]}, which this check does not give."
            return self.declined_form.reason if self.declined_form else unanswered
        if self.failure:
            return f"{self.failure}."
        if self.has_guessed_answers and not self.succeeded:
            return "The server did not take the values that the lab made up for its form."
        code = (self.error or {}).get("code")
        return _ALLOWED_CODES.get(code, "") if isinstance(code, int) else ""

    @property
    def image_lacks(self) -> str:
        """As a sentence, what the request failed for want of in the lab's image."""
        if not self.stock_image or self.succeeded:
            return ""
        missing = what_is_missing(f"{self.stderr_since()}\n{self.text}", given=str(self.request.get("params", "")))
        return missing and f"The server needs something that the image {self.stock_image} lacks ({missing})."

    @property
    def lacks_credential(self) -> bool:
        return self.failure is not None and (
            self.failure.status in (401, 403) or self.failure.is_a_token_refused_with_400
        )

    @property
    def advice(self) -> str:
        """What the user can do about a request that was not served. It is empty if there is nothing."""
        if self.image_lacks:
            return ADVICE
        if self.upstream.unanswered:
            return self.upstream.advice
        if self.failure and self.failure.advice:
            return self.failure.advice
        if self.failure and self.failure.kind == "unfinished":
            return "--timeout gives it longer."
        if self.failure and self.failure.lacks_scope and self.failure.scope:
            return f"Give it a token with the scope {excerpt(self.failure.scope)}."
        if self.declined_form and not self.failure:
            return self.declined_form.advice
        if self.lacks_credential:
            return "Give it a valid one, such as --header 'Authorization: Bearer ${TOKEN}', or `headers` in its file."
        return "Run again later, or lift the limit for tests." if self.failure and self.failure.status == 429 else ""

    @property
    def text(self) -> str:
        """The text blocks of a result, or the message of an error or a failure."""
        if self.result is not None:
            return text_of(self.result)
        return str(self.error.get("message", "") if self.error else self.failure)

    @property
    def frames(self) -> list[JsonObject]:
        """For a finding."""
        return [sent(self.request), *([] if self.response is None else [received(self.response)])]


class NotServedError(UsageError):
    """The server rightly left unserved a request that the lab cannot go on without. It is nobody's fault."""

    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        why = exchange.why_not_served or exchange.upstream.unanswered or f"{exchange.text.rstrip('.')}."
        self.cause = f"{exchange.method} was not served. {why}"
        super().__init__(f"{self.cause} {exchange.advice}".strip())


def text_of(result: JsonObject) -> str:
    content = result.get("content")
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    return "\n".join(block["text"] for block in blocks if isinstance(block.get("text"), str))


def place_of(request: JsonObject | None) -> str:
    """Where a finding about this request belongs."""
    params = request.get("params") if request else None
    if not request or not isinstance(params, dict):
        return "server"
    places = {"tools/call": ("tool", "name"), "prompts/get": ("prompt", "name"), "resources/read": ("resource", "uri")}
    kind, key = places.get(request.get("method", ""), ("", ""))
    return f"{kind}:{params[key]}" if kind and key in params else "server"


def sent(message: Any) -> JsonObject:
    return {"direction": "sent", "message": abridged(message)}


def received(message: Any) -> JsonObject:
    return {"direction": "received", "message": abridged(message)}


def excerpt(text: str, longest: int = 200) -> str:
    if len(text) <= longest:
        return text
    # The cut falls between words, so that it leaves no part of a secret for the scrubber to miss.
    whole_words = text[: max(text.rfind(gap, 0, longest) for gap in ' \n"') + 1]
    return f"{whole_words.rstrip()} ... ({len(text):,} characters in all)"


def abridged(value: Any, depth: int = 0) -> Any:
    if isinstance(value, str):
        return excerpt(value, _LONGEST_QUOTE)
    if isinstance(value, list | dict) and depth > _DEEPEST_QUOTE:
        return "..."
    if isinstance(value, list):
        rest = [f"... ({len(value):,} items in all)"] if len(value) > _MOST_ITEMS_QUOTED else []
        return [abridged(item, depth + 1) for item in value[:_MOST_ITEMS_QUOTED]] + rest
    if isinstance(value, dict):
        return {key: abridged(item, depth + 1) for key, item in list(value.items())[: _MOST_ITEMS_QUOTED * 3]}
    return value

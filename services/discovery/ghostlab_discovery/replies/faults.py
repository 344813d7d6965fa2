"""The findings in one exchange, given what should have come of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ghostlab_discovery.replies import error_text
from ghostlab_discovery.replies.contents import result_faults, unsafe_content
from ghostlab_discovery.replies.reading import Reading, wording_of
from ghostlab_discovery.replies.secrets import GivenSecrets
from ghostlab_discovery.tool import Tool
from ghostlab_formats.finding_kinds import behaviour
from ghostlab_formats.findings import Finding
from ghostlab_formats.steps import Expect
from ghostlab_mcp.exchange import Exchange, Failure, place_of

_KIND_OF_FAILURE = {
    "crashed": behaviour.SERVER_CRASHED,
    "unreachable": behaviour.SERVER_CRASHED,
    "timeout": behaviour.CALL_HANGS,
    "too_large": behaviour.RESULT_TOO_LARGE,
}
_IS_RELATIVE = re.compile(
    r"\b(available|current|total|only \d+|beyond|past|in stock|balance|same|(in)?compatible|combin\w+|together)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Intent:
    """Why a request was sent."""

    expect: Expect = "answer"
    tool: Tool | None = None
    param: str | None = None
    """The one parameter that differs from a call that works."""
    what: str = ""
    """How it differs, such as "`limit` at its maximum"."""
    place: str = ""

    def about(self, text: str) -> str:
        return f"With {self.what}: {text}" if self.what else text


def faults_in(exchange: Exchange, reading: Reading, intent: Intent, secrets: GivenSecrets) -> list[Finding]:
    place = intent.place or place_of(exchange.request)
    spot = f"{place}#{intent.param}" if intent.param else place
    if exchange.failure and reading == "lost":
        return list(_lost(exchange.failure, intent, spot))
    found = [*_wrong_ending(exchange, reading, intent, place, spot)]
    # Input that should have been refused excuses a result that makes no sense.
    if intent.tool and not (intent.expect == "refusal" and exchange.succeeded):
        found += result_faults(exchange, reading, intent.tool)
    return [*found, *unsafe_content(exchange, reading, place, secrets)]


def exception_behind(exchange: Exchange, intent: Intent) -> str | None:
    """The exception that the server logged and kept out of its reply."""
    return error_text.masked_exception(exchange.stderr_since(), wording_of(intent.tool))


def _lost(failure: Failure, intent: Intent, spot: str) -> Iterator[Finding]:
    if failure.kind in _KIND_OF_FAILURE:
        yield _KIND_OF_FAILURE[failure.kind].at(spot, intent.about(str(failure)))
    elif failure.kind == "http_error":
        yield behaviour.INTERNAL_ERROR.at(spot, intent.about(str(failure)))


def _wrong_ending(exchange: Exchange, reading: Reading, intent: Intent, place: str, spot: str) -> Iterator[Finding]:
    text = exchange.text
    if reading == "breakdown":
        yield behaviour.INTERNAL_ERROR.at(spot, intent.about(text))
    elif reading == "opaque":
        masked = exception_behind(exchange, intent)
        if masked or intent.expect == "success":
            yield behaviour.INTERNAL_ERROR.at(
                spot, intent.about(f"{text} (stderr shows a {masked})" if masked else text)
            )
        else:
            yield behaviour.OPAQUE_ERROR.at(place, intent.about(f"the error says only {text!r}."))
    elif reading == "unflagged":
        # A tool may return a line of a log. Only for input that must be refused is the text sure to be a refusal.
        severity = "error" if intent.expect == "refusal" or error_text.is_deliberate(text) else "warning"
        yield behaviour.ERROR_NOT_FLAGGED.at(place, intent.about(text), severity=severity)
    elif reading == "success" and intent.expect == "refusal":
        yield behaviour.INVALID_INPUT_ACCEPTED.at(place, intent.about("the call succeeded."))
    elif reading == "refusal" and intent.expect == "success" and _rejects_the_value(text, intent):
        yield behaviour.VALID_INPUT_REFUSED.at(spot, intent.about(text))


def _rejects_the_value(text: str, intent: Intent) -> bool:
    """As opposed to a rule between two parameters, or a limit of the present data, which no schema can state."""
    if not intent.tool or not intent.param or not error_text.CALLS_IT_INVALID.search(text):
        return False
    others = [name for name in intent.tool.input.properties if name != intent.param]
    if (
        _IS_RELATIVE.search(text)
        or error_text.DEPENDS_ON_STATE.search(text)
        or any(error_text.mentions(text, each) for each in others)
    ):
        return False
    is_bare = len(text.split()) <= 4
    return is_bare or any(
        error_text.mentions(text, word) for word in (intent.param, *re.findall(r"set to '(.+)'", intent.what))
    )

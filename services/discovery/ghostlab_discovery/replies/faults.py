"""The findings in one exchange, given what should have come of it."""

from collections.abc import Iterator
from dataclasses import dataclass

from ghostlab_discovery.replies import error_text
from ghostlab_discovery.replies.contents import result_faults, unsafe_content
from ghostlab_discovery.replies.reading import Reading, is_shaped_as_an_error, wording_of
from ghostlab_discovery.tool import Tool
from ghostlab_formats.checks.finding_kinds import behaviour
from ghostlab_formats.checks.finding_kinds.upstream import UPSTREAM_ERROR_HIDDEN
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.jobs.steps import ExpectedReply
from ghostlab_formats.security.given_secrets import GivenSecrets
from ghostlab_mcp.exchange import Exchange, Failure, place_of

_KIND_OF_FAILURE = {
    "crashed": behaviour.SERVER_CRASHED,
    "unreachable": behaviour.SERVER_CRASHED,
    "timeout": behaviour.CALL_HANGS,
    "too_large": behaviour.RESULT_TOO_LARGE,
}


@dataclass(frozen=True)
class CallPurpose:
    """Why a request was sent."""

    expect: ExpectedReply = "answer"
    tool: Tool | None = None
    param: str | None = None
    """The one parameter that differs from a call that works."""
    what: str = ""
    """How it differs, such as "`limit` at its maximum"."""
    place: str = ""

    def about(self, text: str) -> str:
        return f"With {self.what}: {text}" if self.what else text


def faults_in(exchange: Exchange, reading: Reading, intent: CallPurpose, secrets: GivenSecrets) -> list[Finding]:
    place = intent.place or place_of(exchange.request)
    spot = f"{place}#{intent.param}" if intent.param else place
    if exchange.failure and reading == "lost":
        return list(_lost(exchange.failure, intent, spot))
    found = [*_wrong_ending(exchange, reading, intent, place, spot)]
    # Input that should have been refused, or a reply that the lab made up, excuses a result that makes no sense.
    if intent.tool and not (exchange.succeeded and (intent.expect == "refusal" or exchange.upstream.unanswered)):
        found += result_faults(exchange, reading, intent.tool)
    return [*found, *unsafe_content(exchange, reading, place, secrets)]


def exception_behind(exchange: Exchange, intent: CallPurpose) -> str | None:
    """The exception that the server logged and kept out of its reply."""
    return error_text.masked_exception(exchange.stderr_since(), wording_of(intent.tool))


def _lost(failure: Failure, intent: CallPurpose, spot: str) -> Iterator[Finding]:
    if failure.kind in _KIND_OF_FAILURE:
        yield _KIND_OF_FAILURE[failure.kind].at(spot, intent.about(str(failure)))
    elif failure.kind == "http_error":
        yield behaviour.INTERNAL_ERROR.at(spot, intent.about(str(failure)))


def _wrong_ending(
    exchange: Exchange, reading: Reading, intent: CallPurpose, place: str, spot: str
) -> Iterator[Finding]:
    text = exchange.text
    if reading == "breakdown" and error_text.BROKE_ITS_SCHEMA.search(text):
        yield behaviour.OUTPUT_BREAKS_SCHEMA.at(place, intent.about(text))
    elif reading == "breakdown":
        yield behaviour.INTERNAL_ERROR.at(spot, intent.about(text))
    elif reading == "opaque":
        if masked := exception_behind(exchange, intent):
            yield behaviour.INTERNAL_ERROR.at(spot, intent.about(f"{text} (stderr shows a {masked})"))
        else:
            yield behaviour.OPAQUE_ERROR.at(place, intent.about(f"the error says only {text!r}."))
    elif reading == "unflagged" or (reading == "doubtful" and intent.expect == "refusal"):
        # A tool may return a line of a log, so words alone make no error.
        is_sure = intent.expect == "refusal" or is_shaped_as_an_error(exchange)
        yield behaviour.ERROR_NOT_FLAGGED.at(place, intent.about(text), severity="error" if is_sure else "warning")
    elif reading == "success" and intent.expect == "refusal" and exchange.upstream.has_only_failed and not intent.what:
        yield UPSTREAM_ERROR_HIDDEN.at(
            place, f"{exchange.upstream.needed[-1].shown.label} failed, and the call succeeded."
        )
    elif reading == "success" and intent.expect == "refusal" and not (intent.what and exchange.upstream.is_played):
        # A server may leave the lab's invalid input to its API, and a stand-in takes what the real one would refuse.
        yield behaviour.INVALID_INPUT_ACCEPTED.at(place, intent.about("the call succeeded."))

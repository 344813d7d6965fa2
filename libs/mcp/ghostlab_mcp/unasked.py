"""Judges what a server sends besides replies: progress, logs, notices of subscriptions, and requests of its own."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from ghostlab_formats.checks.finding_kinds.long_calls import PROGRESS_MISREPORTED
from ghostlab_formats.checks.finding_kinds.stateless import SUBSCRIPTION_MISHANDLED, UNASKED_MESSAGE
from ghostlab_formats.checks.findings import Finding, Kind, Severity
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object, object_at
from ghostlab_mcp.exchange import excerpt, place_of, received
from ghostlab_mcp.inbox import Inbox
from ghostlab_mcp.revisions import META, STATELESS_REVISION
from ghostlab_mcp.shape_rules import is_number, quoted

_FIRST_TOKEN = 1_000_000
"""Tokens are numbers, as the official clients' are, but never a request's id."""
_ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
_FILTER_KEYS = {
    "notifications/tools/list_changed": "toolsListChanged",
    "notifications/prompts/list_changed": "promptsListChanged",
    "notifications/resources/list_changed": "resourcesListChanged",
    "notifications/resources/updated": "resourceSubscriptions",
}


@dataclass(slots=True)
class _Progress:
    request_id: int | str
    place: str
    outlasts_the_reply: bool
    last: float | None = None


@dataclass
class Subscription:
    request_id: int | str
    wanted: JsonObject
    has_begun: asyncio.Event = field(default_factory=asyncio.Event)


class UnaskedMessages:
    def __init__(self, inbox: Inbox, report: Callable[[Finding], None], *, has_one_stream: bool) -> None:
        self.subscription: Subscription | None = None
        """The latest. It stays known after its end, since a notice may cross the cancellation."""
        self._inbox = inbox
        self._report = report
        self._has_one_stream = has_one_stream
        self._progress: dict[float, _Progress] = {}

    def progress_token(self, request: JsonObject) -> int:
        token = _FIRST_TOKEN + len(self._progress)
        self._progress[token] = _Progress(request["id"], place_of(request), "task" in object_at(request, "params"))
        return token

    def judge(self, message: JsonObject) -> None:
        method = message["method"]
        if method == "notifications/progress":
            self._judge_progress(message)
        elif self._inbox.revision != STATELESS_REVISION:
            return
        elif "id" in message:
            problem = f"The server sent the request {excerpt(method)}, which clients of this revision do not answer."
            self._note(UNASKED_MESSAGE, problem, message, "warning" if method == "ping" else "error")
        elif method == "notifications/message":
            self._note(UNASKED_MESSAGE, "The server sent a log line, although no request had a logLevel.", message)
        elif method == "notifications/cancelled":
            if not (
                self.subscription and object_at(message, "params").get("requestId") == self.subscription.request_id
            ):
                self._note(UNASKED_MESSAGE, "The server cancelled a request that is no subscription.", message)
        elif method == _ACKNOWLEDGED or method in _FILTER_KEYS:
            self._judge_notice(message)

    def _judge_progress(self, message: JsonObject) -> None:
        params = object_at(message, "params")
        token, value = params.get("progressToken"), params.get("progress")
        known = self._progress.get(token) if is_number(token) else None
        # Over the handshake's HTTP, progress may take another stream than the reply, and be overtaken.
        is_in_order = self._has_one_stream or self._inbox.revision == STATELESS_REVISION
        if known is None:
            problem = f"came with the token {quoted(token)}, which no request had"
        elif not is_number(value):
            problem = f"is {quoted(value)}, and must be a number"
        elif is_in_order and self._inbox.has_answered(known.request_id) and not known.outlasts_the_reply:
            problem = "came after the reply"
        elif known.last is not None and value <= known.last:
            problem = f"went from {quoted(known.last)} to {quoted(value)}, and must increase"
        else:
            known.last = value
            return
        place = known.place if known else "server"
        self._report(PROGRESS_MISREPORTED.at(place, f"Progress {problem}.", frames=[received(message)]))

    def _judge_notice(self, message: JsonObject) -> None:
        method, subscription = message["method"], self.subscription
        if subscription is None:
            self._note(UNASKED_MESSAGE, f"The server sent {method}, although nobody had subscribed.", message)
            return
        params = object_at(message, "params")
        is_first = not subscription.has_begun.is_set()
        subscription.has_begun.set()
        if object_at(params, "_meta").get(f"{META}subscriptionId") != subscription.request_id:
            problem = "lacks the id of the subscription's request as its subscriptionId"
        elif method == _ACKNOWLEDGED:
            extra = [
                key
                for key, on in as_object(params.get("notifications")).items()
                if on and key not in subscription.wanted
            ]
            problem = f"promises {excerpt(extra[0])}, which was not asked for" if extra else ""
        elif is_first:
            problem = "came before the acknowledgement"
        else:
            problem = "" if _FILTER_KEYS[method] in subscription.wanted else "was not asked for"
        if problem:
            self._note(SUBSCRIPTION_MISHANDLED, f"{method} {problem}.", message)

    def _note(self, kind: Kind, problem: str, message: JsonObject, severity: Severity = "warning") -> None:
        self._inbox.note(kind, problem, message, severity=severity, referenced=excerpt(message["method"]))

"""Reads raw frames: hands each message to whoever waits for it, and notes all that is wrong on the way."""

import asyncio
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ghostlab_formats.checks.finding_kinds.protocol import INVALID_JSON, MALFORMED_MESSAGE, REPEATED_REPLY
from ghostlab_formats.checks.findings import Finding, Kind
from ghostlab_formats.document import JsonObject, well_formed
from ghostlab_formats.parsing.loose_json import as_object
from ghostlab_formats.parsing.nesting import is_deeper_than
from ghostlab_mcp.exchange import Exchange, Failure, excerpt, received, sent
from ghostlab_mcp.revisions import PARSE_ERROR, REVISION_WITH_BATCHES

MAX_MESSAGE_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 128
TOO_LARGE = Failure("too_large", f"A message was larger than {MAX_MESSAGE_BYTES // 1024**2} MiB, the most that is read")

_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Inbox:
    def __init__(self, report: Callable[[Finding], None], on_call: Callable[[JsonObject], None]) -> None:
        """`on_call` gets the server's own requests and notifications."""
        self.revision = ""
        self.ending: Failure | None = None
        self.waiting: dict[int | str, tuple[Exchange, asyncio.Event]] = {}
        self._report = report
        self._on_call = on_call
        self._sent_a_bad_line = False
        self._answered: set[int | str] = set()
        self._abandoned: set[int | str] = set()

    def expect(self, exchange: Exchange) -> asyncio.Event:
        """The event is set once the exchange has its response or its failure."""
        self.waiting[exchange.request["id"]] = (exchange, settled := asyncio.Event())
        if self.ending:
            self.fail(exchange.request["id"], self.ending)
        return settled

    def fail(self, request_id: int | str, failure: Failure) -> None:
        if request_id in self.waiting:
            exchange, settled = self.waiting.pop(request_id)
            exchange.failure = failure
            self._abandoned.add(request_id)
            settled.set()

    def has_answered(self, request_id: int | str) -> bool:
        return request_id in self._answered

    def end(self, failure: Failure) -> None:
        self.ending = self.ending or failure
        for request_id in list(self.waiting):
            self.fail(request_id, failure)

    @contextmanager
    def unjudged(self) -> Iterator[None]:
        """While the lab itself breaks the protocol. An error with no id may answer that at any later time."""
        report, self._report, self._sent_a_bad_line = self._report, lambda finding: None, True
        try:
            yield
        finally:
            self._report = report

    def receive(self, frame: bytes, *, is_salvaged: bool = False) -> None:
        """What should be exactly one message. One salvaged from noise may be the log of a reply that is yet to come."""
        try:
            text = frame.decode()
        except UnicodeDecodeError as error:
            text = frame.decode(errors="replace")
            self.note(INVALID_JSON, f"A message is not UTF-8: it has the byte 0x{frame[error.start]:02x}.", text)
        constants: list[str] = []
        try:
            message = json.loads(text, parse_constant=constants.append)
        except RecursionError:
            self._refuse_depth(text)
        except ValueError as error:
            self.note(INVALID_JSON, f"A message is not JSON: {error}.", text)
            self._fail_named_in(text, Failure("malformed", f"The reply is not JSON: {error}"))
        else:
            if constants:
                self.note(INVALID_JSON, f"A message holds {constants[0]}, which is not JSON.", text)
            if len(text) > 2 * MAX_DEPTH and is_deeper_than(message, MAX_DEPTH):
                self._refuse_depth(text)
            else:
                self._check_characters(message, text)
                self._receive_batch(message)
            if is_salvaged:
                self._abandoned.add(message["id"])

    def _check_characters(self, message: Any, text: str) -> None:
        half = _ESCAPED_SURROGATE.search(text) and _half_character_in(message)
        if half and not _half_character_in([exchange.request for exchange, _ in self.waiting.values()]):
            during = next((f" during {exchange.method}" for exchange, _ in self.waiting.values()), "")
            problem = f"A message{during} holds half of a character, {well_formed(half)}, so Python clients refuse it."
            self.note(INVALID_JSON, problem, message)

    def _receive_batch(self, batch: Any) -> None:
        if isinstance(batch, list) and self.revision != REVISION_WITH_BATCHES:
            self.note(
                MALFORMED_MESSAGE, f"Messages came in an array, which only {REVISION_WITH_BATCHES} allows.", batch
            )
        for message in batch if isinstance(batch, list) else [batch]:
            if not isinstance(message, dict):
                self.note(MALFORMED_MESSAGE, "A message is not a JSON object.", message)
                continue
            if message.get("jsonrpc") != "2.0":
                self.note(MALFORMED_MESSAGE, 'A message lacks "jsonrpc": "2.0".', message, pointer="/jsonrpc")
            if "method" in message and not message.keys() & {"result", "error"}:
                self._receive_call(message)
            else:
                self._receive_reply(message)

    def _receive_call(self, message: JsonObject) -> None:
        if isinstance(message["method"], str) and isinstance(message.get("params", {}), dict):
            self._on_call(message)
        else:
            self.note(MALFORMED_MESSAGE, "A message's `method` is not a string or its `params` no object.", message)

    def _receive_reply(self, reply: JsonObject) -> None:
        request_id = self._request_of(reply)
        if request_id is None:
            return
        exchange, settled = self.waiting[request_id]
        exchange.response = reply
        if problem := _envelope_problem(reply):
            self.note(MALFORMED_MESSAGE, f"The reply to {exchange.method} {problem}.", reply)
            if not isinstance(reply.get("error") or reply.get("result"), dict):
                exchange.failure = Failure("malformed", f"The reply {problem}")
        elif strays := sorted(reply.keys() - {"jsonrpc", "id", "result", "error"}):
            message = (
                f"The reply to {exchange.method} has the key `{excerpt(strays[0])}`, so TypeScript clients drop it."
            )
            self.note(MALFORMED_MESSAGE, message, reply)
        del self.waiting[request_id]
        self._answered.add(request_id)
        settled.set()

    def _request_of(self, reply: JsonObject) -> int | str | None:
        given = reply.get("id")
        if isinstance(given, int | str):
            if given in self.waiting:
                return given
            if given in self._abandoned:
                return None
            if given in self._answered:
                self.note(REPEATED_REPLY, "A request that had its reply was answered again.", reply)
                return None
        if given is None and self._sent_a_bad_line and "error" in reply:
            return None
        if given is None and len(self.waiting) == 1 and as_object(reply.get("error")).get("code") == PARSE_ERROR:
            return next(iter(self.waiting))  # A server that could not parse the request does not know its id.
        retyped = next((key for key in self.waiting if str(key) == str(given)), None)
        problem = "has the request's id in another type" if retyped else "has an id that no request had"
        self.note(MALFORMED_MESSAGE, f"A reply {problem}: {excerpt(json.dumps(given))}.", reply, pointer="/id")
        return retyped

    def _refuse_depth(self, text: str) -> None:
        self._fail_named_in(text, Failure("too_large", f"The reply is nested more than {MAX_DEPTH} levels deep"))

    def _fail_named_in(self, text: str, failure: Failure) -> None:
        if (request_id := self.waiter_named_in(text)) is not None:
            self.fail(request_id, failure)

    def waiter_named_in(self, text: str) -> int | str | None:
        """Finds the id in text that may not parse."""
        named = (key for key in self.waiting if re.search(rf"""["']id["']\s*:\s*["']?{key}\b""", text))
        return next(named, None)

    def note(self, kind: Kind, message: str, evidence: Any, **details: Any) -> None:
        requests = [sent(exchange.request) for exchange, _ in list(self.waiting.values())[:1]]
        self._report(kind.at("server", message, frames=[*requests, received(evidence)], **details))


def _half_character_in(value: Any) -> str:
    found = _SURROGATE.search(json.dumps(value, ensure_ascii=False))
    return found[0] if found else ""


def _envelope_problem(reply: JsonObject) -> str | None:
    if ("result" in reply) == ("error" in reply):
        return "has both `result` and `error`" if "result" in reply else "has neither `result` nor `error`"
    if "result" in reply:
        return None if isinstance(reply["result"], dict) else "has a `result` that is not an object"
    error = reply["error"]
    is_sound = isinstance(error, dict) and type(error.get("code")) is int and isinstance(error.get("message"), str)
    return None if is_sound else "has an `error` without an integer `code` and a string `message`"

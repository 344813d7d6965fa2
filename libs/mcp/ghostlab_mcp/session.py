"""One life of a connection to a server: requests under a deadline, and answers to the server's own."""

import asyncio
import contextlib
import itertools
import math
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Mapping
from functools import partial
from typing import Any

from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.parsing.loose_json import as_object, object_at
from ghostlab_mcp import revisions
from ghostlab_mcp.exchange import CLOSED_BY_THE_LAB, Exchange, Failure, NoReplyError
from ghostlab_mcp.inbox import Inbox
from ghostlab_mcp.revisions import DEFAULT_ANSWERS, ELICITATION, notification, reply_to, rpc_error
from ghostlab_mcp.rounds import CANCEL_SECONDS, KEPT_ASKING, MOST_INPUT_ROUNDS, Elicit, Rounds
from ghostlab_mcp.stateless.replies import reply_findings
from ghostlab_mcp.transports import Transport
from ghostlab_mcp.transports.stdio import StdioTransport
from ghostlab_mcp.unasked import Subscription, UnaskedMessages
from ghostlab_mcp.waiting import LabTime

_MOST_OPEN_SENDS = 200
_LINGER_SECONDS = 1
_COUNTED = frozenset(f"notifications/{kind}/list_changed" for kind in ("tools", "resources", "prompts"))
_WITH_PROGRESS = ("tools/call", "resources/read", "prompts/get")


class Session:
    def __init__(
        self, report: Callable[[Finding], None], transport_for: Callable[[Inbox], Transport], lab_time: LabTime
    ) -> None:
        self.inbox = Inbox(report, self._on_call)
        self.transport = transport_for(self.inbox)
        self.list_changes: Counter[str] = Counter()
        self._report = report
        self._lab_time = lab_time
        self._is_stdio = isinstance(self.transport, StdioTransport)
        self._unasked = UnaskedMessages(self.inbox, report, has_one_stream=self._is_stdio)
        self._ids = itertools.count(1)
        self._tasks: set[asyncio.Task[None]] = set()
        self._elicitations: Counter[int | str] = Counter()
        """By open request, how often the user has been asked meanwhile."""
        self._users: dict[int | str, Elicit] = {}
        """Whom to ask, by open request. Without one, a question is declined."""
        self._answering: set[asyncio.Task[None]] = set()
        self._last_answer = -math.inf
        self._lab_failure: Exception | None = None
        self.listening = self._start(self.transport.listen(), self.inbox.end)

    async def request(
        self,
        method: str,
        params: Any,
        timeout: float,
        *,
        text_id: bool = False,
        ask_user: Elicit | None = None,
        meta: JsonObject | None = None,
    ) -> Exchange:
        """`meta` is sent in `params._meta`. The Exchange leaves it out, so that evidence is the same in each run."""
        started = self._lab_time.server_clock()
        process = self.transport.process if isinstance(self.transport, StdioTransport) else None
        logged_before = process.stderr_received if process else 0

        async def send(method: str, params: Any, timeout: float) -> Exchange:
            exchange = self._prepare(method, self._enveloped(params), text_id=text_id)
            extra = dict(meta or {})
            if method in _WITH_PROGRESS:
                extra["progressToken"] = self._unasked.progress_token(exchange.request)
            return await self._exchange(exchange, timeout, extra, ask_user)

        exchange = await Rounds(send, self._report, self.inbox.revision, timeout, ask_user).run(method, params)
        if process:
            exchange.stderr_since = partial(process.stderr_since, logged_before)
        exchange.duration_ms = (self._lab_time.server_clock() - started) * 1000
        return exchange

    async def request_as_it_is(
        self, method: str, params: JsonObject, timeout: float, headers: Mapping[str, str | None]
    ) -> Exchange:
        """One message, to which nothing is added. `headers` replace those that are right for it.

        Nobody follows a task that it starts, so that is cancelled.
        """
        exchange = self._prepare(method, params)
        exchange.headers = headers
        result = as_object((await self._exchange(exchange, timeout)).result)
        if result.get("resultType") == "task":
            cancel = self._prepare("tasks/cancel", self._enveloped({"taskId": result.get("taskId")}))
            await self._exchange(cancel, min(timeout, CANCEL_SECONDS))
        return exchange

    async def subscribe(self, wanted: JsonObject, timeout: float) -> Exchange | None:
        """Opens a subscription, and ends it at its first notice. It returns the request only if none came."""
        exchange = self._prepare("subscriptions/listen", self._enveloped({"notifications": wanted}))
        self._unasked.subscription = subscription = Subscription(exchange.request["id"], wanted)
        listening = asyncio.create_task(self._exchange(exchange, timeout))
        beginning = asyncio.create_task(subscription.has_begun.wait())
        try:
            await asyncio.wait([listening, beginning], return_when=asyncio.FIRST_COMPLETED)
            if subscription.has_begun.is_set():
                await self.request("server/discover", None, timeout)  # Time for what follows the first notice.
                return None
            return listening.result()
        finally:
            listening.cancel()
            beginning.cancel()
            await asyncio.gather(listening, beginning, return_exceptions=True)

    async def notify(self, method: str, timeout: float, meta: JsonObject | None = None) -> Exchange:
        """It has a failure if the transport did not take it."""
        exchange = Exchange(notification(method))
        message = _with_meta(exchange.request, meta)
        sending = self._start(self.transport.send(message), partial(setattr, exchange, "failure"))
        if not await self._lab_time.ends_within(timeout, partial(asyncio.wait, [sending])):
            exchange.failure = Failure("timeout", f"The server did not take it within {timeout:g} s")
        return exchange

    async def close(self, *, politely: bool) -> None:
        self.inbox.end(CLOSED_BY_THE_LAB)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        with contextlib.suppress(GhostlabError):  # A sandbox that is gone has nothing left to end.
            await self.transport.close(politely=politely)

    @property
    def _is_stateless(self) -> bool:
        return self.inbox.revision == revisions.STATELESS_REVISION

    def _enveloped(self, params: Any) -> Any:
        if not self._is_stateless:
            return params
        return as_object(params) | {"_meta": object_at(params, "_meta") | revisions.STATELESS_ENVELOPE}

    def _prepare(self, method: str, params: Any, *, text_id: bool = False) -> Exchange:
        request_id = f"ghostlab-{next(self._ids)}" if text_id else next(self._ids)
        return Exchange(revisions.request_message(request_id, method, params))

    async def _exchange(
        self, exchange: Exchange, timeout: float, meta: JsonObject | None = None, ask_user: Elicit | None = None
    ) -> Exchange:
        if not self._lab_failure:
            await self._send_and_wait(exchange, timeout, meta, ask_user)
        if self._lab_failure:
            raise self._lab_failure
        for finding in reply_findings(exchange) if self._is_stateless else ():
            self._report(finding)
        return exchange

    async def _send_and_wait(
        self, exchange: Exchange, timeout: float, meta: JsonObject | None, ask_user: Elicit | None
    ) -> None:
        request_id, method = exchange.request["id"], exchange.method
        settled = self.inbox.expect(exchange)
        if settled.is_set():
            return
        message = _with_meta(exchange.request, meta)
        sending = self._start(self.transport.send(message), lambda why: self.inbox.fail(request_id, why))
        if ask_user:
            self._users[request_id] = ask_user
        try:
            await self._wait_for(settled, timeout)
        finally:
            self._users.pop(request_id, None)
            if not sending.done():  # An HTTP stream may go on after the reply, and a second reply would come there.
                asyncio.get_running_loop().call_later(_LINGER_SECONDS, sending.cancel)
            kept_asking = self._elicitations.pop(request_id, 0) > MOST_INPUT_ROUNDS
            if not settled.is_set():
                silence = Failure("timeout", f"No answer to {method} within {timeout:g} s")
                self.inbox.fail(request_id, KEPT_ASKING if kept_asking else silence)
                if self._is_stateless and not self._is_stdio:
                    sending.cancel()  # There, to close the stream is to cancel.
                elif method != "initialize":
                    self._start(self.transport.send(notification("notifications/cancelled", {"requestId": request_id})))

    async def _wait_for(self, settled: asyncio.Event, timeout: float) -> None:
        """The time that a user takes is not the server's, so its clock starts anew with each answer."""
        left = timeout
        while left > 0 and not await self._lab_time.ends_within(left, settled.wait):
            if self._answering:
                await asyncio.wait(self._answering)
            left = self._last_answer + timeout - time.monotonic()

    def _on_call(self, message: JsonObject) -> None:
        method = message["method"]
        self._unasked.judge(message)
        if "id" not in message:
            self.list_changes.update(_COUNTED & {method})
            return
        answer = {} if method == "ping" else DEFAULT_ANSWERS.get(method)
        outcome = rpc_error(revisions.METHOD_NOT_FOUND, "Method not found") if answer is None else {"result": answer}
        open_calls = [exchange for exchange, _ in self.inbox.waiting.values() if method in DEFAULT_ANSWERS]
        for exchange in open_calls:
            exchange.needed.add(method)
        if method == ELICITATION:
            self._elicitations.update(self.inbox.waiting.keys())
            if max(self._elicitations.values(), default=0) > MOST_INPUT_ROUNDS:  # An error ends a loop of questions.
                outcome = rpc_error(revisions.INTERNAL_ERROR, "There is nobody to ask.")
            elif users := [user for key, user in self._users.items() if key in self.inbox.waiting]:
                # The question does not say which call it belongs to, and the latest is the likeliest.
                self._answering.add(task := self._start(self._relay(message, users[-1], open_calls)))
                task.add_done_callback(self._answering.discard)
                return
        _note_declined(open_calls, method)
        if len(self._tasks) < _MOST_OPEN_SENDS:
            self._start(self.transport.send(reply_to(message, outcome)))

    async def _relay(self, question: JsonObject, ask_user: Elicit, open_calls: list[Exchange]) -> None:
        answer = await ask_user(as_object(question.get("params")))
        self._last_answer = time.monotonic()
        if answer is None:
            answer = DEFAULT_ANSWERS[ELICITATION]
            _note_declined(open_calls, ELICITATION)
        self._start(self.transport.send(reply_to(question, {"result": answer})))

    def _start(
        self, job: Coroutine[Any, Any, None], on_failure: Callable[[Failure], None] = lambda failure: None
    ) -> asyncio.Task[None]:
        def finish(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            error = None if task.cancelled() else task.exception()
            if isinstance(error, NoReplyError):
                on_failure(error.failure)
            elif isinstance(error, Exception):
                # Not the server's doing, so it is raised to the caller and never recorded as a failed request.
                self._lab_failure = error
                self.inbox.end(Failure("crashed", str(error)))

        self._tasks.add(task := asyncio.create_task(job))
        task.add_done_callback(finish)
        return task


def _note_declined(exchanges: list[Exchange], method: str) -> None:
    for exchange in exchanges:
        if method not in exchange.declined:
            exchange.declined.append(method)


def _with_meta(message: JsonObject, meta: JsonObject | None) -> JsonObject:
    """Parameters that are no object are wrong on purpose, and stay so."""
    params = message.get("params", {})
    if not meta or not isinstance(params, dict):
        return message
    return message | {"params": params | {"_meta": as_object(params.get("_meta")) | meta}}

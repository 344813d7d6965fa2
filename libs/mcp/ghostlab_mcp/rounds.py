"""Sees a request through to its last reply: the server's questions are answered, and its task is followed."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ghostlab_formats.checks.finding_kinds.long_calls import TASK_LOST
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object, object_at, text_at
from ghostlab_mcp.exchange import Exchange, Failure, place_of
from ghostlab_mcp.revisions import DEFAULT_ANSWERS, ELICITATION, STATELESS_REVISION, reply_to
from ghostlab_mcp.shape_rules import is_number
from ghostlab_mcp.shapes import shape_findings

MOST_INPUT_ROUNDS = 8
CANCEL_SECONDS = 2
KEPT_ASKING = Failure("needs_input", f"The server still asked for input after {MOST_INPUT_ROUNDS} rounds")

_ENDINGS = ("completed", "failed", "cancelled")
_POLL_SECONDS = 0.25
_SHORTEST_POLL_SECONDS = 0.02

Elicit = Callable[[JsonObject], Awaitable[JsonObject | None]]
"""From the parameters of an `elicitation/create` to its result. None says that nobody answers."""


@dataclass
class Rounds:
    """Of one request."""

    send: Callable[[str, Any, float], Awaitable[Exchange]]
    """One message, by its method, parameters and time-out."""
    report: Callable[[Finding], None]
    revision: str
    timeout: float
    ask_user: Elicit | None
    _declined: list[str] = field(default_factory=list)
    _needed: set[str] = field(default_factory=set)

    async def run(self, method: str, params: Any) -> Exchange:
        is_stateless = self.revision == STATELESS_REVISION
        exchange = await (
            self._until_answered(method, as_object(params)) if is_stateless else self._ask(method, params)
        )
        result = as_object(exchange.result)
        if method == "tools/call" and is_stateless and result.get("resultType") == "task":
            await self._follow(exchange, result)
        elif "task" in as_object(params) and "task" in result:
            await self._follow(exchange, object_at(result, "task"))
        exchange.declined = list(dict.fromkeys(self._declined))
        exchange.needed = self._needed
        return exchange

    async def _ask(self, method: str, params: Any) -> Exchange:
        exchange = await self.send(method, params, self.timeout)
        self._declined += exchange.declined
        self._needed |= exchange.needed
        self._check_shape(exchange)
        return exchange

    def _check_shape(self, exchange: Exchange) -> None:
        for finding in shape_findings(exchange, self.revision):
            self.report(finding)

    async def _until_answered(self, method: str, params: JsonObject) -> Exchange:
        """A stateless server asks its questions in a result, and gets the answers with the request sent again."""
        answers: JsonObject = {}
        for _ in range(MOST_INPUT_ROUNDS):
            exchange = await self._ask(method, params | answers)
            if (result := exchange.result) is None or result.get("resultType") != "input_required":
                return exchange
            answers = {"inputResponses": await self._answers(object_at(result, "inputRequests"))}
            answers |= {"requestState": result["requestState"]} if "requestState" in result else {}
        exchange.failure = KEPT_ASKING
        return exchange

    async def _answers(self, questions: JsonObject) -> JsonObject:
        answers = {}
        for key, question in questions.items():
            self._needed.add(method := text_at(question, "method"))
            answer = (
                await self.ask_user(object_at(question, "params")) if self.ask_user and method == ELICITATION else None
            )
            if answer is None:
                self._declined.append(method)
            answers[key] = answer or DEFAULT_ANSWERS.get(method, {})
        return answers

    async def _follow(self, call: Exchange, task: JsonObject) -> None:
        """Gives the call the outcome of its task."""
        self._needed.add("task")
        named = {"taskId": text_at(task, "taskId")}
        has_ended = False
        try:
            last = await self._poll(named)
            failure, state = last.failure, as_object(last.result)
            has_ended = not failure and (last.method == "tasks/result" or state.get("status") in _ENDINGS)
        finally:
            if not has_ended:  # Whatever made the lab stop following it, the run's end included.
                await self.send("tasks/cancel", named, min(self.timeout, CANCEL_SECONDS))
        if failure:
            # After a 404 the probe would send the call again, which has had its effect by now.
            call.failure = replace(failure, status=None) if failure.status == 404 else failure
        elif last.method == "tasks/result":
            call.response = last.response
        elif state.get("status") == "completed" and isinstance(state.get("result"), dict):
            call.response = reply_to(call.request, {"result": {"resultType": "complete"} | state["result"]})
        elif state.get("status") == "failed" and object_at(state, "error"):
            call.response = reply_to(call.request, {"error": state["error"]})
        elif state.get("status") == "cancelled":
            call.failure = Failure("unfinished", "The server cancelled its task")
        else:
            said = f"failed: {last.text}" if last.error else "has no status with its result or error."
            message = f"The call became a task, and tasks/get {said}"
            self.report(TASK_LOST.at(place_of(call.request), message, frames=[*call.frames, *last.frames]))
            call.failure = Failure("malformed", message.rstrip("."))
        self._check_shape(call)

    async def _poll(self, named: JsonObject) -> Exchange:
        """The last request about the task. A task may rightly take long, so to run out of time is no hang."""
        unfinished = Failure("unfinished", f"Its task had not finished after {self.timeout:g} s")
        deadline, answered = time.monotonic() + self.timeout, set[str]()
        updates = 0
        while True:
            poll = await self._ask("tasks/get", named)
            state = as_object(poll.result)
            status = state.get("status")
            if self.revision != STATELESS_REVISION and status in ("input_required", "completed", "failed"):
                outcome = await self._ask("tasks/result", named)  # Questions come while this one is open.
                if status == "input_required" and outcome.failure and outcome.failure.kind == "timeout":
                    outcome.failure = unfinished
                return outcome
            if status not in ("working", "input_required"):
                return poll
            if new := {key: each for key, each in object_at(state, "inputRequests").items() if key not in answered}:
                if (updates := updates + 1) > MOST_INPUT_ROUNDS:
                    return replace(poll, failure=KEPT_ASKING)
                answered |= new.keys()
                update = await self._ask("tasks/update", named | {"inputResponses": await self._answers(new)})
                if update.failure:
                    return update
                deadline = time.monotonic() + self.timeout
            elif (left := deadline - time.monotonic()) > 0:
                await asyncio.sleep(min(_pause(state), left))
            else:
                return replace(poll, failure=unfinished)


def _pause(task: JsonObject) -> float:
    asked = task.get("pollIntervalMs", task.get("pollInterval"))
    return max(_SHORTEST_POLL_SECONDS, min(asked, 3_600_000) / 1000) if is_number(asked) else _POLL_SECONDS

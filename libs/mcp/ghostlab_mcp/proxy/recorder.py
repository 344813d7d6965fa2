"""Passes an agent's requests on to a server, and records each tool call as the agent saw it end."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from ghostlab_formats.conversations.conversation import Elicitation, FailureCause, ToolCall
from ghostlab_formats.conversations.form_answer import FormAnswer
from ghostlab_formats.conversations.scenario import Fault
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.given_secrets import GivenSecrets
from ghostlab_mcp import revisions
from ghostlab_mcp.exchange import CLOSED_BY_THE_LAB, Exchange, excerpt, text_of
from ghostlab_mcp.probe import Probe
from ghostlab_mcp.proxy.faults import CONNECTION_CLOSED, REQUEST_TIMED_OUT, FaultSchedule, inject, tool_error
from ghostlab_mcp.proxy.gate import why_withheld_now
from ghostlab_mcp.proxy.leaks import LeakWatch
from ghostlab_mcp.revisions import rpc_error
from ghostlab_mcp.widgets import is_visible_to

_PASSED_ON = ("resources/list", "resources/templates/list", "resources/read", "prompts/list", "prompts/get")
_LONGEST_DETAIL = 450
_WIDGET_SECONDS = 60
"""As long as the official SDK waits. Long polls are timed to fit."""
_WHO_CAN_ANSWER = "In a conversation, have a model play the user, or give its script `answers`."

AskUser = Callable[[str, JsonObject], Awaitable[FormAnswer | None]]
"""Is given the tool, and the parameters of its `elicitation/create`. None says that nobody can answer."""


class RecordingProxy:
    """The server starts at the first request. If it cannot, the methods raise and `outage` keeps the cause."""

    def __init__(
        self,
        probe: Probe,
        *,
        approvals: Approvals | None = None,
        faults: Sequence[Fault] | FaultSchedule = (),
        allowed_tools: Collection[str] | None = None,
        withheld_tools: Collection[str] = (),
        secrets: GivenSecrets | None = None,
    ) -> None:
        self.probe = probe
        self.withheld_tools = set(withheld_tools)
        """They are listed, and their calls are recorded, but never reach the server, whatever is approved."""
        self.unapproved: dict[str, str] = {}
        """By tool, why its calls were kept from a live server."""
        self.not_served: dict[str, str] = {}
        """By tool, what the server rightly needed and the lab could not give, unless a later call got through."""
        self.leaks = LeakWatch(secrets)
        self.was_asked = False
        self.outage: GhostlabError | None = None
        self.on_call: Callable[[ToolCall], Awaitable[None]] | None = None
        self.ask_user: AskUser | None = None
        self._approvals = approvals or Approvals()
        self._faults = faults if isinstance(faults, FaultSchedule) else FaultSchedule(faults)
        self._allowed = {"*"} if allowed_tools is None else set(allowed_tools)
        self._calls: list[ToolCall] = []

    @property
    def tools(self) -> list[JsonObject]:
        """All that have been on offer to the agent, now or earlier."""
        return [tool for name, tool in self.probe.tools.items() if self._offers(name)]

    def take_calls(self) -> list[ToolCall]:
        """The calls since the last take. One that is still running has the status `unknown`."""
        calls, self._calls = self._calls, []
        return calls

    async def instructions(self) -> str:
        with self._noting_outage():
            await self.probe.start()
        return str(self.leaks.screen({"method": "initialize"}, {"text": self.probe.server.instructions})["text"])

    async def list_tools(self) -> list[JsonObject]:
        with self._noting_outage():
            named = [tool for tool in await self.probe.list_tools() if isinstance(tool.get("name"), str)]
        offered = (self._faults.as_offered(tool) for tool in named if self._offers(tool["name"]))
        return [self.leaks.screen({"method": "tools/list"}, tool) for tool in offered]

    async def call_tool(self, name: str, arguments: Any) -> ToolCall:
        call = ToolCall(index=len(self._calls) + 1, server=self.probe.target.id, tool=name, arguments=arguments)
        self._calls.append(call)
        await self._run(call, self._agents_outcome)
        if self.on_call and any(call is kept for kept in self._calls):
            await self.on_call(call)
        return call

    async def call_for_widget(self, name: str, arguments: Any) -> ToolCall:
        """The caller keeps this record: it is not the agent's call, and no fault is injected into it."""
        call = ToolCall(server=self.probe.target.id, tool=name, arguments=arguments)
        await self._run(call, partial(self._servers_outcome, timeout=max(self.probe.timeout, _WIDGET_SECONDS)))
        return call

    async def pass_on(self, method: str, params: JsonObject) -> JsonObject:
        """`{"result": ...}` or `{"error": ...}`, for a request that is not about tools."""
        if method not in _PASSED_ON:
            return rpc_error(revisions.METHOD_NOT_FOUND, "Method not found")
        with self._noting_outage():
            exchange = await self.probe.request(method, {k: v for k, v in params.items() if k != "_meta"})
        return self.leaks.screen(exchange.request, _outcome_of(exchange))

    async def _run(self, call: ToolCall, ask: Callable[[ToolCall], Awaitable[JsonObject]]) -> None:
        started = time.monotonic()
        try:
            with self._noting_outage():
                _record(call, await ask(call))
        except GhostlabError as error:
            _fail(call, "server_stream_error", str(error))
            raise
        except asyncio.CancelledError:
            _fail(call, "client_cancelled", "The caller gave up before the reply came.")
            raise
        finally:
            call.duration_ms = call.duration_ms or round((time.monotonic() - started) * 1000, 1)

    async def _agents_outcome(self, call: ToolCall) -> JsonObject:
        if not self._offers(call.tool):
            call.failure_cause = "permission_denied"
            return rpc_error(revisions.INVALID_PARAMS, f"The tool {call.tool} is not offered to this agent.")
        fault = self._faults.next_for(call.tool)
        outcome = await self._servers_outcome(call) if fault is None or fault.reaches_server else {}
        # A real failure is not hidden behind an injected one, which would excuse it.
        if fault is None or call.failure_cause or (fault.kind == "injection" and "error" in outcome):
            return outcome
        call.injected = fault.kind
        causes: dict[str, FailureCause] = {"timeout": "client_timeout", "dropped_session": "server_stream_error"}
        call.failure_cause = causes.get(fault.kind)
        return inject(fault, outcome)

    async def _servers_outcome(self, call: ToolCall, timeout: float | None = None) -> JsonObject:
        if call.tool in self.withheld_tools:
            return _withhold(call)
        if reason := await why_withheld_now(self.probe, call.tool, self._approvals):
            self.unapproved[call.tool] = call.failure_detail = reason
            return _withhold(call)
        arguments = {} if call.arguments is None else call.arguments
        ask_user = partial(self._put_to_the_user, call)
        exchange = await self.probe.call_tool(call.tool, arguments, timeout=timeout, ask_user=ask_user)
        call.duration_ms, call.upstream = round(exchange.duration_ms, 1), exchange.upstream.requests
        call.unanswered = bool(exchange.upstream.unanswered)
        if exchange.why_not_served:
            self.not_served.setdefault(call.tool, f"{exchange.why_not_served} {_advice_on(exchange)}".strip())
        elif exchange.succeeded and all(asked.answer for asked in call.elicitations):
            self.not_served.pop(call.tool, None)
        if exchange.failure:
            cause: FailureCause = "client_timeout" if exchange.failure.kind == "timeout" else "server_stream_error"
            _fail(call, cause, str(exchange.failure))
            # A dropped connection may be the network's doing.
            is_ours_to_see = not self.probe.target.is_remote and exchange.failure != CLOSED_BY_THE_LAB
            call.server_died = exchange.failure.kind == "crashed" and is_ours_to_see
        return self.leaks.screen(exchange.request, _outcome_of(exchange))

    async def _put_to_the_user(self, call: ToolCall, question: JsonObject) -> JsonObject:
        request = {"method": "tools/call", "params": {"name": call.tool, "arguments": call.arguments}}
        question = self.leaks.screen(request, question)
        asked = Elicitation(message=str(question.get("message", "")))
        call.elicitations.append(asked)
        is_a_form = question.get("mode", "form") == "form"
        asked.answer = await self.ask_user(call.tool, question) if self.ask_user and is_a_form else None
        if asked.answer is None:
            advice = _WHO_CAN_ANSWER if is_a_form else "That needs a person with a browser."
            self.not_served[call.tool] = f"The server asked {excerpt(asked.message)!r}, and nobody answered. {advice}"
        return (asked.answer or FormAnswer(action="decline")).to_data()

    def _offers(self, tool: str) -> bool:
        return is_visible_to(self.probe.tools.get(tool, {}), "model") and not self._allowed.isdisjoint({tool, "*"})

    @contextmanager
    def _noting_outage(self) -> Iterator[None]:
        self.was_asked = True
        if self.outage:
            raise self.outage
        try:
            yield
        except GhostlabError as error:
            self.outage = error
            raise


def outcome_of_call(call: ToolCall) -> JsonObject:
    return {"error": call.error} if call.result is None else {"result": call.result}


def _advice_on(exchange: Exchange) -> str:
    return exchange.advice if exchange.lacks_credential or exchange.image_lacks else exchange.upstream.advice


def _withhold(call: ToolCall) -> JsonObject:
    call.failure_cause = "permission_denied"
    return tool_error(f"{call.tool} was not run: it needs an approval that was not given.")


def _outcome_of(exchange: Exchange) -> JsonObject:
    if failure := exchange.failure:
        # Without the server's stderr, which no real host shows to a model.
        return rpc_error(REQUEST_TIMED_OUT if failure.kind == "timeout" else CONNECTION_CLOSED, failure.detail)
    return {"error": exchange.error} if exchange.error else {"result": exchange.result}


def _record(call: ToolCall, outcome: JsonObject) -> None:
    call.result, call.error = outcome.get("result"), outcome.get("error")
    if call.result is not None and not call.result.get("isError"):
        call.status = "completed"
        return
    text = text_of(call.result) if call.error is None else str(call.error.get("message", ""))
    _fail(call, call.failure_cause or ("tool_error" if text else "unknown_failure"), text)


def _fail(call: ToolCall, cause: FailureCause, detail: str) -> None:
    call.status, call.failure_cause = "failed", cause
    call.failure_detail = call.failure_detail or excerpt(detail, _LONGEST_DETAIL)

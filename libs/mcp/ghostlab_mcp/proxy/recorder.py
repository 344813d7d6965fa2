"""Passes an agent's requests on to a server, and records each tool call as the agent saw it end."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ghostlab_formats.conversation import FailureCause, ToolCall
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.loose_json import as_object
from ghostlab_formats.scenario import Fault
from ghostlab_mcp import revisions
from ghostlab_mcp.exchange import CLOSED_BY_THE_LAB, Exchange, excerpt, text_of
from ghostlab_mcp.probe import Probe
from ghostlab_mcp.proxy.faults import CONNECTION_CLOSED, REQUEST_TIMED_OUT, FaultSchedule, inject, tool_error
from ghostlab_mcp.revisions import notification, reply_to, rpc_error
from ghostlab_mcp.widgets import is_visible_to

_PASSED_ON = ("resources/list", "resources/templates/list", "resources/read", "prompts/list", "prompts/get")
_LONGEST_DETAIL = 450


class RecordingProxy:
    """The server starts at the first request. If it cannot, the methods raise and `outage` keeps the cause."""

    def __init__(
        self,
        probe: Probe,
        *,
        faults: Sequence[Fault] | FaultSchedule = (),
        allowed_tools: Collection[str] | None = None,
        withheld_tools: Collection[str] = (),
    ) -> None:
        self.probe = probe
        self.withheld_tools = set(withheld_tools)
        """They are listed, and their calls are recorded, but never reach the server."""
        self.was_asked = False
        self.tools: list[JsonObject] = []
        """As last listed to the agent."""
        self.outage: GhostlabError | None = None
        self.on_call: Callable[[ToolCall], Awaitable[None]] | None = None
        self._faults = faults if isinstance(faults, FaultSchedule) else FaultSchedule(faults)
        self._allowed = {"*"} if allowed_tools is None else set(allowed_tools)
        self._app_only: set[str] = set()
        self._calls: list[ToolCall] = []
        self._announced: Counter[str] = Counter()

    def take_calls(self) -> list[ToolCall]:
        """The calls since the last take. One that is still running has the status `unknown`."""
        calls, self._calls = self._calls, []
        return calls

    def take_notifications(self) -> list[JsonObject]:
        """The server's news of changed lists, for a connected agent."""
        news, self._announced = self.probe.list_changes - self._announced, self.probe.list_changes.copy()
        return [notification(method) for method in news]

    async def instructions(self) -> str:
        with self._noting_outage():
            await self.probe.start()
        return self.probe.server.instructions

    async def list_tools(self) -> list[JsonObject]:
        with self._noting_outage():
            named = [tool for tool in await self.probe.list_tools() if isinstance(tool.get("name"), str)]
        self._app_only = {tool["name"] for tool in named if not is_visible_to(tool, "model")}
        self.tools = [tool for tool in named if self._offers(tool["name"])]
        return self.tools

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
        await self._run(call, self._servers_outcome)
        return call

    async def pass_on(self, method: str, params: JsonObject) -> JsonObject:
        """`{"result": ...}` or `{"error": ...}`, for a request that is not about tools."""
        if method not in _PASSED_ON:
            return rpc_error(revisions.METHOD_NOT_FOUND, "Method not found")
        with self._noting_outage():
            return _outcome_of(await self.probe.request(method, {k: v for k, v in params.items() if k != "_meta"}))

    async def answer(self, message: Any) -> JsonObject | None:
        """Plays the server for a connected agent. Whatever the server speaks, the agent gets a handshake."""
        if not (isinstance(message, dict) and "id" in message and "method" in message):
            return None
        self.was_asked = True
        try:
            return reply_to(message, await self._answer(message["method"], as_object(message.get("params"))))
        except GhostlabError:
            return reply_to(message, rpc_error(revisions.INTERNAL_ERROR, "The server is not available."))

    async def _answer(self, method: Any, params: JsonObject) -> JsonObject:
        match method:
            case "initialize":
                return {"result": await self._introduction(params.get("protocolVersion"))}
            case "ping":
                return {"result": {}}
            case "tools/list":
                return {"result": {"tools": await self.list_tools()}}
            case "tools/call":
                return outcome_of_call(await self.call_tool(str(params.get("name")), params.get("arguments", {})))
        return await self.pass_on(method, params)

    async def _introduction(self, asked: Any) -> JsonObject:
        instructions = await self.instructions()
        server = self.probe.server
        known = revisions.HANDSHAKE_REVISIONS
        return {
            "protocolVersion": asked if asked in known else known[-1],
            "capabilities": {
                kind: {"listChanged": True} for kind in ("tools", "resources", "prompts") if server.declares(kind)
            },
            "serverInfo": {"name": self.probe.target.id, "version": "0"} | server.info,
        } | ({"instructions": instructions} if instructions else {})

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
            call.duration_ms = round((time.monotonic() - started) * 1000, 1)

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

    async def _servers_outcome(self, call: ToolCall) -> JsonObject:
        if call.tool in self.withheld_tools:
            call.failure_cause = "permission_denied"
            return tool_error(f"{call.tool} was not run: it needs an approval that was not given.")
        exchange = await self.probe.call_tool(call.tool, {} if call.arguments is None else call.arguments)
        if exchange.failure:
            cause: FailureCause = "client_timeout" if exchange.failure.kind == "timeout" else "server_stream_error"
            _fail(call, cause, str(exchange.failure))
            # A dropped connection may be the network's doing.
            is_ours_to_see = not self.probe.target.is_remote and exchange.failure != CLOSED_BY_THE_LAB
            call.server_died = exchange.failure.kind == "crashed" and is_ours_to_see
        return _outcome_of(exchange)

    def _offers(self, tool: str) -> bool:
        return tool not in self._app_only and not self._allowed.isdisjoint({tool, "*"})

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

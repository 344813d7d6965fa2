"""The host's half of the MCP Apps protocol. It knows nothing of the browser."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from ghostlab_formats.apps import BridgeMessage, BridgeTranscript
from ghostlab_formats.conversation import ToolCall
from ghostlab_formats.document import JsonObject
from ghostlab_formats.loose_json import as_object
from ghostlab_mcp.apps.resource import WidgetResource
from ghostlab_mcp.exchange import abridged, excerpt
from ghostlab_mcp.proxy.recorder import RecordingProxy, outcome_of_call
from ghostlab_mcp.revisions import (
    CLIENT_INFO,
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    notification,
    reply_to,
    request_message,
    rpc_error,
)
from ghostlab_mcp.widgets import is_visible_to

APPS_REVISION = "2026-01-26"
MOST_KEPT = 300

_ONLY_RECORDED = (
    *("ui/open-link", "ui/message", "ui/update-model-context", "ui/download-file"),
    *("notifications/message", "ui/notifications/request-teardown"),
)


@dataclass(frozen=True)
class Showing:
    """A tool call, and the widget that shows it."""

    proxy: RecordingProxy
    tool: JsonObject
    resource: WidgetResource
    arguments: JsonObject
    result: JsonObject | None
    """None if the tool was not called."""


class Bridge:
    def __init__(self, showing: Showing, context: JsonObject, post: Callable[[JsonObject], Awaitable[None]]) -> None:
        self.context = context | {"toolInfo": {"tool": showing.tool}}
        self.was_greeted = False
        self.is_initialized = False
        self.calls: list[ToolCall] = []
        self.wrong_calls: list[str] = []
        """Why each call failed that cannot have been meant to."""
        self.recorded: list[JsonObject] = []
        self._showing = showing
        self._post = post
        self._messages: list[BridgeMessage] = []

    def transcript(self) -> BridgeTranscript:
        return BridgeTranscript(
            status="captured" if self._messages else "empty",
            handshake_completed=self.is_initialized,
            messages=self._messages,
            tool_calls=[ToolCall.model_validate(abridged(call.to_data())) for call in self.calls],
            recorded=[abridged(entry) for entry in self.recorded],
        )

    def record(self, method: str, params: JsonObject) -> None:
        if len(self.recorded) < MOST_KEPT:
            self.recorded.append({"method": method, "params": params})

    async def receive(self, message: Any) -> None:
        if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
            return
        self._log("widget->host", message)
        method, params = message.get("method"), as_object(message.get("params"))
        if method in _ONLY_RECORDED or method == "resources/read":
            self.record(method, params)
        if isinstance(method, str) and "id" in message:
            await self._send(reply_to(message, await self._answer(method, params)))
        elif method == "ui/notifications/initialized" and self.was_greeted:
            await self._send(notification("ui/notifications/tool-input", {"arguments": self._showing.arguments}))
            if self._showing.result is not None:
                await self._send(notification("ui/notifications/tool-result", self._showing.result))
            self.is_initialized = True

    async def change_context(self, context: JsonObject) -> None:
        changes = {key: value for key, value in context.items() if self.context.get(key) != value}
        self.context |= changes
        if changes and self.is_initialized:
            await self._send(notification("ui/notifications/host-context-changed", changes))

    async def announce_teardown(self) -> None:
        if self.is_initialized:
            await self._send(request_message("teardown", "ui/resource-teardown", {}))

    async def _answer(self, method: str, params: JsonObject) -> JsonObject:
        match method:
            case "ui/initialize":
                self.was_greeted = True
                return {"result": self._introduction()}
            case "ui/request-display-mode":
                return {"result": {"mode": self.context["displayMode"]}}
            case "tools/list":
                tools = self._showing.proxy.probe.tools.values()
                return {"result": {"tools": [tool for tool in tools if is_visible_to(tool, "app")]}}
            case "tools/call":
                return await self._call(str(params.get("name")), params.get("arguments"))
        if method.startswith(("resources/", "prompts/")):
            return await self._showing.proxy.pass_on(method, params)
        return (
            {"result": {}} if method in (*_ONLY_RECORDED, "ping") else rpc_error(METHOD_NOT_FOUND, "Method not found")
        )

    async def _call(self, name: str, arguments: Any) -> JsonObject:
        tool = self._showing.proxy.probe.tools.get(name)
        if len(self.calls) + len(self.wrong_calls) >= MOST_KEPT:
            return rpc_error(INVALID_PARAMS, f"A widget may make {MOST_KEPT} calls in a test")
        if tool is None or not is_visible_to(tool, "app"):
            cause = "which the server does not have" if tool is None else "whose visibility leaves out apps"
            self.wrong_calls.append(problem := f"The widget called {excerpt(name)}, {cause}.")
            return rpc_error(INVALID_PARAMS, problem)
        self.calls.append(call := await self._showing.proxy.call_for_widget(name, arguments))
        if call.failure_cause in ("client_timeout", "server_stream_error"):
            self.wrong_calls.append(f"The widget's call of {name} got no answer: {call.failure_detail}")
        return outcome_of_call(call)

    def _introduction(self) -> JsonObject:
        resource = self._showing.resource
        content: JsonObject = {"text": {}, "image": {}, "structuredContent": {}}
        return {
            "protocolVersion": APPS_REVISION,
            "hostInfo": CLIENT_INFO,
            "hostContext": self.context,
            "hostCapabilities": {
                **{name: {} for name in ("openLinks", "downloadFile", "serverTools", "serverResources", "logging")},
                "message": content,
                "updateModelContext": content,
                "sandbox": {"csp": resource.csp, "permissions": {name: {} for name in resource.permissions}},
            },
        }

    async def _send(self, message: JsonObject) -> None:
        self._log("host->widget", message)
        await self._post(message)

    def _log(self, direction: Literal["widget->host", "host->widget"], message: JsonObject) -> None:
        if len(self._messages) >= MOST_KEPT:
            return
        method, given = message.get("method"), message.get("id")
        entry = BridgeMessage(direction=direction, kind="error" if "error" in message else "response")
        entry.id = given if isinstance(given, int | str) else None
        if isinstance(method, str):
            entry.kind, entry.method = "request" if "id" in message else "notification", excerpt(method)
        self._messages.append(entry)

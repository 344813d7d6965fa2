"""The host's half of the MCP Apps protocol. It knows nothing of the browser."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ghostlab_formats.checks.finding_kinds import widgets as kinds
from ghostlab_formats.checks.findings import Kind
from ghostlab_formats.conversations.conversation import ToolCall
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import object_at, text_at
from ghostlab_formats.targets.apps import BridgeMessage, BridgeTranscript
from ghostlab_mcp.apps.messages import NOTIFICATIONS, REQUESTS, envelope_flaw, params_flaw
from ghostlab_mcp.apps.problems import Obstacle, WidgetProblems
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

_LONG_POLL_MILLISECONDS = 2000
_TEARDOWN_ID = "teardown"
_RECORDED = (
    *("ui/open-link", "ui/message", "ui/update-model-context", "ui/download-file"),
    *("resources/read", "notifications/message", "ui/notifications/request-teardown"),
)


@dataclass(frozen=True)
class WidgetCall:
    """A tool call, and the widget that shows it."""

    proxy: RecordingProxy
    tool: JsonObject
    resource: WidgetResource
    arguments: JsonObject | None
    """None for a call that the model is still writing."""
    result: JsonObject | None
    """None if the tool was not called."""
    made_up: Mapping[str, str] = field(default_factory=dict)
    """By parameter, the texts among the arguments that the lab invented."""
    obstacle_behind: Callable[[str], Obstacle | None] = lambda _: None
    """Given the text of the server's refusal, says whether the lab caused it."""
    obstacle_before: Callable[[str, JsonObject], Obstacle | None] = lambda *_: None
    """Given a call that has approval, says whether the lab must still hold it back."""


class Bridge:
    def __init__(self, showing: WidgetCall, context: JsonObject, post: Callable[[JsonObject], Awaitable[None]]) -> None:
        self.context = context | {"toolInfo": {"tool": showing.tool}}
        self.problems = WidgetProblems(showing.resource.uri, showing.made_up)
        self.was_greeted = False
        self.is_initialized = False
        self.has_torn_down = asyncio.Event()
        self.calls: list[ToolCall] = []
        self.recorded: list[JsonObject] = []
        self._calls_before_step = 0
        self._long_polls: set[str] = set()
        self._showing = showing
        self._post = post
        self._messages: list[BridgeMessage] = []

    @property
    def calls_in_step(self) -> list[ToolCall]:
        return self.calls[self._calls_before_step :]

    def begin_step(self, description: str) -> None:
        self.problems.step, self._calls_before_step = description, len(self.calls)

    def is_long_poll(self, message: Any) -> bool:
        """A slow call that the widget repeats unprompted is one that waits for news. It always has one open."""
        params = object_at(message, "params")
        name, arguments = text_at(params, "name"), params.get("arguments")
        slow = [call for call in self.calls_in_step if (call.duration_ms or 0) > _LONG_POLL_MILLISECONDS]
        if any((call.tool, call.arguments) == (name, arguments) for call in slow):
            self._long_polls.add(name)
        return text_at(message, "method") == "tools/call" and name in self._long_polls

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
        if flaw := envelope_flaw(message):
            self._note(kinds.WIDGET_INVALID_MESSAGE, f"Hosts drop {text_at(message, 'method') or 'a reply'}", flaw)
        elif "method" not in message:
            self._take_reply(message)
        elif "id" in message:
            await self._send(reply_to(message, await self._answer(message["method"], message.get("params", {}))))
        else:
            await self._take_notification(message["method"], message.get("params", {}))

    async def change_context(self, context: JsonObject) -> None:
        changes = {key: value for key, value in context.items() if self.context.get(key) != value}
        self.context |= changes
        if changes and self.is_initialized:
            await self._send(notification("ui/notifications/host-context-changed", changes))

    async def announce_teardown(self) -> None:
        await self._send(request_message(_TEARDOWN_ID, "ui/resource-teardown", {}))

    def _take_reply(self, reply: JsonObject) -> None:
        if reply.get("id") != _TEARDOWN_ID:
            return
        # The official SDK says that there is no such method when a widget has nothing to clean up.
        if "error" in reply and reply["error"]["code"] != METHOD_NOT_FOUND:
            self._note(kinds.WIDGET_TEARDOWN_FAILED, "ui/resource-teardown failed", reply["error"]["message"])
        self.has_torn_down.set()

    async def _take_notification(self, method: str, params: JsonObject) -> None:
        if method in REQUESTS:
            self._note(kinds.WIDGET_INVALID_MESSAGE, f"Hosts drop {method}", "it is a request, and has no id")
        elif flaw := params_flaw(method, params) if method in NOTIFICATIONS else "there is no such notification":
            self._note(kinds.WIDGET_MESSAGE_IGNORED, f"Hosts ignore {method}", flaw)
        elif method in _RECORDED:
            self.record(method, params)
        elif method == "ui/notifications/initialized" and self.was_greeted:
            if self._showing.arguments is not None:
                await self._send(notification("ui/notifications/tool-input", {"arguments": self._showing.arguments}))
            if self._showing.result is not None:
                await self._send(notification("ui/notifications/tool-result", self._showing.result))
            self.is_initialized = True

    async def _answer(self, method: str, params: JsonObject) -> JsonObject:
        self.was_greeted |= method == "ui/initialize"
        if method not in REQUESTS:
            cause = "it is a notification, and has an id" if method in NOTIFICATIONS else "not every host offers it"
            self._note(kinds.WIDGET_MESSAGE_IGNORED, f"The host refused {method}", cause)
            return rpc_error(METHOD_NOT_FOUND, "Method not found")
        if flaw := params_flaw(method, params):
            self._note(kinds.WIDGET_INVALID_MESSAGE, f"Hosts refuse {method}", flaw)
            return rpc_error(INVALID_PARAMS, f"Invalid params for {method}: {flaw}")
        if method in _RECORDED:
            self.record(method, params)
        match method:
            case "ui/initialize":
                return {"result": self._introduction()}
            case "ui/request-display-mode":
                return {"result": {"mode": self.context["displayMode"]}}
            case "tools/call":
                return await self._call(params["name"], params.get("arguments"))
        if not method.startswith(("resources/", "prompts/")):
            return {"result": {}}
        outcome = await self._showing.proxy.pass_on(method, params)
        self._note_refusal(text_at(object_at(outcome, "error"), "message"))
        return outcome

    async def _call(self, name: str, arguments: JsonObject | None) -> JsonObject:
        proxy = self._showing.proxy
        if len(self.calls) >= MOST_KEPT:
            limit = f"A widget may make {MOST_KEPT} calls in a case."
            self.problems.note_obstacle(Obstacle("stopped", limit))
            return rpc_error(INVALID_PARAMS, limit)
        if name not in proxy.probe.tools:  # An earlier call may have added it.
            await proxy.probe.list_tools()
        if (tool := proxy.probe.tools.get(name)) is None or not is_visible_to(tool, "app"):
            cause = "the server does not have it" if tool is None else "its visibility leaves out apps"
            self._note(kinds.WIDGET_CALL_FAILED, f"The widget cannot call {name}", cause)
            return rpc_error(INVALID_PARAMS, f"The widget cannot call {excerpt(name)}: {cause}.")
        if obstacle := self._showing.obstacle_before(name, arguments or {}):
            self.problems.note_obstacle(obstacle)
            return rpc_error(INVALID_PARAMS, f"The lab did not send the call of {excerpt(name)}.")
        self.calls.append(call := await proxy.call_for_widget(name, arguments))
        why = call.failure_detail or ""
        if call.failure_cause == "permission_denied":
            self.problems.note_obstacle(Obstacle("needs_approval", f"The widget's call of {name} was withheld: {why}."))
        elif (why or call.unanswered) and name in proxy.not_served:
            self.problems.note_obstacle(Obstacle("unavailable", f"{name}: {proxy.not_served[name]}"))
        elif call.failure_cause in ("client_timeout", "server_stream_error"):
            self._note(kinds.WIDGET_CALL_FAILED, f"The widget's call of {name} got no answer", why)
        else:
            self._note_refusal(why)
        return outcome_of_call(call)

    def _note_refusal(self, text: str) -> None:
        if text and (obstacle := self._showing.obstacle_behind(text)):
            self.problems.note_obstacle(obstacle)

    def _note(self, kind: Kind, problem: str, cause: str) -> None:
        self.problems.note(kind, f"{excerpt(problem)}: {excerpt(cause, 450).rstrip('.')}.", excerpt(problem))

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

"""Plays the server for one connected agent. Whatever the server speaks, the agent gets a handshake."""

from collections import Counter
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.parsing.loose_json import as_object
from ghostlab_mcp.proxy.older_agents import result_for, tool_for_a_handshake
from ghostlab_mcp.proxy.recorder import RecordingProxy, outcome_of_call
from ghostlab_mcp.revisions import HANDSHAKE_REVISIONS, INTERNAL_ERROR, notification, reply_to, rpc_error


class AgentLink:
    def __init__(self, proxy: RecordingProxy) -> None:
        self._proxy = proxy
        self._probe = proxy.probe
        self._revision = HANDSHAKE_REVISIONS[-1]
        self._announced: Counter[str] = self._probe.list_changes.copy()

    def take_notifications(self) -> list[JsonObject]:
        """The server's news of changed lists."""
        news, self._announced = self._probe.list_changes - self._announced, self._probe.list_changes.copy()
        return [notification(method) for method in news]

    async def answer(self, message: Any) -> JsonObject | None:
        if not (isinstance(message, dict) and "id" in message and "method" in message):
            return None
        self._proxy.was_asked = True
        try:
            outcome = await self._answer(message["method"], as_object(message.get("params")))
        except GhostlabError:
            outcome = rpc_error(INTERNAL_ERROR, "The server is not available.")
        if "result" in outcome:
            outcome = {"result": result_for(self._revision, outcome["result"], self._probe.server.revision)}
        return reply_to(message, outcome)

    async def _answer(self, method: Any, params: JsonObject) -> JsonObject:
        match method:
            case "initialize":
                return {"result": await self._introduction(params.get("protocolVersion"))}
            case "ping":
                return {"result": {}}
            case "tools/list":
                tools, revision = await self._proxy.list_tools(), self._probe.server.revision
                return {"result": {"tools": [tool_for_a_handshake(tool, revision) for tool in tools]}}
            case "tools/call":
                call = await self._proxy.call_tool(str(params.get("name")), params.get("arguments", {}))
                return outcome_of_call(call)
        return await self._proxy.pass_on(method, params)

    async def _introduction(self, asked: Any) -> JsonObject:
        instructions, server = await self._proxy.instructions(), self._probe.server
        self._revision = asked if asked in HANDSHAKE_REVISIONS else HANDSHAKE_REVISIONS[-1]
        return {
            "protocolVersion": self._revision,
            "capabilities": {
                kind: {"listChanged": True} for kind in ("tools", "resources", "prompts") if server.declares(kind)
            },
            "serverInfo": {"name": self._probe.target.id, "version": "0"} | server.info,
        } | ({"instructions": instructions} if instructions else {})

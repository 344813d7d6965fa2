"""Applies the rule of permission to a server whose tools may change while an agent uses it."""

import shlex

from ghostlab_formats.approvals import Approvals
from ghostlab_formats.document import JsonObject
from ghostlab_formats.loose_json import object_at
from ghostlab_mcp.permission import why_withheld
from ghostlab_mcp.probe import Probe


class Gate:
    def __init__(self, probe: Probe, approvals: Approvals) -> None:
        self._probe = probe
        self._approvals = approvals
        self._tools: list[JsonObject] = []
        self._listed_at: tuple[int, int] | None = None

    async def list_tools(self) -> list[JsonObject]:
        await self._probe.start()
        moment = self._moment
        self._tools, self._listed_at = await self._probe.list_tools(), moment
        return self._tools

    async def why_withheld(self, name: str) -> str:
        """By what the server says of the tool now. It is empty if the call may go through."""
        if not self._why({"name": name}):  # No definition could change that, so none is asked for.
            return ""
        await self._probe.start()
        # News of a change may still be on its way, and a stateless server sends it only to subscribers.
        may_change = object_at(self._probe.server.capabilities, "tools").get("listChanged")
        if may_change or self._listed_at != self._moment or not self._named(name):
            await self.list_tools()
        if not (definitions := self._named(name)):
            return f"the server does not list it, so on a live target it needs --allow-tool {shlex.quote(name)}"
        return next(filter(None, map(self._why, definitions)), "")

    @property
    def _moment(self) -> tuple[int, int]:
        return self._probe.starts, self._probe.list_changes["notifications/tools/list_changed"]

    def _named(self, name: str) -> list[JsonObject]:
        return [tool for tool in self._tools if tool.get("name") == name]

    def _why(self, tool: JsonObject) -> str:
        sandbox = self._probe.sandbox
        return why_withheld(tool, self._approvals, is_sealed=sandbox is not None and sandbox.record.is_sealed)

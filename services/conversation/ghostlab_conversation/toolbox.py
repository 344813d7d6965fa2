"""The servers of one conversation as its agent meets them: each behind a recording proxy."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.conversations.conversation import ToolCall
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import GhostlabError, TargetError
from ghostlab_formats.text import tool_results
from ghostlab_mcp.proxy import RecordingProxy
from ghostlab_runtime.work import Work


@dataclass(frozen=True)
class OfferedTool:
    server: str
    definition: JsonObject


class Toolbox:
    def __init__(self, work: Work, proxies: dict[str, RecordingProxy]) -> None:
        self.proxies = proxies
        self._work = work
        self._calls: list[ToolCall] = []
        self._called: set[tuple[str, str]] = set()
        for proxy in proxies.values():
            proxy.on_call = self._note

    @property
    def listed(self) -> list[JsonObject]:
        return [tool for proxy in self.proxies.values() for tool in proxy.tools]

    @property
    def outage(self) -> GhostlabError | None:
        return next((proxy.outage for proxy in self.proxies.values() if proxy.outage), None)

    @property
    def never_reached(self) -> list[str]:
        return [name for name, proxy in self.proxies.items() if not proxy.was_asked]

    @property
    def unapproved(self) -> list[str]:
        reasons = (pair for proxy in self.proxies.values() for pair in proxy.unapproved.items())
        return [f"{tool} was not called: {reason}." for tool, reason in reasons]

    @property
    def unserved(self) -> list[str]:
        return [f"{tool}: {why}" for proxy in self.proxies.values() for tool, why in proxy.not_served.items()]

    @property
    def leaks(self) -> list[Finding]:
        return [finding for proxy in self.proxies.values() for finding in proxy.leaks.findings]

    @property
    def may_have_changed(self) -> bool:
        return any(proxy.probe.announced_tool_changes for proxy in self.proxies.values())

    async def offer(self) -> dict[str, OfferedTool]:
        """Every tool by name, with its server's name in front where two servers have the same."""
        tools = [OfferedTool(name, tool) for name, proxy in self.proxies.items() for tool in await proxy.list_tools()]
        owners = Counter(name for _, name in {(tool.server, tool.definition["name"]) for tool in tools})
        return {
            name if owners[name := tool.definition["name"]] == 1 else f"{tool.server}_{name}": tool for tool in tools
        }

    async def instructions(self) -> list[str]:
        return [text for proxy in self.proxies.values() if (text := await proxy.instructions())]

    async def learn_tools(self) -> None:
        """An agent may call tools that it never listed, and the judge still needs their definitions."""
        for name, proxy in self.proxies.items():
            unknown = any(server == name and tool not in proxy.probe.tools for server, tool in self._called)
            if proxy.was_asked and (unknown or not proxy.tools):
                with suppress(TargetError):
                    await proxy.list_tools()

    def take_calls(self) -> list[ToolCall]:
        """The calls since the last take, to all servers, in the order in which they ended."""
        for proxy in self.proxies.values():
            self._calls += [call for call in proxy.take_calls() if not any(call is seen for seen in self._calls)]
        calls, self._calls = self._calls, []
        return [call.model_copy(update={"index": index}) for index, call in enumerate(calls, start=1)]

    async def _note(self, call: ToolCall) -> None:
        self._calls.append(call)
        self._called.add((call.server, call.tool))
        cause = f"injected {call.injected}" if call.injected else call.failure_cause
        await self._work.progress("tool", f"{call.label} {call.status}" + (f" ({cause})" if cause else ""))


def result_text(call: ToolCall) -> str:
    """What a call gave back, as a model reads it."""
    if isinstance(call.result, dict):
        return tool_results.result_text({"content": []} | call.result)
    return str(call.error.get("message", "") if isinstance(call.error, dict) else call.error or "")

"""One tool's call, made again and again while the lab plays its API in different ways."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ghostlab_discovery.history import PastCall
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.trials import CallTrial, Trials
from ghostlab_formats.checks.findings import Finding, Kind, tool_place
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.steps import RecordedCall
from ghostlab_formats.targets.upstream import Stub
from ghostlab_mcp.exchange import Exchange


@dataclass
class PlayedCalls:
    server: Server
    tool: Tool
    arguments: JsonObject
    """They get the tool as far as its API."""
    breadth: int
    made: list[tuple[Exchange, list[Stub]]] = field(default_factory=list)

    async def call(self, stubs: Sequence[Stub] = (), arguments: JsonObject | None = None) -> Exchange:
        """A wait that the lab has caused is no hang of the server's, so this goes around `Server.send`."""
        probe = self.server.probe
        assert probe.upstream
        await self.server.ensure_running()
        with probe.upstream.playing(stubs, "lab"):
            params = {"name": self.tool.name, "arguments": self.arguments if arguments is None else arguments}
            exchange = await self.server.request("tools/call", params)
        self.server.last_answered = None
        if exchange.failure:
            self.server.note_stopped()
        self.made.append((exchange, list(stubs)))
        return exchange

    def step_of(self, exchange: Exchange, **checks: Any) -> JsonObject:
        """For `ghostlab pin`."""
        stubs = next(stubs for made, stubs in self.made if made is exchange)
        arguments = exchange.request["params"]["arguments"]
        return RecordedCall(tool=self.tool.name, arguments=arguments, **{"upstream": stubs} | checks).to_data()

    def finding(
        self, kind: Kind, message: str, shown_by: Exchange, param: str | None = None, **details: Any
    ) -> Finding:
        if "expected" in details:
            reply = Trials(self.server).case_call(self.tool.name, CallTrial(shown_by, "success", []))
            details["replies"] = [reply.to_data() | {"failed": not shown_by.succeeded}]
        return kind.at(tool_place(self.tool.name, param), message, frames=shown_by.frames, **details)


UpstreamCheck = Callable[[PlayedCalls], Awaitable[list[Finding]]]


@dataclass(eq=False)
class UpstreamLead:
    """A check that is to be made on a fresh server."""

    check: UpstreamCheck
    call: PastCall
    breadth: int
    kind: str
    is_an_error: bool
    takes_long: bool = False
    """It mostly waits, so it starts at once and runs beside the other cases."""

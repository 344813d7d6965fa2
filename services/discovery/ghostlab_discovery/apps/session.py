"""A server and a browser, leased together, on which widgets are shown."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from ghostlab_discovery.apps.opening import Opening
from ghostlab_discovery.reach.ownership import keeps_to_own_data
from ghostlab_discovery.replies import error_text
from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_formats.document import JsonObject
from ghostlab_mcp.apps.bridge import WidgetCall
from ghostlab_mcp.apps.browser import LazyBrowser
from ghostlab_mcp.apps.resource import WidgetResource
from ghostlab_mcp.apps.symptoms import Obstacle
from ghostlab_mcp.permission import declared_effect
from ghostlab_mcp.probe import Probe, sandbox_need
from ghostlab_mcp.proxy import RecordingProxy
from ghostlab_runtime.work import Work
from ghostlab_sandbox import lease_all
from ghostlab_wire.v1.discovery import Access

if TYPE_CHECKING:
    from ghostlab_mcp.apps.visit import Visit

_NO_NETWORK = Obstacle(
    "unavailable",
    "The server needs the network for what the widget asked. Give `check` --network, or name the host in "
    "sandbox.allowed_hosts or in --allow-host of apps-render.",
)


class WidgetSession:
    server: Server
    browser: LazyBrowser

    @asynccontextmanager
    async def open(self, work: Work, access: Access) -> AsyncIterator[Server]:
        began = time.monotonic()
        self.browser = LazyBrowser(access.sandbox)
        needs = [self.browser.need, *filter(None, [sandbox_need(access.target, access.sandbox)])]
        async with AsyncExitStack() as stack:
            for_browser, *for_server = await stack.enter_async_context(lease_all(work, needs))
            await stack.enter_async_context(self.browser.housed_in(for_browser))
            probe = Probe(work, access.target, next(iter(for_server), None), timeout=access.timeout)
            await stack.enter_async_context(probe)
            self.server = Server(work, access, probe, await probe.inventory(), time.monotonic() - began)
            await self.server.look_around()
            yield self.server

    @asynccontextmanager
    async def visit(
        self, tool: Tool, resource: WidgetResource, opening: Opening, *, is_directed: bool = False
    ) -> AsyncIterator["Visit"]:
        """The widget's own calls need the approvals that any call does. `is_directed` if the user says what to do."""
        browser, server = await self.browser.start(), self.server
        from ghostlab_mcp.apps.view import open_view
        from ghostlab_mcp.apps.visit import Visit

        proxy = RecordingProxy(server.probe, approvals=server.access.approvals, secrets=server.secrets)
        showing = WidgetCall(
            proxy, tool.definition, resource, opening.arguments, opening.result, opening.made_up, self._obstacle_behind
        )
        if not is_directed:
            showing = replace(showing, obstacle_before=self._obstacle_before)
        async with open_view(browser, showing, server.work.scrub) as view:
            yield Visit(view)
        reached = {call.tool for call in view.bridge.calls if call.failure_cause != "permission_denied"}
        server.mutated |= any(name not in server.tools or not server.tools[name].risk.read_only for name in reached)

    def _obstacle_before(self, name: str, arguments: JsonObject) -> Obstacle | None:
        """The lab presses any button, and one may say Delete beside a record of the user's."""
        tool = self.server.tools.get(name)
        if tool is None or self.server.why_withheld(tool) or declared_effect(tool.definition) != "destroys":
            return None
        reason = f"The widget's call of {name} was not sent: it could change what this run did not make."
        return None if keeps_to_own_data(self.server, tool, arguments) else Obstacle("needs_fixture", reason)

    def _obstacle_behind(self, refusal: str) -> Obstacle | None:
        return _NO_NETWORK if not self.server.has_network and error_text.NO_NETWORK.search(refusal) else None

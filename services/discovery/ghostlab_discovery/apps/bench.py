"""A server and a browser, leased together, on which widgets are shown."""

import time
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any

from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_formats.document import JsonObject
from ghostlab_formats.requests.discovery import CallingRequest
from ghostlab_mcp.apps.bridge import Showing
from ghostlab_mcp.apps.browser import LazyBrowser
from ghostlab_mcp.apps.resource import WidgetResource
from ghostlab_mcp.probe import Probe, sandbox_need
from ghostlab_mcp.proxy import RecordingProxy
from ghostlab_runtime.work import Work
from ghostlab_sandbox import lease_all

if TYPE_CHECKING:
    from ghostlab_mcp.apps.visit import Visit


class Bench:
    server: Server
    browser: LazyBrowser

    @asynccontextmanager
    async def open(self, work: Work, request: CallingRequest[Any]) -> AsyncIterator[Server]:
        began = time.monotonic()
        self.browser = LazyBrowser(request.sandbox)
        needs = [self.browser.need, *filter(None, [sandbox_need(request.target, request.sandbox)])]
        async with AsyncExitStack() as stack:
            for_browser, *for_server = await stack.enter_async_context(lease_all(work, needs))
            await stack.enter_async_context(self.browser.housed_in(for_browser))
            probe = Probe(work, request.target, next(iter(for_server), None), timeout=request.timeout)
            await stack.enter_async_context(probe)
            self.server = Server(work, request, probe, await probe.inventory(), time.monotonic() - began)
            yield self.server

    @asynccontextmanager
    async def visit(
        self,
        tool: Tool,
        resource: WidgetResource,
        arguments: JsonObject,
        result: JsonObject | None,
        approved: Collection[str] = (),
    ) -> AsyncIterator["Visit"]:
        """The widget's own calls need the approvals that any call does, unless their tool is among `approved`."""
        browser, server = await self.browser.start(), self.server
        from ghostlab_mcp.apps.view import open_view
        from ghostlab_mcp.apps.visit import Visit

        withheld = {name for name, each in server.tools.items() if server.why_withheld(each)}
        proxy = RecordingProxy(server.probe, withheld_tools=withheld.difference(approved))
        showing = Showing(proxy, tool.definition, resource, arguments, result)
        async with open_view(browser, showing, server.work.scrub) as view:
            yield Visit(view)
        reached = {call.tool for call in view.bridge.calls} - proxy.withheld_tools
        server.mutated |= any(name not in server.tools or not server.tools[name].risk.read_only for name in reached)

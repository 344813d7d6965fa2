"""The checks are imported late, so that an embedded lab can load them while the server starts."""

from contextlib import AsyncExitStack

from ghostlab_discovery.listed_server import list_server
from ghostlab_mcp.exchange import NotServedError
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import DiscoverRequest, DiscoverResponse


async def handle(work: Work, request: DiscoverRequest) -> DiscoverResponse:
    try:
        async with AsyncExitStack() as closing:
            listed = None if request.inventory else await closing.enter_async_context(list_server(work, request.access))
            from ghostlab_discovery.discovery import discover

            return await discover(work, request, listed, closing)
    except NotServedError as error:
        # With no way in at all, the command line lacks something, and there is nothing to give a verdict on.
        if not request.cases_follow or (error.exchange.method == "initialize" and error.exchange.lacks_credential):
            raise
        from ghostlab_discovery.discovery import nothing_served

        return nothing_served(request, error)

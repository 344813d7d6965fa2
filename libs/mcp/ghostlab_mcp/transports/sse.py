"""HTTP with server-sent events, of 2024-11-05: one long GET brings every reply, and names where to POST."""

import asyncio

import httpx

from ghostlab_formats.document import JsonObject
from ghostlab_mcp.exchange import Failure, NoReplyError
from ghostlab_mcp.inbox import Inbox
from ghostlab_mcp.transports.web import EVENT_STREAM, HttpClient, media_type, read_body, read_events, refusal


class SseTransport:
    def __init__(self, web: HttpClient, inbox: Inbox) -> None:
        self.web = web
        self._inbox = inbox
        self._endpoint = web.url
        self._has_endpoint = asyncio.Event()

    async def send(self, message: JsonObject) -> None:
        await self._has_endpoint.wait()
        async with self.web.open("POST", {}, message, self._endpoint) as response:
            if not response.is_success:
                raise refusal(response, await read_body(response))

    async def listen(self) -> None:
        async with self.web.open("GET", {"accept": EVENT_STREAM}) as response:
            if not response.is_success or media_type(response) != EVENT_STREAM:
                raise refusal(response, await read_body(response))
            async for event in read_events(response):
                if event.name == "endpoint":
                    self._adopt_endpoint(response.url, event.data.decode(errors="replace"))
                elif event.name == "message" and event.data:
                    self._inbox.receive(event.data)
                    await asyncio.sleep(0)
        raise NoReplyError(Failure("crashed", "The server ended its event stream"))

    async def close(self, *, politely: bool) -> None:
        await self.web.close()

    def _adopt_endpoint(self, stream: httpx.URL, named: str) -> None:
        endpoint = stream.join(named)
        if (endpoint.scheme, endpoint.netloc) != (stream.scheme, stream.netloc):
            detail = (
                f"The server wants its messages at another origin, {endpoint.netloc.decode()}, which clients refuse"
            )
            raise NoReplyError(Failure("http_error", detail))
        self._endpoint = endpoint.copy_with(userinfo=stream.userinfo) if stream.userinfo else endpoint
        self._has_endpoint.set()

"""Streamable HTTP: each message is a POST, answered by JSON or by a stream of events."""

import asyncio
import contextlib
import json
from collections.abc import Mapping

import httpx

from ghostlab_formats.checks.finding_kinds.protocol import MALFORMED_MESSAGE
from ghostlab_formats.document import JsonObject, well_formed
from ghostlab_formats.parsing.loose_json import as_object
from ghostlab_mcp.exchange import Exchange, Failure, NoReplyError
from ghostlab_mcp.inbox import Inbox
from ghostlab_mcp.revisions import STATELESS_REVISION, reply_to
from ghostlab_mcp.transports.web import EVENT_STREAM, JSON, HttpClient, media_type, read_body, read_events, refusal

SESSION_HEADER = "mcp-session-id"

_FAREWELL_SECONDS = 2
_RESUME_SECONDS = 0.5
_STRAY_BODY_SECONDS = 0.5


class StreamableTransport:
    def __init__(self, web: HttpClient, inbox: Inbox, tools: Mapping[str, JsonObject]) -> None:
        """`tools` are the definitions listed so far, which say what arguments are repeated in headers."""
        self.web = web
        self.session_id = ""
        self._inbox = inbox
        self._tools = tools
        self._initialized = asyncio.Event()

    def headers(self, message: JsonObject | None = None) -> dict[str, str]:
        headers = {"accept": f"{JSON}, {EVENT_STREAM}" if message else EVENT_STREAM}
        if self.session_id:
            headers[SESSION_HEADER] = self.session_id
        if self._inbox.revision:
            headers["mcp-protocol-version"] = self._inbox.revision
        if self._inbox.revision == STATELESS_REVISION and message and "method" in message:
            headers |= self._routing_headers(message["method"], as_object(message.get("params")))
        return headers

    async def send(self, message: JsonObject) -> None:
        request_id = message.get("id") if "method" in message else None
        exchange = self._inbox.waiting[request_id][0] if request_id in self._inbox.waiting else Exchange(message)
        headers = {name: value for name, value in self.headers(message).items() if name.lower() not in exchange.headers}
        headers |= {name: value for name, value in exchange.headers.items() if value is not None}
        async with self.web.open("POST", headers, message) as response:
            exchange.status = response.status_code
            if message.get("method") == "initialize" and response.headers.get(SESSION_HEADER, "").isascii():
                self.session_id = response.headers.get(SESSION_HEADER, "")
            elif message.get("method") == "notifications/initialized":
                self._initialized.set()
            if request_id is None:
                if "method" in message:
                    await self._check_acceptance(response)
                return
            if not response.is_success or media_type(response) != EVENT_STREAM:
                await self._receive_body(exchange, response)
                return
            last_event, pause = await self._receive_events(response)
        while request_id in self._inbox.waiting:
            if not last_event:
                raise NoReplyError(Failure("crashed", "The server ended its event stream without a reply"))
            await asyncio.sleep(pause)
            async with self.web.open("GET", self.headers() | {"last-event-id": last_event}) as response:
                if not response.is_success:
                    raise refusal(response, await read_body(response))
                last_event, pause = await self._receive_events(response, last_event, pause)

    async def listen(self) -> None:
        """Servers need not offer this stream, so its failure is no fault."""
        await self._initialized.wait()
        with contextlib.suppress(NoReplyError):
            async with self.web.open("GET", self.headers(), is_optional=True) as response:
                if response.is_success and media_type(response) == EVENT_STREAM:
                    await self._receive_events(response)

    async def close(self, *, politely: bool) -> None:
        try:
            with contextlib.suppress(NoReplyError, TimeoutError):
                if self.session_id:
                    async with (
                        asyncio.timeout(_FAREWELL_SECONDS),
                        self.web.open("DELETE", self.headers(), is_optional=True),
                    ):
                        pass
        finally:
            await self.web.close()

    async def _check_acceptance(self, response: httpx.Response) -> None:
        """Of a notification. Clients ignore a body, so only one that poses as a reply is a fault."""
        bodies = []
        with contextlib.suppress(TimeoutError, httpx.HTTPError):
            async with asyncio.timeout(_STRAY_BODY_SECONDS):
                if media_type(response) == EVENT_STREAM:
                    async for event in read_events(response):
                        bodies.append(event.data)
                else:
                    bodies.append(await read_body(response))
        if not response.is_success:
            raise refusal(response, b"".join(bodies))
        for message in map(_message_in, bodies):
            if message.keys() & {"result", "error"}:
                self._inbox.note(MALFORMED_MESSAGE, "A notification got a reply.", message)

    async def _receive_body(self, exchange: Exchange, response: httpx.Response) -> None:
        request, body = exchange.request, await read_body(response)
        if response.is_success and media_type(response) == JSON and body.strip():
            self._inbox.receive(body)
        elif self._is_refusal_in_protocol(response) and (error := as_object(_message_in(body).get("error"))):
            # A server that refuses a request before it has read the id cannot repeat the id.
            self._inbox.receive(json.dumps(reply_to(request, {"error": error})).encode())
            exchange.response = _message_in(body)
        elif response.is_success and body.strip():
            problem = f"came as {media_type(response) or 'no Content-Type'}, not as {JSON} or {EVENT_STREAM}"
            raise NoReplyError(Failure("http_error", f"The reply {problem}", status=response.status_code))
        if request["id"] in self._inbox.waiting:
            raise refusal(response, body)

    def _is_refusal_in_protocol(self, response: httpx.Response) -> bool:
        return response.status_code in (400, 422, 500) or (response.status_code == 404 and not self.session_id)

    async def _receive_events(
        self, response: httpx.Response, last_event: str = "", pause: float = _RESUME_SECONDS
    ) -> tuple[str, float]:
        """Returns where to resume the stream, and after how long."""
        async for event in read_events(response):
            last_event, pause = event.id or last_event, event.retry_seconds or pause
            if event.name == "message" and event.data:
                self._inbox.receive(event.data)
                await asyncio.sleep(0)
        return last_event, pause

    def _routing_headers(self, method: str, params: JsonObject) -> dict[str, str]:
        headers = {"mcp-method": method}
        if not params.keys() & {"name", "uri", "taskId"}:
            return headers
        from mcp.shared import inbound  # It takes a second to import.

        name = params.get(inbound.NAME_BEARING_METHODS.get(method, "taskId"))
        if isinstance(name, str):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(well_formed(name))
            schema = self._tools.get(name, {}).get("inputSchema")
            if method == "tools/call" and not inbound.find_invalid_x_mcp_header(schema):
                with contextlib.suppress(UnicodeEncodeError):
                    arguments = as_object(params.get("arguments"))
                    headers |= inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), arguments)
        return headers


def _message_in(body: bytes) -> JsonObject:
    try:
        message = as_object(json.loads(body))
    except (ValueError, RecursionError):
        return {}
    return message if "jsonrpc" in message else {}

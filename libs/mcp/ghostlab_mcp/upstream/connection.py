"""One HTTP/1.1 request from a sandbox, with or without TLS, and its answer."""

import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlsplit

import h11

from ghostlab_mcp.upstream.messages import LARGEST_BODY, WebAnswer, WebRequest
from ghostlab_sandbox.channels import Channel

_TLS_HANDSHAKE = b"\x16"
_OF_THE_CONNECTION = {"connection", "content-length", "transfer-encoding", "keep-alive"}
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class NotInterceptedError(Exception):
    """Its text continues "The server ..."."""


class _Stream:
    def __init__(self, channel: Channel, first: bytes, context: ssl.SSLContext | None) -> None:
        self._channel = channel
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._incoming.write(first)
        self.tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True) if context else None

    async def read(self) -> bytes:
        if self.tls is None:
            return self._incoming.read() or await self._channel.read()
        while True:
            with suppress(ssl.SSLWantReadError):
                return self.tls.read(65536)
            await self._channel.write(self._outgoing.read())
            if not (data := await self._channel.read()):
                return b""
            self._incoming.write(data)

    async def write(self, data: bytes, *, is_last: bool = False) -> None:
        if self.tls and data:
            self.tls.write(data)
            if is_last:
                with suppress(ssl.SSLError):
                    self.tls.unwrap()
            data = self._outgoing.read()
        await self._channel.write(data)


async def serve(
    channel: Channel,
    port: int,
    tls_context: Callable[[], ssl.SSLContext],
    answer: Callable[[WebRequest], Awaitable[WebAnswer]],
) -> None:
    """Each connection carries one request, so that no client sends one again because its connection was old."""
    if not (first := await channel.read()):
        return
    stream = _Stream(channel, first, tls_context() if first.startswith(_TLS_HANDSHAKE) else None)
    http = h11.Connection(h11.SERVER, max_incomplete_event_size=1024**2)
    try:
        request = await _read_request(stream, http, port)
    except ssl.SSLError:
        raise NotInterceptedError("does not trust the lab's certificate, as with its own roots or a pin") from None
    except (h11.RemoteProtocolError, ValueError):
        raise NotInterceptedError("speaks something other than HTTP/1.1, such as gRPC") from None
    if request is None:
        return
    reply = await answer(request)
    if reply.status:
        await stream.write(_as_bytes(reply, reply.status, http, request.method), is_last=True)
    elif reply.fault == "silence":
        async for _ in channel.chunks():
            pass


async def _read_request(stream: _Stream, http: h11.Connection, port: int) -> WebRequest | None:
    head, body = None, bytearray()
    while not isinstance(event := http.next_event(), h11.EndOfMessage):
        if isinstance(event, h11.Request):
            head = event
        elif isinstance(event, h11.Data):
            body += event.data
            if len(body) > LARGEST_BODY:
                raise NotInterceptedError(f"sent a body of more than {LARGEST_BODY // 1024**2} MiB, the lab's limit")
        elif isinstance(event, h11.ConnectionClosed):
            if stream.tls and not stream.tls.version():
                raise ssl.SSLError
            return None
        else:
            if http.they_are_waiting_for_100_continue:
                await stream.write(http.send(h11.InformationalResponse(status_code=100, headers=[])))
            http.receive_data(await stream.read())
    assert head
    headers = {name.decode(): value.decode("latin-1") for name, value in head.headers}
    if headers.get("upgrade", "").lower() == "websocket":
        raise NotInterceptedError("opens a WebSocket")
    if not head.target.startswith(b"/"):
        raise NotInterceptedError("goes through a proxy")
    host = urlsplit(f"//{headers.get('host', '')}").hostname or "localhost"
    scheme, usual_port = ("https", 443) if stream.tls else ("http", 80)
    origin = f"{scheme}://{f'[{host}]' if ':' in host else host}{'' if port == usual_port else f':{port}'}"
    return WebRequest(head.method.decode(), origin + head.target.decode(), headers, bytes(body))


def _as_bytes(reply: WebAnswer, status: int, http: h11.Connection, method: str) -> bytes:
    body = b"" if status in (204, 304) else reply.body
    headers = [(name, value.strip()) for name, value in reply.headers.items() if name not in _OF_THE_CONNECTION]
    headers += [("content-length", str(len(body))), ("connection", "close")]
    head = http.send(h11.Response(status_code=status, headers=headers, reason=_PHRASES.get(status, "")))
    return head + (b"" if method == "HEAD" else body)

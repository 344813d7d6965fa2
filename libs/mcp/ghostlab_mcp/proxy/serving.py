"""Serves a recording proxy to an agent in a sandbox, over streamable HTTP or stdio."""

import asyncio
import contextlib
import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web

from ghostlab_formats.document import JsonObject
from ghostlab_mcp.inbox import MAX_MESSAGE_BYTES
from ghostlab_mcp.loopback import port_in, serve_on_loopback
from ghostlab_mcp.proxy.link import AgentLink
from ghostlab_mcp.proxy.recorder import RecordingProxy
from ghostlab_mcp.revisions import PARSE_ERROR, reply_to, rpc_error
from ghostlab_sandbox import Sandbox

_NOT_JSON = reply_to({}, rpc_error(PARSE_ERROR, "Parse error"))
_RELAY = """
import os, socket, sys, threading
link = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
link.sendall(sys.argv[2].encode() + b"\\n")
def send():
    for data in iter(lambda: os.read(0, 65536), b""):
        link.sendall(data)
    link.shutdown(socket.SHUT_WR)
threading.Thread(target=send, daemon=True).start()
for data in iter(lambda: link.recv(65536), b""):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
"""


@asynccontextmanager
async def serve_http(proxy: RecordingProxy, sandbox: Sandbox | None = None) -> AsyncIterator[str]:
    """Yields the URL as the sandbox reaches it."""
    link = AgentLink(proxy)

    async def post(request: web.Request) -> web.Response:
        messages = await _respond(link, await request.read())
        if len(messages) > 1:
            events = "".join(f"data: {json.dumps(message)}\n\n" for message in messages)
            return web.Response(text=events, content_type="text/event-stream")
        return web.json_response(messages[0]) if messages else web.Response(status=202)

    async with serve_on_loopback("POST", post, sandbox=sandbox) as url:
        yield url


@asynccontextmanager
async def serve_stdio(proxy: RecordingProxy, sandbox: Sandbox | None = None) -> AsyncIterator[list[str]]:
    """Yields a command that, run in the sandbox, behaves as a stdio server."""
    token = secrets.token_hex(16)
    connections: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connections.add(task := asyncio.create_task(_serve_lines(AgentLink(proxy), token, reader, writer)))
        task.add_done_callback(connections.discard)

    server = await asyncio.start_server(accept, "127.0.0.1", 0, limit=MAX_MESSAGE_BYTES)
    try:
        port = await port_in(sandbox, server.sockets[0].getsockname()[1])
        yield [sandbox.python if sandbox else "python3", "-I", "-c", _RELAY, str(port), token]
    finally:
        server.close()
        for connection in connections:
            connection.cancel()
        await asyncio.gather(*connections, return_exceptions=True)


async def _serve_lines(link: AgentLink, token: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    async def respond(line: bytes) -> None:
        writer.writelines([json.dumps(message).encode() + b"\n" for message in await _respond(link, line)])

    with contextlib.closing(writer):
        async with asyncio.TaskGroup() as calls:
            with contextlib.suppress(OSError, ValueError):  # The agent left, or sent a line past the limit.
                is_admitted = secrets.compare_digest((await reader.readline()).strip(), token.encode())
                while is_admitted and (line := await reader.readline()):
                    calls.create_task(respond(line))


async def _respond(link: AgentLink, frame: bytes) -> list[JsonObject]:
    try:
        parsed: Any = json.loads(frame)
    except (ValueError, RecursionError):
        return [_NOT_JSON]
    answers = [await link.answer(message) for message in (parsed if isinstance(parsed, list) else [parsed])]
    replies = [answer for answer in answers if answer]
    return [*link.take_notifications(), *replies] if replies else []

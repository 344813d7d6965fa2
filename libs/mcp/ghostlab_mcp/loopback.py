"""HTTP on a loopback port that a sandbox can reach."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from ghostlab_mcp.inbox import MAX_MESSAGE_BYTES
from ghostlab_sandbox import Sandbox

if TYPE_CHECKING:
    from aiohttp.typedefs import Handler
    from aiohttp.web import Application


@asynccontextmanager
async def serve_on_loopback(
    method: str, handler: "Handler", scheme: str = "http", sandbox: Sandbox | None = None
) -> AsyncIterator[str]:
    """Yields the URL as the sandbox reaches it. Its random path keeps other users of the machine out."""
    from aiohttp import web

    path = f"/{secrets.token_hex(16)}/mcp"
    application = web.Application(client_max_size=MAX_MESSAGE_BYTES)
    application.router.add_route(method, path, handler)
    async with serve_application(application, sandbox) as port:
        yield f"{scheme}://127.0.0.1:{port}{path}"


@asynccontextmanager
async def serve_application(application: "Application", sandbox: Sandbox | None) -> AsyncIterator[int]:
    """Yields the port as the sandbox reaches it."""
    from aiohttp import web

    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield await port_in(sandbox, runner.addresses[0][1])
    finally:
        await runner.cleanup()


async def port_in(sandbox: Sandbox | None, port: int) -> int:
    return await sandbox.forward(port) if sandbox else port

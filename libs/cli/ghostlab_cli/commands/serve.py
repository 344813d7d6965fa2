"""Run one service, on the NATS that GHOSTLAB_NATS_URL names."""

import asyncio
from contextlib import suppress
from typing import Annotated

import typer

from ghostlab_cli.stack import SERVICES
from ghostlab_formats.errors import UsageError
from ghostlab_runtime.settings import Settings
from ghostlab_runtime.standalone import serve


async def command(service: Annotated[str, typer.Argument(help=f"One of: {', '.join(SERVICES)}.")]) -> None:
    """SIGTERM drains it: it takes no more work, and finishes or hands back what it holds."""
    if service not in SERVICES:
        raise UsageError(f"There is no service {service!r}. The services are: {', '.join(SERVICES)}.")
    with suppress(asyncio.CancelledError):
        await serve(service, Settings.from_environment())

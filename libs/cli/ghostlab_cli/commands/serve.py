"""Run one service, on the NATS that GHOSTLAB_NATS_URL names."""

import asyncio
from contextlib import suppress
from typing import Annotated

import typer

from ghostlab_cli.interrupts import run_until_interrupted
from ghostlab_cli.stack import SERVICES
from ghostlab_formats.errors import UsageError
from ghostlab_runtime.settings import Settings
from ghostlab_runtime.standalone import serve
from ghostlab_runtime.system import new_fast_loop


def command(service: Annotated[str, typer.Argument(help=f"One of: {', '.join(SERVICES)}.")]) -> None:
    """SIGTERM drains it: it takes no more work, and finishes or hands back what it holds."""
    if service not in SERVICES:
        raise UsageError(f"There is no service {service!r}. The services are: {', '.join(SERVICES)}.")
    run_until_interrupted(_serve(service), None if service == "sandbox-broker" else new_fast_loop)


async def _serve(service: str) -> None:
    with suppress(asyncio.CancelledError):
        await serve(service, Settings.from_environment())

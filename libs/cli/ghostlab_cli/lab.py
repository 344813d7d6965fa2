"""The lab that a command talks to: a gateway if one is named, else the services inside this process."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from ghostlab._client import connect
from ghostlab._connection import GatewayConnection
from ghostlab._lab import Lab
from ghostlab_cli.interrupts import on_interrupt
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.errors import UsageError
from ghostlab_formats.request import ReplyT, Request
from ghostlab_formats.security.secrets import Secrets

GatewayOption = Annotated[
    str | None,
    typer.Option(
        "--gateway", metavar="HOST:PORT", envvar="GHOSTLAB_GATEWAY", help="A running lab. Its token: GHOSTLAB_TOKEN."
    ),
]
DetachOption = Annotated[bool, typer.Option("--detach", help="Print the run's id and leave it running on the gateway.")]


class _DetachingLab(Lab):
    async def run(
        self,
        request: Request[ReplyT],
        *,
        folder: Path | None = None,
        secrets: Secrets | None = None,
        label: str = "",
        **_: Any,
    ) -> ReplyT:
        label = label or (folder.name if folder else "")
        say(await self.submit(request, secrets=secrets, label=label, detached=True))
        raise typer.Exit(0)


@asynccontextmanager
async def open_lab(gateway: str | None, detach: bool = False, later: Sequence[str] = ()) -> AsyncIterator[Lab]:
    """`later` names queues that the run will reach, for an embedded lab to prepare while it has nothing to do."""
    if detach and not gateway:
        raise UsageError("--detach needs a lab that outlives this command: give --gateway, or set GHOSTLAB_GATEWAY.")
    async with _remote(gateway) if gateway else _embedded(later) as connection:
        lab = _DetachingLab(connection) if detach else Lab(connection)
        cancellations: list[asyncio.Task[bool]] = []

        def cancel_runs() -> bool:
            if cancellations or not lab.attended:
                return False
            warn("Cancelling; what has finished is kept. Press Ctrl-C again to stop at once.")
            cancellations.extend(asyncio.create_task(lab.cancel(run_id)) for run_id in lab.attended)
            return True

        with on_interrupt(cancel_runs):
            yield lab


@asynccontextmanager
async def _remote(gateway: str) -> AsyncIterator[GatewayConnection]:
    connection = connect(gateway)
    try:
        yield connection
    finally:
        await connection.close()


@asynccontextmanager
async def _embedded(later: Sequence[str]) -> AsyncIterator[GatewayConnection]:
    from ghostlab_cli.embedded import embedded_connection
    from ghostlab_cli.preload import preload
    from ghostlab_runtime import otlp
    from ghostlab_runtime.logs import configure_logs

    configure_logs(os.environ.get("GHOSTLAB_LOG_LEVEL"))
    try:
        async with embedded_connection() as connection, preload(later) if later else nullcontext():
            yield connection
    finally:
        otlp.flush()

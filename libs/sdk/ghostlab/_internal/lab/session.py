"""The lab that an operation talks to: a gateway if one is named, else the services inside this process."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

from ghostlab._internal.inputs.models import budget_of
from ghostlab._internal.inputs.targets import preparing_targets
from ghostlab._internal.inputs.uploads import stage_sandbox
from ghostlab._internal.logins.run_logins import RunLogins
from ghostlab.frontend import frontend, warn
from ghostlab.options import Options
from ghostlab_client.client import connect
from ghostlab_client.connection import GatewayConnection
from ghostlab_client.lab import Actions, Lab, OnEvent, Packed
from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.logins import RENEW_TOKEN
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.security.secrets import Secrets
from ghostlab_wire.messages import Request, ResponseT


class LabSession(Lab):
    """One operation's use of a lab. `perform` is for its own run, and `run` for any chore beside that."""

    def __init__(self, connection: GatewayConnection, options: Options) -> None:
        super().__init__(connection)
        self.options = options
        self.secrets = Secrets()
        self._logins = RunLogins(self.secrets, options)
        self.budget = budget_of(options.get("max_cost"), options.get("max_tokens"))
        self._cancellations: list[asyncio.Task[bool]] = []
        self.is_tearing_down = False
        self.was_interrupted = False

    async def perform(
        self,
        request: Request[ResponseT] | Packed[ResponseT],
        folder: Path | None = None,
        *,
        is_shown: bool = False,
        spans: Path | None = None,
        label: str = "",
        actions: Actions | None = None,
        on_event: OnEvent | None = None,
        superseded: Iterable[str] = (),
    ) -> ResponseT:
        label = label or (folder.name if folder else "")
        await self._logins.prepare()
        if frontend().detaches:
            frontend().detached(await self.submit(request, secrets=self.secrets, label=label, detached=True))
        with self._logins.kept_fresh(), frontend().progress() if is_shown else nullcontext() as show:
            listeners = [each for each in (on_event, show, self.options.get("on_event")) if each]
            return await self.run(
                request,
                folder=folder,
                spans=spans,
                secrets=self.secrets,
                on_event=(lambda event: [listener(event) for listener in listeners]) if listeners else None,
                actions={RENEW_TOKEN: self._logins.renew, **(actions or {})},
                label=label,
                superseded=superseded,
            )

    async def plain_sandbox(self, config: SandboxConfig | None = None) -> SandboxConfig:
        """For a program that no spec describes."""
        config = (config or SandboxConfig()).with_backend(self.options.get("sandbox"))
        return await stage_sandbox(config, Path(), self.upload, self.secrets)

    def cancel_runs(self) -> bool:
        if self.was_interrupted or not (self.watched or self.is_tearing_down):
            return False
        self.was_interrupted = True
        warn("Cancelling; what has finished is kept. Press Ctrl-C again to stop at once.")
        self._cancellations += [asyncio.create_task(self.cancel(run_id)) for run_id in self.watched]
        return True


@asynccontextmanager
async def open_lab(options: Options, later: Sequence[str] = ()) -> AsyncIterator[LabSession]:
    """`later` names queues that the run will reach, for an embedded lab to prepare while it has nothing to do."""
    if (gateway := options.get("gateway")) is None:
        gateway = os.environ.get("GHOSTLAB_GATEWAY")
    if frontend().detaches and not gateway:
        raise UsageError("--detach needs a lab that outlives this command: give --gateway, or set GHOSTLAB_GATEWAY.")
    async with _remote(gateway, options) if gateway else _embedded(later) as connection:
        lab = LabSession(connection, options)
        with frontend().on_interrupt(lab.cancel_runs), preparing_targets(options):
            yield lab


@asynccontextmanager
async def _remote(gateway: str, options: Options) -> AsyncIterator[GatewayConnection]:
    connection = connect(gateway, options.get("token"), options.get("ca_file"))
    try:
        yield connection
    finally:
        await connection.close()


@asynccontextmanager
async def _embedded(later: Sequence[str]) -> AsyncIterator[GatewayConnection]:
    from ghostlab._internal.lab.embedded import embedded_connection
    from ghostlab._internal.lab.preload import preload
    from ghostlab_runtime import otlp
    from ghostlab_runtime.logs import configure_logs

    configure_logs(os.environ.get("GHOSTLAB_LOG_LEVEL"), owns_process=frontend().owns_process)
    try:
        async with embedded_connection() as connection, preload(later) if later else nullcontext():
            yield connection
    finally:
        otlp.flush()

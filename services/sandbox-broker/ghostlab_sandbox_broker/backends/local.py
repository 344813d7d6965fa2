"""No isolation: programs run as the broker's user, and only /sandbox is theirs alone."""

import asyncio
import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ghostlab_formats.security.sandbox import Guarantee, Program
from ghostlab_formats.targets.docker_command import engine_in_script
from ghostlab_sandbox_broker.backends.base import Backend, SandboxRequest, StartedSandbox
from ghostlab_sandbox_broker.backends.bubblewrap.exposure import Exposure
from ghostlab_sandbox_broker.backends.bubblewrap.hiding import secrets_in_reach
from ghostlab_sandbox_broker.backends.child import GUEST, Child, child, supervisor_command, whole_cores
from ghostlab_sandbox_broker.backends.forks import ForkServer
from ghostlab_sandbox_broker.backends.user_machine import UserMachine
from ghostlab_sandbox_broker.settings import BrokerSettings

if TYPE_CHECKING:
    from ghostlab_sandbox_broker.backends.container.typed_commands import TypedCommands

_INHERITED = (
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "TZ",
    "TMPDIR",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
)


class Local(Backend):
    def __init__(self, settings: BrokerSettings, shared: bool) -> None:
        super().__init__(settings, shared)
        self._forks = ForkServer()
        self._last_secrets: tuple[str, list[Program], dict[str, str]] = ("", [], {})

    @asynccontextmanager
    async def open(self, requested: SandboxRequest) -> AsyncIterator[StartedSandbox]:
        async with AsyncExitStack() as stack:
            typed = None
            if command := requested.docker_command:
                typed = await stack.enter_async_context(self._docker_commands.as_typed(command, requested))
            elif len(programs := requested.need.programs) == 1 and engine_in_script(programs[0].argv):
                typed = await stack.enter_async_context(self._docker_commands.in_script(requested))
            opened = await stack.enter_async_context(self._open(requested))
            yield replace(opened, programs=[typed]) if typed else opened

    @cached_property
    def _docker_commands(self) -> "TypedCommands":
        from ghostlab_sandbox_broker.backends.container.typed_commands import TypedCommands

        return TypedCommands(self._settings)

    @asynccontextmanager
    async def _open(self, requested: SandboxRequest) -> AsyncIterator[StartedSandbox]:
        config, machine = requested.config, UserMachine.of(requested.config)
        programs = [machine.placed(program) for program in requested.need.programs]
        secrets = await self._secrets_for(requested, programs)
        root = Path(tempfile.mkdtemp(prefix=f"ghostlab-{requested.name}-")).resolve().as_posix()
        cores = whole_cores(config)
        held: dict[Guarantee, object] = {
            "no_process_left": sys.platform == "linux",
            "cpu_limit": cores,
            "memory_limit_per_process": config.memory and sys.platform == "linux",
        }
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        settings = {
            "env": env | {"HOME": str(machine.home), "PATH": machine.path},
            "root": root,
            "tools": str(Path(root, ".ghostlab")),
            "watched": [root],
            "limits": {"memory": config.memory_bytes, "cores": cores},
            "scratch": None if config.keep else root,
        }
        try:
            async with self._supervisor(requested) as streams:
                yield StartedSandbox(
                    streams=streams,
                    settings=settings,
                    guarantees=[name for name, holds in held.items() if holds],
                    programs=programs,
                    secrets=secrets,
                    root=root,
                    kept_at=root if config.keep else None,
                )
        finally:
            if not config.keep:
                shutil.rmtree(root, ignore_errors=True)

    async def close(self) -> None:
        await self._forks.close()

    async def _secrets_for(self, requested: SandboxRequest, programs: list[Program]) -> dict[str, str]:
        """A run mostly starts the same programs again and again."""
        if not requested.run_id or self._last_secrets[:2] != (requested.run_id, programs):
            secrets = await asyncio.to_thread(_secrets_near, requested, programs)
            self._last_secrets = requested.run_id, programs, secrets
        return self._last_secrets[2]

    def _supervisor(self, requested: SandboxRequest) -> AbstractAsyncContextManager[Child]:
        if sys.platform == "linux":
            return self._forks.child(requested)
        return child(requested, supervisor_command(str(GUEST.parent)))


def _secrets_near(requested: SandboxRequest, programs: list[Program]) -> dict[str, str]:
    exposure = Exposure(UserMachine.of(requested.config))
    for program in programs:
        exposure.add_program(program)
    return secrets_in_reach(exposure, requested.run_id)

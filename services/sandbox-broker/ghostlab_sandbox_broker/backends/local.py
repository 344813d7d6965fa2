"""No isolation: programs run as the broker's user, and only /sandbox is theirs alone."""

import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

from ghostlab_formats.sandbox import Guarantee
from ghostlab_sandbox_broker.backends.base import Backend, Box, Order
from ghostlab_sandbox_broker.backends.child import GUEST, Child, child, supervisor_command, whole_cores
from ghostlab_sandbox_broker.backends.forks import ForkServer
from ghostlab_sandbox_broker.backends.user_machine import UserMachine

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
    def __init__(self) -> None:
        self._forks = ForkServer()

    @asynccontextmanager
    async def open(self, order: Order) -> AsyncIterator[Box]:
        config, machine = order.config, UserMachine.of(order.config)
        root = os.path.realpath(tempfile.mkdtemp(prefix=f"ghostlab-{order.name}-"))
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
            async with self._supervisor(order) as streams:
                yield Box(
                    streams=streams,
                    settings=settings,
                    guarantees=[name for name, holds in held.items() if holds],
                    programs=[machine.placed(program) for program in order.need.programs],
                    root=root,
                    kept_at=root if config.keep else None,
                )
        finally:
            if not config.keep:
                shutil.rmtree(root, ignore_errors=True)

    async def close(self) -> None:
        await self._forks.close()

    def _supervisor(self, order: Order) -> AbstractAsyncContextManager[Child]:
        if sys.platform == "linux":
            return self._forks.child(order)
        return child(order, supervisor_command(str(GUEST.parent)))

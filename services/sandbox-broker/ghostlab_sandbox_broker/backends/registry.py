"""Makes each backend when it is first used: the clients of Kubernetes and OpenShell are slow to import."""

import asyncio
import contextlib
import logging

from ghostlab_formats.errors import GhostlabError, HarnessError
from ghostlab_sandbox_broker.backends.base import Backend
from ghostlab_sandbox_broker.backends.bubblewrap.backend import Bubblewrap
from ghostlab_sandbox_broker.backends.local import Local
from ghostlab_sandbox_broker.settings import BrokerSettings

log = logging.getLogger("ghostlab")


class Backends:
    def __init__(self, settings: BrokerSettings, shared: bool) -> None:
        self._settings = settings
        self._made: dict[str, Backend] = {"local": Local(), "bubblewrap": Bubblewrap(settings, shared)}
        self._making = asyncio.Lock()
        self._one_was_made = asyncio.Event()

    async def get(self, name: str) -> Backend:
        if name not in self._made:
            async with self._making:
                self._made[name] = self._made.get(name) or await asyncio.to_thread(self._make, name)
                self._one_was_made.set()
        return self._made[name]

    async def sweep_forever(self) -> None:
        while True:
            self._one_was_made.clear()
            for name in {*self._made, self._settings.backend or "bubblewrap"}:
                try:
                    for sandbox in await (await self.get(name)).sweep():
                        log.info("swept a sandbox", extra={"backend": name, "sandbox": sandbox})
                except GhostlabError as error:
                    log.warning("cannot sweep", extra={"backend": name, "reason": str(error)})
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._settings.sweep_seconds):
                    await self._one_was_made.wait()

    async def close(self) -> None:
        for backend in self._made.values():
            await backend.close()

    def _make(self, name: str) -> Backend:
        if name == "kubernetes":
            from ghostlab_sandbox_broker.backends.kubernetes.backend import Kubernetes

            return Kubernetes(self._settings)
        try:
            from ghostlab_sandbox_broker.backends.openshell.backend import OpenShell
        except ModuleNotFoundError:
            raise HarnessError(
                "This sandbox needs OpenShell, whose package is not installed: pip install openshell. "
                "Or use --sandbox bubblewrap with no image, providers or policy."
            ) from None
        return OpenShell(self._settings)

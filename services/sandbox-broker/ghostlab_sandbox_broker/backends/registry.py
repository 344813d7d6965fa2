"""The broker's backends. One that runs images is made when it is first used, since those are slow to import."""

import asyncio
import contextlib
import importlib.util
import logging
import pkgutil

from ghostlab_formats.errors import GhostlabError, HarnessError
from ghostlab_formats.security.sandbox_backends import SANDBOX_BACKENDS
from ghostlab_sandbox_broker.backends.base import Backend
from ghostlab_sandbox_broker.settings import BrokerSettings

log = logging.getLogger("ghostlab")


class Backends:
    def __init__(self, settings: BrokerSettings, shared: bool) -> None:
        self._settings = settings
        self._shared = shared
        self._made = {name: self._make(name) for name, backend in SANDBOX_BACKENDS.items() if not backend.runs_images}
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
        registered = SANDBOX_BACKENDS[name]
        if (extra := registered.extra) and not importlib.util.find_spec(extra):
            raise HarnessError(
                f"The {name} sandbox needs the `{extra}` extra. Install it where the lab runs: pip install {extra}. "
                "Or use --sandbox bubblewrap with no image, providers or policy."
            )
        backend: type[Backend] = pkgutil.resolve_name(f"{__package__}.{registered.implementation}")
        return backend(self._settings, self._shared)

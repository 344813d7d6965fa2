"""What a broker has learned of its container engines, so that each sandbox need not ask again."""

import asyncio
import shutil
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import HarnessError
from ghostlab_formats.security.sandbox import Program
from ghostlab_formats.targets.docker_command import DockerCommand, engine_name
from ghostlab_sandbox_broker.backends.base import SandboxRequest
from ghostlab_sandbox_broker.backends.choice import engine_names, no_sandbox_here
from ghostlab_sandbox_broker.backends.container.engine import Engine
from ghostlab_sandbox_broker.backends.container.runtime import packed_runtime
from ghostlab_sandbox_broker.backends.user_machine import UserMachine
from ghostlab_sandbox_broker.settings import BrokerSettings

T = TypeVar("T")

_MOST_REMEMBERED = 256


class Once:
    """Callers with the same key share one result. A failure is not kept."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[asyncio.Lock, list[Any]]] = OrderedDict()

    async def __call__(self, key: Hashable, find: Callable[[], Awaitable[T]]) -> T:
        lock, found = self._entries.setdefault(key, (asyncio.Lock(), []))
        self._entries.move_to_end(key)
        if len(self._entries) > _MOST_REMEMBERED:
            self._entries.popitem(last=False)
        async with lock:
            found += [] if found else [await find()]
        result: T = found[0]
        return result


class Engines:
    def __init__(self, settings: BrokerSettings) -> None:
        self.used: set[Engine] = set()
        self._settings = settings
        self._once = Once()

    async def usual(self, requested: SandboxRequest) -> Engine:
        """The first that answers. Docker's program is often installed with no daemon running."""
        failures = []
        for name in filter(shutil.which, engine_names(self._settings)):
            try:
                await self._architecture(engine := Engine.named([name], {}), requested)
            except HarnessError as error:
                failures.append(str(error))
            else:
                return engine
        raise HarnessError("\n".join([*failures, no_sandbox_here()]))

    async def named_by(self, command: DockerCommand, program: Program, requested: SandboxRequest) -> Engine:
        """A caller that may not run programs on this machine chooses neither the engine's program nor its settings."""
        if not requested.may_run_unconfined:
            name = engine_name(command.engine[0])
            if self._settings.engine or not shutil.which(name):
                return await self.usual(requested)
            engine = Engine.named([name], {})
        else:
            engine = Engine.named(command.engine, {"PATH": UserMachine.of(requested.config).path, **program.env})
        await self._architecture(engine, requested)
        return engine

    async def image(
        self, engine: Engine, requested: SandboxRequest, name: str, platform: str | None = None, pull: str | None = None
    ) -> JsonObject:
        """All the sandboxes of a run have the same image, even if its tag moves."""
        requested.waiting_for = f"{engine.name} was still getting the image {name}."
        key = ("image", engine, name, platform, requested.run_id or requested.name)
        image = await self._once(key, lambda: engine.image(name, platform=platform, pull=pull))
        requested.waiting_for = ""
        return image

    async def runtime(self, engine: Engine, requested: SandboxRequest) -> bytes:
        architecture = await self._architecture(engine, requested)
        image = self._settings.image
        return await self._once(
            ("runtime", architecture), lambda: packed_runtime(engine, architecture, image, requested)
        )

    async def _architecture(self, engine: Engine, requested: SandboxRequest) -> str:
        requested.waiting_for = f"{engine.name} did not answer."
        architecture = await self._once(("answers", engine, requested.run_id), engine.architecture)
        requested.waiting_for = ""
        self.used.add(engine)
        return architecture

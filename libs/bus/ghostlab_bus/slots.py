"""The loop that takes an item from a queue only when it has a free slot."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Generic, TypeVar

from ghostlab_bus.base import Subscription

ItemT = TypeVar("ItemT")


class SlottedSubscription(Subscription, Generic[ItemT]):
    def __init__(
        self, slots: int, take: Callable[[], Awaitable[ItemT]], process: Callable[[ItemT], Coroutine[Any, Any, None]]
    ) -> None:
        self._free = asyncio.Semaphore(slots)
        self._busy: set[asyncio.Task[None]] = set()
        self._taking = asyncio.create_task(self._take_forever(take, process))

    async def stop(self, grace_seconds: float) -> None:
        self._taking.cancel()
        await asyncio.wait([self._taking])
        if self._busy and grace_seconds:
            await asyncio.wait(self._busy, timeout=grace_seconds)
        for task in self._busy:
            task.cancel()
        await asyncio.gather(*self._busy, return_exceptions=True)

    async def _take_forever(
        self, take: Callable[[], Awaitable[ItemT]], process: Callable[[ItemT], Coroutine[Any, Any, None]]
    ) -> None:
        while True:
            await self._free.acquire()
            task = asyncio.create_task(process(await take()))
            self._busy.add(task)
            task.add_done_callback(self._release)

    def _release(self, task: asyncio.Task[None]) -> None:
        self._busy.discard(task)
        self._free.release()

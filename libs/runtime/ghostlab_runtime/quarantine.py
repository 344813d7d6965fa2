"""Tells an item that kills its worker from the items that merely shared that worker."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from ghostlab_bus.base import KeyValue
from ghostlab_formats.errors import HarnessError

_SUSPECT_FROM_DELIVERY = 3
_MOST_CRASHES = 3


class Quarantine:
    """Items that keep coming back run one at a time, and only those runs count against them."""

    def __init__(self, state: KeyValue) -> None:
        self._state = state
        self._cell = asyncio.Lock()

    @asynccontextmanager
    async def admit(self, identity: str, delivery: int) -> AsyncIterator[Callable[[], None]]:
        """Yields a function that clears the item, for long work that has shown progress."""
        if delivery < _SUSPECT_FROM_DELIVERY:
            yield lambda: None
            return
        survived = asyncio.Event()
        admitted = asyncio.get_running_loop().create_future()
        guard = asyncio.create_task(self._guard(f"strikes/{identity}", admitted, survived))
        try:
            await asyncio.wait([admitted, guard], return_when=asyncio.FIRST_COMPLETED)
            if guard.done():
                guard.result()
            yield survived.set
        finally:
            # The process is still alive, so this run of the item was no crash.
            survived.set()
            if not admitted.done():
                guard.cancel()
            await asyncio.gather(guard, return_exceptions=True)

    async def _guard(self, key: str, admitted: asyncio.Future[None], survived: asyncio.Event) -> None:
        async with self._cell:
            entry = await self._state.get(key)
            crashes = int(entry.value) if entry else 0
            if crashes >= _MOST_CRASHES:
                raise HarnessError(f"This work crashed its worker {crashes} times in a row, and was given up.")
            await self._state.put(key, str(crashes + 1).encode())
            admitted.set_result(None)
            await survived.wait()
            await self._state.put(key, b"0")

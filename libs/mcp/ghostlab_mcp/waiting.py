import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager


async def ends_within(seconds: float, awaited: Awaitable[object]) -> bool:
    try:
        async with asyncio.timeout(seconds):
            await awaited
    except TimeoutError:
        return False
    return True


class LabTime:
    """The time for which the lab itself holds requests up, as when it renews a token. It is not the server's."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def taken(self) -> AsyncIterator[None]:
        """One at a time."""
        async with self._lock:
            began = time.monotonic()
            try:
                yield
            finally:
                self._seconds += time.monotonic() - began

    def server_clock(self) -> float:
        return time.monotonic() - self._seconds

    async def ends_within(self, seconds: float, wait: Callable[[], Awaitable[object]]) -> bool:
        left = seconds
        while left > 0:
            before = self._seconds
            if await ends_within(left, wait()):
                return True
            async with self._lock:
                left = min(seconds, self._seconds - before)
        return False

"""Notices when the broker itself stood still, which to a caller looks just like a program that does not answer."""

import asyncio
import time
from collections import deque

_TICK_SECONDS = 0.5
_SHORTEST_STALL_SECONDS = 2


class Stalls:
    def __init__(self) -> None:
        self._last_tick = time.monotonic()
        self._stalls: deque[tuple[float, float]] = deque(maxlen=1000)

    async def watch(self) -> None:
        while True:
            self._tick()
            await asyncio.sleep(_TICK_SECONDS)

    def longest_within(self, seconds: float) -> float:
        """The length of the longest stall that ended in the last `seconds`."""
        self._tick()
        return max((length for end, length in self._stalls if end > self._last_tick - seconds), default=0)

    def _tick(self) -> None:
        now = time.monotonic()
        if (length := now - self._last_tick - _TICK_SECONDS) >= _SHORTEST_STALL_SECONDS:
            self._stalls.append((now, length))
        self._last_tick = now

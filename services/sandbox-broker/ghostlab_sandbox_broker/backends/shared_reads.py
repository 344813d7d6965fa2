"""Lets sandboxes that start together share one look at the disk."""

import asyncio
import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

Found = TypeVar("Found")


class SharedReads(Generic[Found]):
    """A caller only gets a result whose reading began after it asked, so none is staler than its own would be."""

    def __init__(self) -> None:
        self._wanted: WeakValueDictionary[Hashable, _Read[Found]] = WeakValueDictionary()

    async def read(self, key: Hashable, function: Callable[[], Found]) -> Found:
        """Runs the function in a thread. Those with the same key must do the same."""
        asked, latest = time.perf_counter_ns(), self._wanted.setdefault(key, _Read())
        async with latest.turn:
            if latest.began <= asked:
                latest.began, latest.found = time.perf_counter_ns(), await asyncio.to_thread(function)
            return latest.found


class _Read(Generic[Found]):
    found: Found

    def __init__(self) -> None:
        self.turn = asyncio.Lock()
        self.began = 0

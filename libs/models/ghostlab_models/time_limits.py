"""Time limits that do not count what the lab itself keeps a request waiting."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from contextvars import ContextVar

_enclosing: ContextVar[asyncio.Timeout | None] = ContextVar("time_limit", default=None)


class _Request:
    """Its time is put off by each earlier request, so the timer only looks whether it is up, and is seldom moved."""

    def __init__(self, limit: asyncio.Timeout, seconds: float) -> None:
        self._loop = asyncio.get_running_loop()
        self._limit = limit
        self._seconds = seconds
        self.served_from = self._loop.time()
        self.timer = self._loop.call_later(seconds, self._end_if_due)

    def _end_if_due(self) -> None:
        if (due := self.served_from + self._seconds) > self._loop.time():
            self.timer = self._loop.call_at(due, self._end_if_due)
        else:
            self._limit.reschedule(due)


_in_flight: defaultdict[tuple[asyncio.AbstractEventLoop, str], list[_Request]] = defaultdict(list)


@asynccontextmanager
async def time_limit(seconds: float) -> AsyncIterator[None]:
    """For work that makes one model request after another. Raises TimeoutError."""
    async with asyncio.timeout(seconds) as limit:
        token = _enclosing.set(limit)
        try:
            yield
        finally:
            _enclosing.reset(token)


@contextmanager
def clock_stopped(until: Callable[[], float] | None = None) -> Iterator[None]:
    """The enclosing `time_limit` does not count the block, or its part before the time that `until` gives."""
    limit, now = _enclosing.get(), asyncio.get_running_loop().time
    if limit is None or limit.expired() or (deadline := limit.when()) is None:
        yield
        return
    left = deadline - now()
    limit.reschedule(None)
    try:
        yield
    finally:
        limit.reschedule((until or now)() + left)


@asynccontextmanager
async def request_limit(server: str, seconds: float) -> AsyncIterator[None]:
    """A server may serve one request at a time, so the time starts anew whenever it answers an earlier one of ours."""
    loop = asyncio.get_running_loop()
    queue = _in_flight[loop, server]
    async with asyncio.timeout(None) as limit:
        queue.append(request := _Request(limit, seconds))
        try:
            with clock_stopped(lambda: request.served_from) if len(queue) > 1 else nullcontext():
                yield
            now = loop.time()
            for later in queue[queue.index(request) + 1 :]:
                later.served_from = now
        finally:
            request.timer.cancel()
            queue.remove(request)
            if not queue:
                del _in_flight[loop, server]

"""Sandboxes that start together share a look at the disk, but never one from before they were asked for."""

import asyncio
import itertools
import threading

import pytest

from ghostlab_sandbox_broker.backends.shared_reads import SharedReads


async def test_callers_share_only_a_read_that_began_after_they_asked():
    reads, numbers, may_end = SharedReads(), itertools.count(), threading.Event()

    def read():
        assert may_end.wait(60)
        return next(numbers)

    callers = asyncio.gather(*(reads.read("same", read) for _ in range(5)))
    assert await reads.read("other", lambda: "not held up") == "not held up"
    may_end.set()
    assert await callers == [0, 1, 1, 1, 1]
    assert await reads.read("same", read) == 2


async def test_a_read_that_fails_or_is_cancelled_is_not_shared():
    reads = SharedReads()
    functions = [lambda: "first", lambda: "cancelled", lambda: 1 / 0, lambda: "own"]
    first, cancelled, failing, last = (asyncio.create_task(reads.read("same", each)) for each in functions)
    await first
    cancelled.cancel()
    with pytest.raises(ZeroDivisionError):
        await failing
    assert await last == "own"

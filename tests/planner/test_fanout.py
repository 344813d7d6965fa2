import asyncio
from functools import partial

import pytest

from ghostlab_planner.fanout import run_all


async def test_results_keep_their_order_and_no_more_than_the_limit_are_in_flight():
    in_flight, peaks = set(), []

    async def job(number):
        in_flight.add(number)
        peaks.append(len(in_flight))
        for _ in range(number % 5 + 1):
            await asyncio.sleep(0)
        in_flight.remove(number)
        return number

    assert await run_all((partial(job, number) for number in range(50)), 3) == list(range(50))
    assert max(peaks) == 3


async def test_an_exception_cancels_what_runs_and_starts_nothing_more():
    ended = []

    async def wait_forever(name):
        try:
            await asyncio.Future()
        finally:
            ended.append(name)

    async def fail():
        raise LookupError

    with pytest.raises(LookupError):
        await run_all([partial(wait_forever, "first"), fail, partial(wait_forever, "never")], 2)

    assert ended == ["first"]

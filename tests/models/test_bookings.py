import asyncio

from ghostlab_formats.agents.models import Usage
from ghostlab_models.spending import book, run_usage


async def test_bookings_that_overlap_each_count_once_even_if_their_callers_are_cancelled(work, monkeypatch):
    update = work.bus.state.update

    async def slow_update(*arguments):
        stored = await update(*arguments)
        await asyncio.sleep(0)
        return stored

    monkeypatch.setattr(work.bus.state, "update", slow_update)
    bookings = []
    for _ in range(30):
        bookings.append(asyncio.create_task(book(work, "agent", Usage(requests=1))))
        await asyncio.sleep(0)
        if len(bookings) % 2:
            bookings[-1].cancel()
    await asyncio.wait(bookings)
    assert (await run_usage(work))["agent"].requests == 30

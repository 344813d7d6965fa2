"""Waiting for a value that the waiter itself has to ask for."""

import asyncio
from functools import partial


async def test_a_value_is_ordered_only_if_it_is_absent(bus):
    orders = []

    async def order(value):
        orders.append(value)
        await bus.results.create("key", value)

    assert await bus.results.wait("key", partial(order, b"first")) == b"first"
    assert await bus.results.wait("key", partial(order, b"second")) == b"first"
    assert orders == [b"first"]


async def test_a_waiter_gets_the_value_that_won(bus):
    async def race():
        for value in (b"winner", b"loser"):
            await bus.results.create("key", value)

    assert await bus.results.wait("key", race) == b"winner"


async def test_a_value_that_was_wrongly_called_new_still_comes(bus):
    await bus.results.create("key", b"old")
    async with asyncio.timeout(60):
        assert await bus.results.wait("key", is_new=True) == b"old"

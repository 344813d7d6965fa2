import asyncio

import pytest

from ghostlab_formats.errors import InterruptedWorkError
from ghostlab_gateway.delivery import in_batches
from ghostlab_wire.v1.events_pb2 import Event


async def numbered(count, size=0):
    for number in range(1, count + 1):
        yield Event(sequence=number, document=b"x" * size)


@pytest.mark.parametrize(("count", "size", "lengths"), [(0, 0, []), (500, 0, [500]), (7, 100_000, [3, 3, 1])])
async def test_batches_keep_the_order_and_have_a_bounded_size(count, size, lengths):
    batches = [batch async for batch in in_batches(numbered(count, size))]
    assert list(map(len, batches)) == lengths
    assert [event.sequence for batch in batches for event in batch] == list(range(1, count + 1))


async def test_an_event_does_not_wait_for_the_next_and_is_delivered_before_a_failure():
    received = asyncio.Event()

    async def events():
        yield Event(sequence=1)
        await received.wait()
        yield Event(sequence=2)
        raise InterruptedWorkError("NATS is away.")

    batches = in_batches(events())
    assert await anext(batches) == [Event(sequence=1)]
    received.set()
    assert await anext(batches) == [Event(sequence=2)]
    with pytest.raises(InterruptedWorkError):
        await anext(batches)

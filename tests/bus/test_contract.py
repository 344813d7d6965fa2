"""What services may rely on, whichever bus they are given."""

import asyncio
import random

import pytest

from ghostlab_bus.blobs import CHUNK_BYTES, INLINE_BYTES, Blobs
from ghostlab_formats.blob import Blob
from ghostlab_formats.errors import HarnessError, InterruptedWorkError

AWKWARD_KEYS = ["a b.c", "*", ">", "", "ключ/🔑", "x" * 5000, "\ud800"]


async def test_any_text_is_a_key(bus):
    for index, key in enumerate(AWKWARD_KEYS):
        assert await bus.state.create(key, bytes([index]))
    assert [(await bus.state.get(key)).value[0] for key in AWKWARD_KEYS] == list(range(len(AWKWARD_KEYS)))


async def test_one_of_many_creators_wins(bus):
    won = await asyncio.gather(*(bus.results.create("key", bytes([index])) for index in range(20)))
    assert sum(won) == 1
    assert (await bus.results.get("key")).value == bytes([won.index(True)])


async def test_update_needs_the_current_revision(bus):
    await bus.state.put("key", b"one")
    revision = (await bus.state.get("key")).revision
    assert await bus.state.update("key", b"two", revision)
    assert not await bus.state.update("key", b"three", revision)
    assert (await bus.state.get("key")).value == b"two"
    await bus.state.delete("key")
    assert await bus.state.get("key") is None


async def test_a_waiter_gets_a_value_written_later(bus):
    waiter = asyncio.create_task(bus.results.wait("key"))
    assert await bus.results.get("key") is None
    await bus.results.create("key", b"value")
    assert await waiter == b"value"


async def test_an_event_is_stored_once_and_read_by_run_kind_and_sequence(bus):
    assert await bus.events.append("run a", "started", "", b"1")
    assert await bus.events.append("run b", "started", "", b"2")
    assert await bus.events.append("run a", "finished", "case", b"3")
    assert not await bus.events.append("run a", "finished", "case", b"4")

    async def read(*where, **options):
        return [record.payload async for record in bus.events.read(*where, **options)]

    first = await bus.events.find("run a", "started", "")
    assert await read() == [b"1", b"2", b"3"]
    assert await read("run a") == [b"1", b"3"]
    assert await read(None, "started") == [b"1", b"2"]
    assert await read("run a", after=first.sequence) == [b"3"]
    assert await bus.events.find("run b", "finished", "case") is None


async def test_a_follower_sees_later_events_in_order(bus):
    follower = bus.events.read("run", follow=True)
    first = asyncio.ensure_future(anext(follower))
    for number in range(30):
        await bus.events.append("run", "progress", str(number), bytes([number]))
    records = [await first] + [await anext(follower) for _ in range(29)]
    await follower.aclose()
    assert [record.payload[0] for record in records] == list(range(30))


async def test_items_wait_for_a_free_slot_and_are_not_doubled(bus):
    taken, release = asyncio.Queue(), asyncio.Event()

    async def consumer(delivery):
        taken.put_nowait(delivery)
        await release.wait()

    for key in "abcdea":
        await bus.enqueue("judge.work", key, key.encode(), {"trace": key})
    subscription = await bus.consume("judge.work", 2, consumer)
    deliveries = [await taken.get(), await taken.get()]
    assert await bus.waiting("judge.work") == 3
    release.set()
    deliveries += [await taken.get() for _ in range(3)]
    await subscription.stop(10)
    assert [(each.payload.decode(), each.headers["trace"], each.number) for each in deliveries] == [
        (key, key, 1) for key in "abcde"
    ]
    assert await bus.waiting("judge.work") == 0


async def test_an_item_comes_back_after_a_failure_or_a_stop(bus):
    numbers = asyncio.Queue()

    async def consumer(delivery):
        numbers.put_nowait(delivery.number)
        if delivery.number == 1:
            raise RuntimeError("planted")
        if delivery.number == 2:
            await asyncio.Event().wait()

    await bus.enqueue("judge.work", "key", b"", {})
    first = await bus.consume("judge.work", 1, consumer)
    assert [await numbers.get(), await numbers.get()] == [1, 2]
    await first.stop(0)
    second = await bus.consume("judge.work", 1, consumer)
    assert await numbers.get() == 3
    await second.stop(10)


async def test_request_and_reply(bus):
    async def shout(payload, headers):
        return payload.upper() + headers["mark"].encode()

    async def never(payload, headers):
        await asyncio.Event().wait()

    async with bus.answering("broker.shout", shout), bus.answering("broker.never", never):
        assert await bus.request("broker.shout", b"hi", 30, {"mark": "!"}) == b"HI!"
        with pytest.raises(TimeoutError):
            await bus.request("broker.never", b"", 0.05)
    with pytest.raises(InterruptedWorkError):
        await bus.request("broker.shout", b"", 30)


@pytest.mark.parametrize("size", [0, INLINE_BYTES, INLINE_BYTES + 1, 2 * CHUNK_BYTES, 3 * CHUNK_BYTES + 7])
async def test_artifacts_of_any_size_come_back_whole(bus, size):
    blobs, content = Blobs(bus.chunks), random.Random(size).randbytes(size)
    message = await blobs.pack(content)
    assert len(message) < INLINE_BYTES + 100
    assert await blobs.unpack(message) == content
    assert await blobs.put(content) == await blobs.put(content)


async def test_a_missing_artifact_is_an_error(bus):
    with pytest.raises(HarnessError, match="expired"):
        await Blobs(bus.chunks).read(Blob(digest="0" * 64, size=1))


async def test_a_cancellation_is_never_lost(bus):
    async def read_forever():
        while True:
            await bus.state.get("key")
            await asyncio.sleep(0)

    for turns in range(200):
        reader = asyncio.create_task(read_forever())
        for _ in range(turns):
            await asyncio.sleep(0)
        reader.cancel()
        await asyncio.wait([reader], timeout=30)
        assert reader.cancelled()

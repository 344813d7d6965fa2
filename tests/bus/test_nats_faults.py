import asyncio

import nats
import pytest

from ghostlab_formats.errors import InterruptedWorkError
from support.nats import NatsServer


@pytest.fixture
def server(tmp_path):
    running = NatsServer(tmp_path)
    yield running
    running.kill()


async def test_a_write_waits_out_a_restart_and_only_secrets_are_lost(server):
    bus = await server.connect()
    await bus.results.create("result", b"kept")
    await bus.secrets.put("run", b"a-secret-value")
    server.kill()
    writing = asyncio.create_task(bus.results.create("later", b"also kept"))
    await asyncio.to_thread(server.start)
    await writing
    assert [await bus.results.wait(key) for key in ("result", "later")] == [b"kept", b"also kept"]
    assert await bus.secrets.get("run") is None
    assert not any(b"a-secret-value" in path.read_bytes() for path in server.store.rglob("*") if path.is_file())
    await bus.close()


async def test_streams_that_exist_are_updated_and_never_added_again(server):
    await (await server.connect()).close()
    async with await nats.connect(f"nats://127.0.0.1:{server.port}") as onlooker:
        additions = await onlooker.subscribe("$JS.API.STREAM.CREATE.*")
        await onlooker.flush()
        await (await server.connect(retention_seconds=3600)).close()
        stream = await onlooker.jetstream().stream_info("ghostlab-events")
        assert (stream.config.max_age, additions.pending_msgs) == (3600, 0)


async def test_a_long_outage_is_a_clear_error(server):
    bus = await server.connect(patience_seconds=0.5)
    server.kill()
    with pytest.raises(InterruptedWorkError, match="NATS is not reachable"):
        await bus.state.put("key", b"")
    await bus.close()


async def test_a_worker_that_was_replaced_stops(server):
    """The first worker's heartbeats are too rare for the queue, as those of a paused process are."""
    slow, quick = await server.connect(heartbeat_seconds=3), await server.connect()
    taken, stopped, finished = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def hold(delivery):
        taken.set()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    async def finish(delivery):
        finished.set()

    first = await slow.consume("judge.work", 1, hold)
    await slow.enqueue("judge.work", "key", b"", {})
    await taken.wait()
    second = await quick.consume("judge.work", 1, finish)
    await asyncio.wait_for(asyncio.gather(finished.wait(), stopped.wait()), 60)
    await first.stop(0)
    await second.stop(10)
    assert await quick.waiting("judge.work") == 0
    await slow.close()
    await quick.close()

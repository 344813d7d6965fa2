import asyncio
import json
import signal

import nats
import pytest

from ghostlab_bus.jetstream.connection import NatsConnection, NatsOptions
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


async def test_a_follower_misses_no_event_whatever_becomes_of_its_signal(server, monkeypatch):
    bus = await server.connect(heartbeat_seconds=0.2)
    await bus.events.append("run", "progress", "first", b"first")
    follower = bus.events.read("run", follow=True)
    assert (await anext(follower)).payload == b"first"

    async def follow():
        return [(await anext(follower)).payload for _ in payloads]

    async def lose(*_):
        pass

    payloads = [b"heard", b"lost", b"after a gap", b"large" * 10_000, b"after another run's", b"last and lost"]
    following = asyncio.create_task(follow())
    for number, payload in enumerate(payloads):
        with monkeypatch.context() as patch:
            if b"lost" in payload:
                patch.setattr(NatsConnection, "signal", lose)
            elif b"another" in payload:
                await bus.events.append("other run", "progress", "", b"not this run's")
            await bus.events.append("run", "progress", str(number), payload)
    assert await following == payloads
    await follower.aclose()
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


async def test_a_silent_node_is_left_even_with_much_unsent(server, tmp_path):
    """The two are no cluster, so the write can only be on the one that took it."""
    servers = {each.port: each for each in (server, NatsServer(tmp_path / "other"))}
    try:
        connection = NatsConnection(NatsOptions(servers=[f"nats://127.0.0.1:{port}" for port in servers]))
        await connection.open()
        silent = servers[connection.client.connected_url.port]
        silent.process.send_signal(signal.SIGSTOP)
        writes = (connection.publish_once(f"ghostlab.chunks.{n}", bytes(500_000), {}) for n in range(16))
        await asyncio.gather(*writes)
        assert connection.client.connected_url.port != silent.port
        assert (await connection.jetstream.stream_info("ghostlab-chunks")).state.messages == 16
        await connection.close()
    finally:
        for each in servers.values():
            each.kill()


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


async def test_a_queue_whose_consumer_is_lost_delivers_its_items_again(server):
    bus, received = await server.connect(patience_seconds=1), asyncio.Queue()
    subscription = await bus.consume("judge.work", 1, received.put)
    async with await nats.connect(f"nats://127.0.0.1:{server.port}") as onlooker:
        await onlooker.jetstream().delete_consumer("ghostlab-work", "judge-work")
    await bus.enqueue("judge.work", "key", b"waited", {})
    assert (await asyncio.wait_for(received.get(), 60)).payload == b"waited"
    await subscription.stop(10)
    await bus.close()


async def test_an_idle_queue_keeps_its_consumer_through_checks_and_an_outage(server):
    bus, received = await server.connect(patience_seconds=0), asyncio.Queue()
    subscription = await bus.consume("judge.work", 1, received.put)

    async def creation_time_after_two_checks():
        async with await nats.connect(f"nats://127.0.0.1:{server.port}") as onlooker:
            checks = await onlooker.subscribe("$JS.API.CONSUMER.INFO.>")
            for _ in range(2):
                await checks.next_msg(60)
        return json.loads(next(server.store.rglob("judge-work/meta.inf")).read_text())["Created"]

    before = await creation_time_after_two_checks()
    server.kill()
    await asyncio.to_thread(server.start)
    assert await creation_time_after_two_checks() == before
    await subscription.stop(0)
    await bus.close()

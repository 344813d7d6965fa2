"""Subscriptions and webhooks, over events that the test puts in the log."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from standardwebhooks import Webhook

from ghostlab_formats.errors import HarnessError, InterruptedWorkError, RunCancelledError, UsageError
from ghostlab_gateway.settings import GatewaySettings
from ghostlab_gateway.webhooks import sending_webhooks
from ghostlab_runtime.run_store import RunStore
from ghostlab_wire.v1.events_pb2 import Event
from ghostlab_wire.v1.gateway_pb2 import WatchRunRequest
from support.gateway import check_request, gateway

SECRET = "whsec_c2VjcmV0IG9mIHRoZSB0ZXN0"


async def record_run(bus, run_id, *, finish=True, files=()):
    run_store = RunStore(bus, run_id)
    await run_store.emit(Event(run_started={"operation": "planner.check", "label": run_id}), "")
    await run_store.emit(Event(case={"id": "one", "attempt": 1}, case_finished={"status": "fail", "owner": "target"}))
    if finish:
        await run_store.emit(Event(run_finished={"verdict": "not-ready"}, document=b"{}", files=files), "")
    return run_store


async def read(client, *args, **options):
    return [(event.run_id, event.type) async for event in client.events(*args, **{"follow": False} | options)]


async def test_events_are_filtered_by_run_type_and_sequence():
    async with gateway() as lab, lab.client("reader") as client:
        await record_run(lab.bus, "a")
        await record_run(lab.bus, "b", finish=False)
        assert len(await read(client)) == 5
        assert await read(client, "b") == [("b", "run_started"), ("b", "case_finished")]
        assert await read(client, types=["run_finished"]) == [("a", "run_finished")]
        assert await read(client, after=4) == [("b", "case_finished")]
        assert await read(client, "a", types=["case_finished"], follow=True) == [("a", "case_finished")]
        assert await read(client, "a", after=3, follow=True) == []
        assert [(run.run_id, run.verdict) for run in await client.runs()] == [("b", None), ("a", "not-ready")]
        with pytest.raises(UsageError, match="The types are: run_started"):
            await read(client, types=["finished"])
        with pytest.raises(UsageError, match="no run 'c'"):
            await read(client, "c")


async def nats_is_away(*_arguments, **_options):
    raise InterruptedWorkError("NATS is not reachable.")


async def test_a_run_whose_submission_broke_off_can_be_cancelled(monkeypatch):
    monkeypatch.setenv("GHOSTLAB_PATIENCE_SECONDS", "0")
    async with gateway() as lab, lab.client() as client:
        monkeypatch.setattr(lab.bus, "enqueue", nats_is_away)
        with pytest.raises(HarnessError, match="NATS is not reachable"):
            await lab.lab().submit(check_request())
        (run,) = await client.runs()
        assert await client.cancel(run.run_id)
        assert (await client.watch(run.run_id)).verdict == "cancelled"


@pytest.mark.parametrize("kind", [RunCancelledError.kind, HarnessError.kind, None])
async def test_watch_saves_the_finished_rows_of_a_run_that_has_no_report(tmp_path, kind):
    rows = [{"case": name, "status": "pass"} for name in ("two", "three")]
    async with gateway() as lab, lab.client("reader") as client:
        run_store = await record_run(lab.bus, "a", finish=False)
        for row in rows:
            await run_store.emit(Event(case_finished={"status": "pass"}, document=json.dumps(row).encode()))
        await run_store.emit(Event(run_finished={"failure": {"kind": kind}} if kind else {"verdict": "ready"}), "")
        for _ in range(2):
            await client.watch("a", tmp_path)
    lines = [line for path in tmp_path.glob("results.partial.jsonl") for line in path.read_text().splitlines()]
    assert list(map(json.loads, lines)) == (rows if kind else [])


async def test_a_watcher_of_a_quiet_run_learns_that_the_lab_is_back():
    async with gateway() as lab:
        await record_run(lab.bus, "a", finish=False)
        connection = lab.lab().connection
        call = connection.stub.WatchRun(WatchRunRequest(run_id="a", after_sequence=2), metadata=connection.metadata)
        await call.initial_metadata()
        assert not call.done()
        call.cancel()


async def test_a_subscriber_gives_up_on_a_lab_whose_nats_stays_away(monkeypatch):
    monkeypatch.setenv("GHOSTLAB_PATIENCE_SECONDS", "1")

    async def read_in_vain(*_arguments, **_options):
        await asyncio.sleep(0.2)
        yield await nats_is_away()

    async with gateway() as lab, lab.client() as client:
        monkeypatch.setattr(lab.bus.state, "get", nats_is_away)
        monkeypatch.setattr(lab.bus.events, "read", read_in_vain)
        with pytest.raises(HarnessError, match="NATS is not reachable"):
            await read(client)


@pytest.mark.parametrize("url", ["hooks.test/ci", "https://", "https://hooks.test:port/"])
async def test_a_malformed_webhook_url_stops_the_gateway_from_starting(url):
    async with gateway() as lab:
        with pytest.raises(UsageError, match="GHOSTLAB_WEBHOOK_URLS must be"):
            async with sending_webhooks(lab.bus, GatewaySettings(webhook_urls=[url], webhook_secret=SECRET)):
                pass


async def test_a_durable_name_resumes_after_the_last_event_that_was_handled():
    async with gateway() as lab, lab.client("reader") as client:
        await record_run(lab.bus, "a")
        async for event in client.events(durable="ci job"):
            if event.type == "case_finished":
                break
        assert await read(client, durable="ci job") == [("a", "case_finished"), ("a", "run_finished")]
        assert await read(client, durable="ci job") == []
        assert len(await read(client, durable="another")) == 3


@pytest.mark.parametrize("path", ["../outside.txt", "{tmp}/outside.txt", "a/../../outside.txt"])
async def test_no_file_lands_outside_the_folder(tmp_path, path):
    async with gateway() as lab, lab.client() as client:
        await record_run(lab.bus, "a", files=[{"path": path.format(tmp=tmp_path), "text": b"x"}])
        with pytest.raises(HarnessError, match="outside the run's folder"):
            await client.watch("a", tmp_path / "run")
    assert not (tmp_path / "outside.txt").exists()


@asynccontextmanager
async def endpoint(statuses):
    received = asyncio.Queue()

    async def receive(request):
        body = await request.read()
        Webhook(SECRET).verify(body, dict(request.headers))
        received.put_nowait(json.loads(body))
        return web.Response(status=statuses.pop(0) if statuses else 204)

    app = web.Application()
    app.router.add_post("/hook", receive)
    async with Server(app) as server:
        url = str(server.make_url("/hook"))
        yield received, GatewaySettings(webhook_urls=[url], webhook_secret=SECRET, webhook_retry_seconds=[0, 0])


async def test_webhooks_are_signed_retried_and_in_order(bus):
    await record_run(bus, "before-the-endpoint-was-added")
    async with endpoint([500, 200, 500, 500, 500]) as (received, settings), sending_webhooks(bus, settings):
        for run_id in ("retried", "given-up", "delivered"):
            await record_run(bus, run_id)
        events = [await received.get() for _ in range(6)]
    assert [event["subject"] for event in events] == ["retried"] * 2 + ["given-up"] * 3 + ["delivered"]
    assert events[0] == events[1]
    assert (events[0]["specversion"], events[0]["type"]) == ("1.0", "ghostlab.run_finished")
    assert (events[0]["data"]["verdict"], events[0]["data"]["passed"]) == ("not-ready", False)


async def test_a_run_that_ends_while_the_gateway_is_away_is_still_announced(bus):
    async with endpoint([]) as (received, settings):
        async with sending_webhooks(bus, settings):
            await record_run(bus, "first")
            await received.get()
        await record_run(bus, "meanwhile")
        async with sending_webhooks(bus, settings):
            subjects = [(await received.get())["subject"]]
            if subjects == ["first"]:
                subjects.append((await received.get())["subject"])
    assert subjects[-1] == "meanwhile"

"""The work loop, on both buses, with handlers made for the test."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from ghostlab_formats.errors import HarnessError, InterruptedWorkError, RunCancelledError, TargetError
from ghostlab_formats.reports.outcome import CaseRef, Outcome
from ghostlab_formats.security.secrets import SecretMarkers
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_runtime.handlers import Handler
from ghostlab_runtime.quarantine import Quarantine
from ghostlab_runtime.run_store import RunStore, read_events
from ghostlab_runtime.service import Service
from ghostlab_runtime.settings import Settings
from ghostlab_runtime.work import Work
from ghostlab_wire.codec import pack
from ghostlab_wire.v1.discovery import SuggestArgumentsRequest, SuggestArgumentsResponse
from ghostlab_wire.v1.work_pb2 import WorkItem

SETTINGS = Settings(heartbeat_seconds=0.02, abandon_seconds=0.1)


QUEUE = SuggestArgumentsRequest.operation


def echo(text=""):
    return SuggestArgumentsRequest(inventory=Inventory(instructions=text))


def echoed(text="", **beside):
    return SuggestArgumentsResponse(blocked={"text": text}, **beside)


@asynccontextmanager
async def served(bus, handle, seal=None):
    service = Service("discovery", bus, SETTINGS)
    async with service.running():
        await service.work_on(QUEUE, Handler(SuggestArgumentsRequest, handle))
        yield Work(bus=bus, settings=SETTINGS, run_store=RunStore(bus, "run"), seal=seal or SecretMarkers({}, ""))


async def test_a_repeated_call_returns_the_stored_result(bus):
    seen = []

    async def handle(work, request):
        seen.append(request.inventory.instructions)
        return echoed(request.inventory.instructions)

    async with served(bus, handle) as work:
        large = "x" * 2_000_000
        assert (await work.call(echo(large), key="one")).blocked["text"] == large
        assert (await work.call(echo("other"), key="one")).blocked["text"] == large
    assert len(seen) == 1


@pytest.mark.parametrize(
    ("raised", "seen", "message"),
    [(TargetError("it broke"), TargetError, "it broke"), (KeyError("slip"), HarnessError, "fault of Ghostlab")],
)
async def test_a_failure_keeps_its_owner(bus, raised, seen, message):
    async def handle(work, request):
        raise raised

    async with served(bus, handle) as work:
        with pytest.raises(seen, match=message):
            await work.call(echo(), key="one")


async def test_interrupted_work_runs_again_and_its_case_finishes_once(bus):
    case, attempts = CaseRef(case="a case"), []

    async def handle(work, request):
        attempts.append(len(attempts))
        await work.case_finished(case, Outcome(status="pass"), document=echoed(f"attempt {attempts[-1]}"))
        if len(attempts) < 3:
            raise InterruptedWorkError("The broker went away.")
        return echoed()

    async with served(bus, handle) as work:
        await work.call(echo(), key="one")
        assert (await work.finished_case(case))["blocked"]["text"] == "attempt 0"
    assert attempts == [0, 1, 2]
    assert len([event async for event in read_events(bus, "run", "case_finished")]) == 1


async def test_cancellation_stops_the_handler(bus):
    async def handle(work, request):
        await work.run_store.cancel("Enough.")
        await asyncio.Event().wait()

    async with served(bus, handle) as work:
        with pytest.raises(RunCancelledError, match="Enough"):
            await work.call(echo(), key="one")


@pytest.mark.parametrize(("detached", "verdict"), [(False, "cancelled"), (True, "completed")])
async def test_only_a_detached_run_outlives_its_client(bus, detached, verdict):
    async def handle(work, request):
        await asyncio.sleep(10 * SETTINGS.abandon_seconds if detached else 200)
        return echoed()

    async with served(bus, handle) as work:
        await work.run_store.enqueue(WorkItem(run_id="run", operation=QUEUE, message=pack(echo()), detached=detached))
        ends = read_events(bus, "run", "run_finished", follow=True)
        assert (await anext(ends)).run_finished.verdict == verdict
        await ends.aclose()


async def test_only_the_first_try_of_a_run_takes_it_that_nothing_is_stored(bus):
    case, tries = CaseRef(case="a case"), []

    async def handle(work, request):
        tries.append((work.is_first_try, await work.case_of_an_earlier_try(case) is not None))
        await work.case_finished(case, Outcome(status="pass"), document=echoed())
        if len(tries) == 1:
            raise InterruptedWorkError("The broker went away.")
        return echoed()

    async with served(bus, handle) as work:
        await work.run_store.enqueue(WorkItem(run_id="run", operation=QUEUE, message=pack(echo()), detached=True))
        await work.run_store.wait_for_result("")
        assert not await work.run_store.note_first_try()
    assert tries == [(True, False), (False, True)]


async def test_secrets_reach_the_handler_and_nothing_that_is_stored(bus):
    secret = 'hunter2 "quoted" é'

    async def handle(work, request):
        assert request.inventory.instructions == f"Bearer {secret}"
        await work.progress("tool", request.inventory.instructions)
        await work.case_finished(
            CaseRef(case="c"), Outcome(status="fail", detail=secret), document=request, files={"log": secret}
        )
        return echoed(request.inventory.instructions, files={secret: secret})

    async with served(bus, handle, SecretMarkers({"TOKEN": secret}, "abc")) as work:
        await work.run_store.keep_secrets(work.secrets)
        response = await work.call(echo(f"Bearer {secret}"), key="one")
        assert (response.blocked["text"], response.files) == (f"Bearer {secret}", {secret: secret})
    stored = [record.payload async for record in bus.events.read()] + [(await bus.results.get("run//one")).value]
    assert len(stored) == 3
    assert not any(b"hunter2" in payload for payload in stored)


async def test_an_item_that_killed_three_workers_is_given_up_and_a_survivor_is_acquitted(bus):
    await bus.state.put("strikes/poison", b"3")
    await bus.state.put("strikes/bystander", b"2")
    quarantine = Quarantine(bus.state)
    with pytest.raises(HarnessError, match="crashed its worker 3 times"):
        async with quarantine.admit("poison", delivery=6):
            pass
    async with quarantine.admit("bystander", delivery=6):
        assert (await bus.state.get("strikes/bystander")).value == b"3"
    assert (await bus.state.get("strikes/bystander")).value == b"0"

"""The cases of a `check` go on with the server that discovery started, when that changes nothing."""

import asyncio

import pytest

from ghostlab_discovery import handover
from ghostlab_formats.errors import HarnessError
from ghostlab_formats.security.sandbox import Program, SandboxConfig
from ghostlab_wire.v1.discovery import Access, DiscoverRequest
from support.checks import depot
from support.targets import PATIENT, server_command, stdio_target


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(handover, "WAIT_SECONDS", PATIENT)


async def discovered(work, target=None, backend="auto", **fields):
    access = Access(target=target or depot(), sandbox=SandboxConfig(backend=backend), timeout=PATIENT)
    await work.call(DiscoverRequest(access=access, cases_follow=True, **fields), key="discover")
    return access


async def test_the_first_cases_get_the_running_server_and_later_ones_a_new_one(work):
    access = await discovered(work)
    left = handover._offers[work.run_id].server.probe
    async with handover.take_or_open_server(work, access) as server:
        assert (await server.call(server.tools["get_depot"], {})).succeeded
        assert (server.probe, left.starts) == (left, 1)
    with pytest.raises(HarnessError, match="after its lease ended"):
        await left.sandbox.run(Program(argv=["true"]))
    async with handover.take_or_open_server(work, access) as server:
        assert server.probe is not left


@pytest.mark.parametrize(
    "given",
    [
        {"backend": "local"},
        {"sample": "safe"},
        {"target": stdio_target(["sh", "-c", 'echo Hi; exec "$@"', "-", *server_command("depot")])},
    ],
    ids=["not sealed", "called", "noisy at its start"],
)
async def test_a_server_that_the_cases_could_tell_from_a_new_one_is_not_left_running(work, given):
    await discovered(work, **given)
    assert work.run_id not in handover._offers


async def test_a_server_that_no_case_takes_ends_with_its_run(work):
    await discovered(work)
    offer = handover._offers[work.run_id]
    await work.run_store.cancel("The run has ended.")
    await asyncio.wait_for(offer.expiry, PATIENT)
    assert work.run_id not in handover._offers
    assert "ended" in offer.server.probe.sandbox.log

"""A broker that is killed or paused is the lab's failure, and leaves no sandbox."""

import asyncio
import os
import signal
import sys

import pytest

from ghostlab_bus.in_process import InProcessBus
from ghostlab_formats.errors import InterruptedWorkError
from ghostlab_formats.security.sandbox import Program, SandboxNeed
from ghostlab_runtime.run_store import RunStore
from ghostlab_runtime.settings import Settings
from ghostlab_runtime.work import Work
from ghostlab_sandbox import lease, routes
from ghostlab_sandbox.leases import LEASE_SUBJECT
from support.sandboxes import Sleeper, eventually, sh

BROKER = """
import asyncio
from ghostlab._internal.lab.embedded import embedded_services
from ghostlab_sandbox.leases import LEASE_SUBJECT, LeaseRequest

async def main():
    async with embedded_services() as services:
        grant = await services.bus.request(LEASE_SUBJECT, LeaseRequest(count=1).SerializeToString(), 60)
        print(grant.hex(), flush=True)
        await asyncio.Event().wait()

asyncio.run(main())
"""


@pytest.fixture
async def remote(place):
    """A broker in a process of its own, and the Work of a caller that it has granted one sandbox."""
    broker = await asyncio.create_subprocess_exec(sys.executable, "-c", BROKER, stdout=asyncio.subprocess.PIPE)
    bus = InProcessBus()

    async def grant(payload, headers):
        return bytes.fromhex((await broker.stdout.readline()).decode())

    try:
        async with bus.answering(LEASE_SUBJECT, grant):
            yield broker, Work(bus=bus, settings=Settings(), run_store=RunStore(bus, "run"))
    finally:
        if broker.returncode is None:
            broker.kill()
        await broker.wait()
        await bus.close()


async def test_a_killed_broker_interrupts_its_callers_and_leaves_nothing(place, remote, monkeypatch):
    broker, work = remote
    sleeper = Sleeper()
    async with lease(work, SandboxNeed()) as sandbox:
        server = await sandbox.spawn(sh(f"{sleeper.command}; cat"))
        assert await server.readline() == b"asleep\n"
        broker.kill()
        for use in (server.readline, server.wait, lambda: server.confirm_timeout(10), lambda: sandbox.run(sh(""))):
            with pytest.raises(InterruptedWorkError):
                await use()
    await eventually(lambda: not sleeper.is_alive)
    monkeypatch.setenv("GHOSTLAB_SANDBOX_SWEEP_SECONDS", "1")
    async with place.lease() as next_brokers:
        await eventually(lambda: set(place.remaining()) <= {next_brokers.record.name})


@pytest.mark.parametrize("place", ["bubblewrap"], indirect=True)
async def test_a_time_out_while_the_broker_was_paused_is_not_the_programs(remote):
    broker, work = remote
    async with lease(work, SandboxNeed()) as sandbox:
        cat = await sandbox.spawn(Program(argv=["cat"]))
        os.kill(broker.pid, signal.SIGSTOP)
        asyncio.get_running_loop().call_later(4, os.kill, broker.pid, signal.SIGCONT)
        with pytest.raises(InterruptedWorkError, match="stood still"):
            await cat.communicate(b"an answer", 1, 100)


@pytest.mark.parametrize("place", ["bubblewrap"], indirect=True)
async def test_a_broker_that_stays_paused_is_given_up_and_cleans_up_when_it_wakes(remote, monkeypatch):
    impatient = [(name, 3000 if name.endswith("_ms") else value) for name, value in routes.KEEPALIVE]
    monkeypatch.setattr(routes, "KEEPALIVE", impatient)
    broker, work = remote
    sleeper = Sleeper()
    async with lease(work, SandboxNeed()) as sandbox:
        server = await sandbox.spawn(sh(f"{sleeper.command}; cat"))
        await server.readline()
        os.kill(broker.pid, signal.SIGSTOP)
        with pytest.raises(InterruptedWorkError):
            await server.readline()
    os.kill(broker.pid, signal.SIGCONT)
    await eventually(lambda: not sleeper.is_alive)

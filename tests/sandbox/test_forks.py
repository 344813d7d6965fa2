"""Local sandboxes are forks of one process, and are as independent as if they were not."""

import os
import signal
import sys
from pathlib import Path

import pytest

from ghostlab_formats.security.sandbox import SandboxConfig, SandboxNeed
from ghostlab_sandbox import lease
from ghostlab_sandbox_broker.backends import child
from support.sandboxes import Sleeper, eventually, lab_work, sh

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere each supervisor starts anew.")
LOCAL = SandboxNeed(config=SandboxConfig(backend="local"))


async def supervisor_of(sandbox):
    return int((await sandbox.run(sh("echo $PPID"))).stdout)


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def is_gone(pid):
    return not Path(f"/proc/{pid}").exists()


async def test_the_end_of_a_sandbox_takes_its_own_processes_and_no_others():
    early, late = Sleeper(), Sleeper()
    async with lab_work() as work, lease(work, LOCAL) as first:
        await first.run(sh(early.command))
        async with lease(work, LOCAL) as second:
            await second.run(sh(late.command))
            assert late.is_alive
            (fork_server,) = {parent_of(await supervisor_of(each)) for each in (first, second)}
        assert (early.is_alive, late.is_alive) == (True, False)
    assert not early.is_alive
    assert is_gone(fork_server)


async def test_sandboxes_outlive_the_fork_server_and_the_next_gets_a_new_one():
    async with lab_work() as work, lease(work, LOCAL) as first:
        fork_server = parent_of(await supervisor_of(first))
        os.kill(fork_server, signal.SIGKILL)
        os.waitid(os.P_PID, fork_server, os.WEXITED | os.WNOWAIT)
        async with lease(work, LOCAL) as second:
            assert [(await each.run(sh("echo alive"))).stdout for each in (first, second)] == ["alive\n"] * 2


async def test_a_supervisor_that_does_not_end_is_killed(monkeypatch):
    monkeypatch.setattr(child, "_ENDING_SECONDS", 0.2)
    async with lab_work() as work:
        async with lease(work, LOCAL) as sandbox:
            os.kill(supervisor := await supervisor_of(sandbox), signal.SIGSTOP)
        await eventually(lambda: is_gone(supervisor))

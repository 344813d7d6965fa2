"""Sandboxes are forks of one process, and are as independent as if they were not."""

import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

from ghostlab_formats.errors import HarnessError, InterruptedWorkError
from ghostlab_formats.security.sandbox import Program, SandboxConfig, SandboxNeed
from ghostlab_sandbox import lease
from ghostlab_sandbox_broker.backends import child, forks
from ghostlab_sandbox_broker.backends.bubblewrap import backend
from support.sandboxes import Sleeper, eventually, lab_work, python, sh

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere each supervisor starts anew.")
LOCAL = SandboxNeed(config=SandboxConfig(backend="local"))
BUBBLEWRAP = SandboxNeed(config=SandboxConfig(backend="bubblewrap"))


async def supervisor_of(sandbox):
    return int((await sandbox.run(sh("echo $PPID"))).stdout)


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def fork_servers():
    children = [pid for path in Path("/proc/self/task").glob("*/children") for pid in path.read_text().split()]
    return {int(pid) for pid in children if b"guest.fork_server" in Path(f"/proc/{pid}/cmdline").read_bytes()}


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


async def rights_in(work, **config):
    """What a program and its supervisor may do, and the namespaces that they share with this test."""
    script = """
        grep -hE '^(Cap(Inh|Prm|Eff|Amb)|NoNewPrivs|Seccomp|SigIgn|Uid|Gid|Groups|NSsid)' /proc/1/status
        grep -E '^(Cap(Inh|Prm|Eff|Amb)|NoNewPrivs|Seccomp|SigIgn|SigBlk|Uid|Gid|Groups|Umask)' /proc/self/status
        cat /proc/self/uid_map /proc/self/cgroup; env | sort; ls /proc/self/fd /proc/1/fd /proc/1/root/ 2>&1
        grep ' /proc' /proc/mounts | sort -u; set -- /proc/[0-9]*; echo $PPID $#; readlink /proc/self/ns/* >&2
    """
    async with lease(work, SandboxNeed(config=SandboxConfig(backend="bubblewrap", **config))) as sandbox:
        descriptors = len(await sandbox.list_files("/proc/1/fdinfo", 99))
        done = await sandbox.run(sh(script))
        is_fork = "fork_server" in (await sandbox.run(sh("cat /proc/1/cmdline"))).stdout
    if sandbox.record.kept_at:
        shutil.rmtree(Path(sandbox.record.kept_at).parent)
    shared = set(done.stderr.split()) & {str(link.readlink()) for link in Path("/proc/self/ns").iterdir()}
    return is_fork, descriptors, done.stdout.splitlines(), shared, sandbox.record.guarantees


@pytest.mark.parametrize("network", ["disabled", "enabled"])
async def test_a_fork_in_bubblewrap_has_the_rights_of_a_python_that_bwrap_starts(network):
    async with lab_work() as work:
        is_fork, descriptors, *of_a_fork = await rights_in(work, network=network)
        kept_is_fork, kept_descriptors, *of_a_new_python = await rights_in(work, network=network, keep=True)
    assert (is_fork, kept_is_fork) == (True, False)
    assert 3 < descriptors <= kept_descriptors
    assert of_a_fork == of_a_new_python


async def test_a_fork_in_bubblewrap_has_a_read_only_executable():
    code = "import os; print(bool(os.statvfs('/proc/self/exe').f_flag & os.ST_RDONLY))"
    async with lab_work() as work, lease(work, BUBBLEWRAP) as sandbox:
        assert (await sandbox.run(Program(argv=["/proc/self/exe", "-S", "-c", code]))).stdout == "True\n"


async def test_bubblewrap_sandboxes_end_with_their_fork_server_and_the_next_gets_a_new_one():
    sleeper = Sleeper()
    async with lab_work() as work, lease(work, BUBBLEWRAP) as first:
        await first.run(sh(sleeper.command))
        (bwrap,) = fork_servers()
        os.kill(bwrap, signal.SIGKILL)
        await eventually(lambda: not sleeper.is_alive)
        with pytest.raises(InterruptedWorkError):
            await first.run(sh("true"))
        async with lease(work, BUBBLEWRAP) as second:
            assert (await second.run(sh("echo alive"))).stdout == "alive\n"


async def test_a_new_mount_starts_a_new_fork_server_and_the_old_one_ends_with_its_sandboxes(tmp_path, monkeypatch):
    monkeypatch.setattr(forks, "_MOUNTS", mounts := tmp_path / "mounts")
    mounts.write_text("before")
    async with lab_work() as work:
        async with lease(work, BUBBLEWRAP) as first, lease(work, BUBBLEWRAP):
            (old,) = fork_servers()
            mounts.write_text("after")
            async with lease(work, BUBBLEWRAP):
                (new,) = fork_servers() - {old}
            assert (await first.run(sh("echo alive"))).stdout == "alive\n"
        await eventually(lambda: fork_servers() == {new})
    assert not fork_servers()


async def test_a_bwrap_that_may_make_no_namespace_is_explained(tmp_path, monkeypatch):
    (bwrap := tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Denied' >&2; exit 1")
    bwrap.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    async with lab_work() as work:
        for _ in range(2):
            with pytest.raises(HarnessError, match="uid map: Denied\nThis machine restricts user namespaces"):
                async with lease(work, BUBBLEWRAP):
                    pass


async def test_a_program_that_takes_every_process_it_can_leaves_its_supervisor_working(monkeypatch):
    monkeypatch.setattr(backend, "_PROCESSES", 160)
    greedy = """
import sys, threading
try:
    while threading.active_count() < 200:
        threading.Thread(target=threading.Event().wait, daemon=True).start()
except RuntimeError:
    pass
print(threading.active_count(), flush=True)
sys.stdin.read()
"""
    async with lab_work() as work, lease(work, BUBBLEWRAP) as sandbox:
        process = await sandbox.spawn(python(greedy))
        assert 140 <= int(await process.readline()) <= 150
        assert b"sandbox" in await sandbox.read_file("/etc/passwd")
        await process.kill()
        assert re.search(r"processes +150 +160 ", (await sandbox.run(sh("cat /proc/self/limits"))).stdout)


async def test_only_the_first_of_like_sandboxes_tries_whether_bwrap_nests():
    other = SandboxNeed(config=SandboxConfig(backend="bubblewrap", network="enabled"))
    started_before = []
    async with lab_work() as work:
        for need in (BUBBLEWRAP, BUBBLEWRAP, other):
            async with lease(work, need) as sandbox:
                started_before.append(int((await sandbox.run(sh("echo $$"))).stdout))
                assert (await sandbox.run(sh("echo $PPID"), writable=[])).stdout == "1\n"
    first, second, unlike = started_before
    assert second < first == unlike

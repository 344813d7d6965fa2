"""Has bwrap make a sandbox, then moves this Python into it. Starting another one there takes several times as long."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import signal
import sys
from collections.abc import Iterator

from . import kernel, leave_root

_NAMESPACES = ("net", "ipc", "uts", "cgroup")
_GET_OWNER_OF_NAMESPACE = 0xB701
_COVERED_IN_PROC = ("/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus")


def enter(command: list[str], user_sources: list[int]) -> None:
    """Returns in a fork that is the sandbox's first process, with no more rights than bwrap would have given it.

    This process stays outside, and ends when nothing is left in the sandbox.
    """
    with _placeholder(leave_root.before_running(command, user_sources), command) as (bwrap, placeholder):
        with open(f"{placeholder}/status") as status:
            capabilities = int(status.read().partition("CapEff:")[2].split()[0], 16)
        made = [kind for kind in _NAMESPACES if _differ(f"{placeholder}/ns/{kind}", f"/proc/self/ns/{kind}")]
        users, mounts, *others = [os.open(f"{placeholder}/ns/{kind}", os.O_RDONLY) for kind in ("user", "mnt", *made)]
    # bwrap nests two user namespaces. The outer owns all the other namespaces, and programs run in the inner.
    for namespace in (fcntl.ioctl(mounts, _GET_OWNER_OF_NAMESPACE), mounts, *others):
        kernel.join(namespace)
    kernel.on_parents_death(signal.SIGKILL)
    kernel.own_processes()
    if first := os.fork():
        os.waitpid(bwrap, 0)
        os.waitpid(first, 0)
        os._exit(0)
    _mount_proc()
    kernel.join(users)
    kernel.limit_capabilities(capabilities)
    kernel.on_parents_death(signal.SIGKILL)
    os.setsid()
    os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)  # Some lead to the machine's files.


@contextlib.contextmanager
def _placeholder(program: int, command: list[str]) -> Iterator[tuple[int, str]]:
    """Yields bwrap's process id, and the folder in /proc of a shell that waits in the finished sandbox."""
    (waits, release), (said, says) = os.pipe(), os.pipe()
    os.set_inheritable(says, True)
    argv = [*command, "--info-fd", str(says), "--", "/bin/sh", "-c", "echo; read line"]
    streams = [(os.POSIX_SPAWN_DUP2, waits, 0), (os.POSIX_SPAWN_DUP2, says, 1)]
    bwrap = os.posix_spawn(f"/proc/self/fd/{program}", argv, {}, file_actions=streams)
    os.close(says)
    with open(release, "wb"), open(said) as lines:
        info = ""
        while (line := lines.readline()) != "\n":
            if not line:  # bwrap has said why.
                sys.exit(1)
            info += line
        yield bwrap, f"/proc/{json.loads(info)['child-pid']}"


def _differ(theirs: str, ours: str) -> bool:
    return os.path.exists(ours) and not os.path.samefile(theirs, ours)


def _mount_proc() -> None:
    """bwrap's shows the placeholder's processes. What it has made read-only there stays so."""
    covered = [path for path in _COVERED_IN_PROC if os.path.exists(path) and os.statvfs(path).f_flag & os.ST_RDONLY]
    covers = {path: os.open(path, os.O_PATH) for path in covered}
    kernel.mount("proc", "/proc", "", kernel.ONLY_DATA)
    for path, cover in covers.items():
        kernel.bind(f"/proc/self/fd/{cover}", path)

"""Prepares a sandbox from the settings that the broker sends on the first line, then supervises it."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import threading

from . import files, kernel
from .link import GuestLink, write_all
from .links import is_within
from .secure_exec import NESTED_BWRAP
from .supervisor import Supervisor
from .system import ProcessLimits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .upstream import Interceptor

_CGROUP_FILES = {  # Of version 2, and of version 1.
    "cpu_limit": (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]),
    "memory_limit": (["memory.max"], ["memory/memory.limit_in_bytes"]),
}
_LAUNCHER = """#!{python} -IS
import sys
sys.path.append({folder!r})
from guest.secure_exec import main
sys.exit(main({takes_sizes}))
"""


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # With a handler, the namespace's first process could be signalled.
    threading.stack_size(512 * 1024)
    if line := sys.stdin.buffer.readline():
        prepare(**json.loads(line)).serve()


def prepare(
    root: str,
    workdir: str,
    tools: str,
    env: dict[str, str],
    watched: list[str],
    limits: dict[str, Any],
    unwatched: list[str] | None = None,
    namespace: dict[str, Any] | None = None,
    container: dict[str, Any] | None = None,
    twins: dict[str, str] | None = None,
    scratch: str | None = None,
    expected: dict[str, float | None] | None = None,
    plays_upstream: bool = False,
    nests: bool = False,
) -> Supervisor:
    """`namespace` is for a sandbox with a file system of its own. `scratch` is removed at the end.

    `expected` holds the limits that the sandbox's cgroup should have. `nests` is set if bwrap is known to run here.
    """
    notes: list[str] = []
    layers: dict[str, tuple[str, str]] = {}
    no_host_sockets = False
    os.makedirs(tools, exist_ok=True)
    interceptor = _interceptor(tools, not container, notes) if plays_upstream else None
    if namespace:
        from . import namespace as file_system

        layers, no_host_sockets = file_system.build(**namespace["files"], home=env["HOME"], notes=notes)
    if container:
        from .container import enter

        no_host_sockets = enter(**container, twins=twins or {}, env=env, notes=notes)
    kernel.become_guardian()
    os.makedirs(root, exist_ok=True)
    if is_within(workdir, "/sandbox"):
        os.makedirs(workdir.replace("/sandbox", root, 1), exist_ok=True)
    nests = namespace is not None and _offer_bwrap(namespace["bwrap"], tools, nests)
    confinement = ProcessLimits(**limits)
    held = {
        "no_host_sockets": no_host_sockets,
        "nested_confinement": sys.executable and (nests or kernel.landlock_abi() >= kernel.FILES_ABI),
        "no_network": confinement.cut_network and kernel.landlock_abi() >= kernel.TCP_ABI,
    }
    held.update((name, _cgroup_limit(name) <= value * 1.01) for name, value in (expected or {}).items() if value)
    guarantees = [name for name, holds in held.items() if holds]
    launcher = _write_launcher(tools, namespace)
    greeting = {"secure_exec": launcher, "guarantees": guarantees, "notes": notes, "plays_upstream": bool(interceptor)}
    greeting["learned"] = {"nests": nests}
    watcher = files.Watcher(watched, unwatched or [], layers)
    supervisor = Supervisor(GuestLink(), {**os.environ, **env}, watcher, confinement, scratch, interceptor, twins or {})
    write_all(1, json.dumps(greeting).encode() + b"\n")
    return supervisor


def _interceptor(tools: str, makes_network: bool, notes: list[str]) -> Interceptor | None:
    from .upstream import Interceptor

    try:
        return Interceptor(tools, makes_network)
    except OSError as error:
        notes.append(f"the lab cannot play the server's upstream here: {error}")
        return None


def _cgroup_limit(name: str) -> float:
    """In cores or bytes."""
    for paths in _CGROUP_FILES[name]:
        try:
            quota, period, *_ = [*(word for path in paths for word in _words_in(f"/sys/fs/cgroup/{path}")), "1"]
            return float(quota) / float(period) if float(quota) > 0 else float("inf")
        except (OSError, ValueError):
            continue
    return float("inf")


def _words_in(path: str) -> list[str]:
    with open(path) as file:
        return file.read().split()


def _write_launcher(tools: str, namespace: dict[str, Any] | None) -> str:
    path = os.path.join(tools, "secure-exec")
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o755), "w") as file:
        folder = tools if namespace else os.path.dirname(os.path.dirname(__file__))
        takes_sizes = bool(namespace and namespace["takes_sizes"])
        file.write(_LAUNCHER.format(python=sys.executable, folder=folder, takes_sizes=takes_sizes))
    return path


def _offer_bwrap(bwrap: str, tools: str, is_known_to_nest: bool) -> bool:
    trial = [bwrap, "--unshare-user", "--unshare-pid", "--ro-bind", "/usr", "/usr", "--proc", "/proc"]
    trial += ["--ro-bind-try", "/lib64", "/lib64", "--ro-bind-try", "/lib", "/lib", "/usr/bin/true"]
    nests = is_known_to_nest or subprocess.call(trial, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) == 0
    if nests:
        os.symlink(bwrap, os.path.join(tools, NESTED_BWRAP))
    return nests

"""Starts and ends a sandbox's programs on Windows. Each has a job object, which holds all that it starts."""

from __future__ import annotations

import ctypes
import errno
import os
import queue
import shutil
import struct
import subprocess
import sys

from . import frames
from .link import in_background

assert sys.platform == "win32"

SUSPENDED = 0x4 | subprocess.CREATE_NEW_PROCESS_GROUP
"""The creation flags for a process that a `Job` is to hold."""

_ALL_ACCESS, _EXTENDED_LIMITS, _KILL_ON_CLOSE = 0x1FFFFF, 9, 0x2000
_LIMITS = struct.Struct("16xI124x")  # The flags of JOBOBJECT_EXTENDED_LIMIT_INFORMATION, on 64 bits.

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)


class Job:
    """Windows ends what it holds when this process ends, in whatever way."""

    def __init__(self, suspended: int) -> None:
        """The process runs only once it is held, so that it cannot start another outside the job."""
        self._handle = _checked(_kernel.CreateJobObjectW(None, None))
        self._set_flags(_KILL_ON_CLOSE)
        process = _checked(_kernel.OpenProcess(_ALL_ACCESS, False, suspended))
        _checked(_kernel.AssignProcessToJobObject(self._handle, process))
        ctypes.WinDLL("ntdll").NtResumeProcess(process)
        _kernel.CloseHandle(process)

    def end(self, exit_code: int) -> None:
        _kernel.TerminateJobObject(self._handle, exit_code)

    def release(self) -> None:
        """What it still holds may run on."""
        self._set_flags(0)
        _kernel.CloseHandle(self._handle)

    def _set_flags(self, flags: int) -> None:
        _checked(_kernel.SetInformationJobObject(self._handle, _EXTENDED_LIMITS, _LIMITS.pack(flags), _LIMITS.size))


class ProcessLimits:
    """None is enforced here, so no lease claims one."""

    cut_network = False

    def __init__(self, **_: object) -> None:
        self.tunnel_ports: list[int] = []


class Children:
    def __init__(self) -> None:
        self._jobs: dict[int, Job] = {}

    def start(
        self, argv: list[str], env: dict[str, str], cwd: str, limits: ProcessLimits
    ) -> tuple[subprocess.Popen[bytes], queue.SimpleQueue[int]]:
        if not os.path.isdir(cwd):
            raise FileNotFoundError(errno.ENOENT, "No such folder", cwd)
        env = {name.upper(): value for name, value in env.items()}
        pipe = subprocess.PIPE
        child = subprocess.Popen(
            located(argv, env, cwd), env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe, creationflags=SUSPENDED
        )
        self._jobs[child.pid] = Job(child.pid)
        exit_code: queue.SimpleQueue[int] = queue.SimpleQueue()
        in_background(lambda: exit_code.put(child.wait()))
        return child, exit_code

    def signal_group(self, leader: int, number: int) -> None:
        """There is no way to ask a program to end, so each signal ends it."""
        self._jobs[leader].end(128 + number)

    def kill_all(self) -> None:
        for leader in list(self._jobs):
            self.signal_group(leader, frames.KILL)


def located(argv: list[str], env: dict[str, str], cwd: str) -> list[str]:
    """Windows would search our PATH in place of the program's, and would not take `npx` for `npx.cmd`."""
    folder, name = os.path.split(argv[0])
    found = shutil.which(name, path=os.path.join(cwd, folder) if folder else env.get("PATH"))
    if not found:
        raise FileNotFoundError(errno.ENOENT, "No such program", argv[0])
    return [os.path.abspath(found), *argv[1:]]


def _checked(result: int) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result

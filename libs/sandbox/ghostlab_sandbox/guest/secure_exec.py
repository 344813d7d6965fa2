"""GHOSTLAB_SECURE_EXEC: runs a program that can reach only the paths it is granted, and leaves no process behind."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from collections.abc import Callable

from .links import is_within, links_on_the_way

USAGE = "usage: secure-exec [--read-only PATH]... [--read-write PATH]... -- PROGRAM [ARG]..."
NOT_CONFINED, NOT_STARTED = 125, 127
NESTED_BWRAP = "bwrap"
"""The bubblewrap backend puts this beside the launcher when it works there."""

_INTERPRETER_SETTINGS = ("PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP", "PYTHONUSERBASE", "PYTHONINSPECT")
_SIGNALLING_CALLS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "pidfd_send_signal")


def main(bwrap_takes_sizes: bool) -> int:
    granted: dict[str, list[str]] = {"--read-only": [], "--read-write": []}
    arguments = sys.argv[1:]
    while len(arguments) > 1 and arguments[0] in granted:
        flag, path, *arguments = arguments
        if os.path.exists(path):
            granted[flag].append(os.path.abspath(path))
    if len(arguments) < 2 or arguments[0] != "--":
        return _complain(USAGE, NOT_CONFINED)
    for name in _INTERPRETER_SETTINGS:
        os.environ.pop(name, None)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the program would inherit that.
        signal.signal(number, signal.SIG_DFL)
    read_only, read_write = granted.values()
    bwrap = os.path.join(os.path.dirname(sys.argv[0]), NESTED_BWRAP)
    if os.path.exists(bwrap):
        os.execv(bwrap, [bwrap, *_bwrap_options(read_only, read_write, arguments[1], bwrap_takes_sizes), *arguments])
    return _run_under_landlock(read_only, read_write, arguments[1:])


def _bwrap_options(read_only: list[str], read_write: list[str], program: str, takes_sizes: bool) -> list[str]:
    options = ["--unshare-all", "--unshare-user", "--share-net", "--cap-drop", "ALL"]
    options += ["--die-with-parent", "--new-session", "--dir", os.getcwd()]
    mounts = {os.path.realpath(path): "--ro-bind" for path in ["/etc/alternatives", *read_only] if os.path.exists(path)}
    mounts.update({os.path.realpath(path): "--bind" for path in read_write})
    for path in sorted(mounts):
        if not is_within(path, "/proc") and not is_within(path, "/dev"):
            options += [mounts[path], path, path]
    links = {}
    for path in [*read_only, *read_write, os.path.abspath(program), "/bin", "/sbin", "/lib", "/lib64"]:
        links.update(links_on_the_way(path))
    for place, target in links.items():
        if not any(is_within(place, folder) for folder in (*mounts, "/proc", "/dev")):
            options += ["--symlink", target, place]
    options += ["--proc", "/proc", "--dev", "/dev", *(["--size", str(2**28)] if takes_sizes else [])]
    options += ["--tmpfs", "/dev/shm", "--remount-ro", "/dev"]
    return options + ([] if "/" in mounts else ["--remount-ro", "/"]) + ["--chdir", os.getcwd()]


def _run_under_landlock(read_only: list[str], read_write: list[str], argv: list[str]) -> int:
    from . import kernel

    def guard() -> int:
        """Outside the confinement, and apart from the launcher, so as to clean up even when that is killed."""
        os.setsid()
        kernel.become_guardian()
        signal.signal(signal.SIGUSR1, lambda number, frame: kernel.kill_descendants())
        kernel.on_parents_death(signal.SIGUSR1)
        try:
            return _in_child(lambda: _become(read_only, read_write, argv))
        finally:
            kernel.kill_descendants()

    if kernel.landlock_abi() < kernel.FILES_ABI:
        return _complain("cannot confine the program: this needs Landlock ABI 3 (Linux 6.2) or later", NOT_CONFINED)
    return _in_child(guard)


def _in_child(job: Callable[[], int]) -> int:
    child = os.fork()
    if child == 0:
        code = NOT_CONFINED
        try:
            code = job()
        finally:
            os._exit(code)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda number, frame: os.kill(child, number))
    return shell_exit_code(os.waitpid(child, 0)[1])


def shell_exit_code(status: int) -> int:
    return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def _become(read_only: list[str], read_write: list[str], argv: list[str]) -> int:
    from . import kernel

    try:
        os.setsid()
        kernel.on_parents_death(signal.SIGKILL)
        kernel.allow_only_files(read_only, read_write)
        if kernel.landlock_abi() < kernel.SIGNALS_ABI:
            kernel.refuse_calls({name: [] for name in _SIGNALLING_CALLS})
    except OSError as error:
        return _complain(f"cannot confine the program: {error}", NOT_CONFINED)
    with contextlib.suppress(OSError):  # OpenShell allows no further seccomp filter.
        kernel.refuse_calls({"prlimit64": [{0: 0}]})
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        return _complain(f"cannot run {argv[0]}: {error.strerror}", NOT_STARTED)


def _complain(message: str, exit_code: int) -> int:
    print(f"secure-exec: {message}", file=sys.stderr, flush=True)
    return exit_code

"""Running `ghostlab` as users do, with nothing of the tester's own environment."""

import itertools
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from support.programs import GHOSTLAB

# So that a script gets only the requests that its test is about. The `ghostlab` fixture leaves the proof on.
TRUSTED_JUDGE = {"GHOSTLAB_PROVE_JUDGE": "0"}
# So that `auto` never reaches this machine's Docker or Podman. The `podman` fixture has an engine of its own.
NO_ENGINE = {"GHOSTLAB_SANDBOX_ENGINE": "no-engine"}
FORK_SERVERS = "TEST_FORK_SERVERS"
_FORK_SERVER = Path(__file__).with_name("fork_server.py")
# Forks share their server's hash seed. Taking turns keeps a command from relying on the last one's order of a set.
_SOCKETS = ("first", "second")
_turns = itertools.cycle(_SOCKETS)


def clean_environment(extra=None):
    kept = {name: os.environ[name] for name in ("HOME", "TMPDIR") if name in os.environ}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"])
    return {**kept, "PATH": path, "LANG": "C.UTF-8", **TRUSTED_JUDGE, **NO_ENGINE, **(extra or {})}


@contextmanager
def fork_servers():
    """Yields the folder of their sockets, for the variable FORK_SERVERS."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        for name in _SOCKETS:
            with socket.create_server(f"{folder}/{name}", family=socket.AF_UNIX) as listener:
                serve = [sys.executable, "-P", _FORK_SERVER, "serve", str(listener.fileno()), GHOSTLAB]
                # Python sets up its streams for the kind of file that they start with, and a fork's are pipes.
                pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
                server = subprocess.Popen(serve, env=clean_environment(), pass_fds=[listener.fileno()], **pipes)
            servers.callback(lambda server=server: sys.stderr.write(server.communicate()[1].decode()))
        yield folder


class Cli:
    def __init__(self, cwd, env=None):
        self.cwd = cwd
        self.env = env or {}

    def __call__(self, *args, cwd=None, env=None, input=None, timeout=240, fork=True):
        """Runs a command to its end. A fork does not show what Python itself prints as it exits."""
        program = [GHOSTLAB]
        if fork and (folder := os.environ.get(FORK_SERVERS)):
            program = [sys.executable, "-IS", _FORK_SERVER, "run", f"{folder}/{next(_turns)}"]
        with self._open(program, args, cwd, env, stdin=subprocess.PIPE) as process:
            try:
                stdout, stderr = process.communicate(input or "", timeout)
            finally:
                process.kill()
        assert "in _exit_with" not in stderr, stderr
        return subprocess.CompletedProcess(["ghostlab", *map(str, args)], process.returncode, stdout, stderr)

    def start(self, *args, cwd=None, env=None, **options):
        """Starts the console script itself, so that signals reach it."""
        return self._open([GHOSTLAB], args, cwd, env, **options)

    def _open(self, program, args, cwd, env, **options):
        return subprocess.Popen(
            [*program, *map(str, args)],
            cwd=cwd or self.cwd,
            env=clean_environment(self.env | (env or {})),
            encoding="utf-8",
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        )


def wait_until(condition, seconds=120, pause=0.05):
    """The condition's first true value. For what other processes do without a word."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(pause)
    return value


def processes_with(marker):
    """The ids of the processes whose command line holds the marker."""
    found = []
    for pid in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError):
            if marker.encode() in Path("/proc", pid, "cmdline").read_bytes():
                found.append(int(pid))
    return found

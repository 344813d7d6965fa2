"""A supervisor that runs on this machine, as a child of the broker."""

import asyncio
import contextlib
import os
import random
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Self

from ghostlab_formats.errors import GhostlabError, HarnessError, InterruptedWorkError
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_runtime.system import APART, bare_environment
from ghostlab_sandbox import guest
from ghostlab_sandbox.guest import frames
from ghostlab_sandbox_broker.backends.base import SandboxRequest, SupervisorStreams

GUEST = Path(guest.__file__).parent
PYTHON = os.path.realpath(sys.executable)

_ENDING_SECONDS = 20
_MOST_SAID = 64 * 1024
_USER_NAMESPACE_ERRORS = ("uid map", "RTM_NEWADDR", "create new namespace", "Creating new namespace", "mount proc")
_USER_NAMESPACE_FIX = (
    "This machine restricts user namespaces. On Ubuntu 24.04, give bwrap an AppArmor profile with `userns`, or in CI "
    "run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`. Or install a container engine "
    "(Docker or Podman). To run with no isolation, pass --sandbox local."
)
_ROOT_FIX = " As root in a container, run as an ordinary user, or give the container CAP_SYS_ADMIN."


def supervisor_command(guest_parent: str, module: str = "start") -> list[str]:
    code = f"import sys; sys.path.append({guest_parent!r}); from guest.{module} import main; main()"
    return [PYTHON, "-I", "-S", "-c", code]


def whole_cores(config: SandboxConfig) -> list[int] | None:
    """Without a cgroup, the only CPU limit is the set of cores that a program may run on."""
    if sys.platform != "linux" or not config.cores or not config.cores.is_integer():
        return None
    available = sorted(os.sched_getaffinity(0))
    return random.sample(available, min(int(config.cores), len(available)))


def not_started(said: str) -> HarnessError:
    fix = ""
    if any(sign in said for sign in _USER_NAMESPACE_ERRORS):
        fix = _USER_NAMESPACE_FIX + (_ROOT_FIX if sys.platform == "linux" and os.geteuid() == 0 else "")
    return HarnessError(f"The sandbox did not start: {said}\n{fix}".strip())


async def _last_words(stderr: asyncio.StreamReader) -> bytes:
    """An engine's program passes them on line by line."""
    said = b""
    while data := await stderr.read(_MOST_SAID):
        said = (said + data)[-_MOST_SAID:]
    return said


class Child(SupervisorStreams):
    def __init__(self, stdin: asyncio.StreamWriter, stdout: asyncio.StreamReader, stderr: asyncio.StreamReader) -> None:
        self._stdin, self._stdout = stdin, stdout
        self._stderr = asyncio.create_task(_last_words(stderr))

    async def read(self) -> bytes:
        return await self._stdout.read(frames.WINDOW)

    async def write(self, data: bytes) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(data)
            with contextlib.suppress(ConnectionError):
                await self._stdin.drain()

    async def why_ended(self, started: bool) -> GhostlabError:
        said = (await self._stderr).decode(errors="replace").strip()
        if started:
            return InterruptedWorkError(f"The sandbox ended unexpectedly. {said}".strip())
        return not_started(said)

    @asynccontextmanager
    async def ending(
        self, requested: SandboxRequest, kill: Callable[[], None], exited: Callable[[], Awaitable[object]] | None = None
    ) -> AsyncIterator[Self]:
        """The end of its stdin has the supervisor kill all that it started. `kill` is for one that stays."""
        try:
            yield self
        finally:
            self._stdin.close()
            try:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_ENDING_SECONDS):
                        while await self.read():
                            pass
                        if exited:
                            await exited()
            finally:
                self._stderr.cancel()
                kill()
            requested.log.append(f"{requested.name} ended")


@asynccontextmanager
async def child(
    requested: SandboxRequest, argv: Sequence[str], env: dict[str, str] | None = None
) -> AsyncIterator[Child]:
    pipe, env = asyncio.subprocess.PIPE, env or bare_environment()
    try:
        # A sandbox can read the environment that its first process was started with, so that is empty by default.
        process = await asyncio.create_subprocess_exec(
            *argv, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd="/", limit=frames.WINDOW, **APART
        )
    except OSError as error:
        raise HarnessError(f"The sandbox did not start: {error.strerror}.") from None
    assert process.stdin and process.stdout and process.stderr

    def kill() -> None:
        if process.returncode is None:
            process.kill()

    async with Child(process.stdin, process.stdout, process.stderr).ending(requested, kill, process.wait) as supervisor:
        yield supervisor

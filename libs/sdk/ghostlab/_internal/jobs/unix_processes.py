"""Process groups on the user's machine that must not outlive this process."""

import asyncio
import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

GRACE_SECONDS = 3

# Its input ends when this process does, even by SIGKILL. A second line calls it off.
_GUARD = f"""
read -r group || exit
read -r _ && exit
kill -s TERM -- "-$group"
for second in {" ".join(map(str, range(GRACE_SECONDS)))}; do sleep 1; kill -s 0 -- "-$group" || exit; done
kill -s KILL -- "-$group"
"""


@dataclass
class Guarded:
    """A command in a process group of its own, and a shell that stops that group if we cannot."""

    process: asyncio.subprocess.Process
    _guard: asyncio.subprocess.Process

    @classmethod
    async def start(cls, argv: list[str], cwd: Path | None, env: dict[str, str], output: IO[bytes]) -> Self:
        nothing = asyncio.subprocess.DEVNULL
        guard = await asyncio.create_subprocess_exec(
            "/bin/sh",
            "-c",
            _GUARD,
            stdin=asyncio.subprocess.PIPE,
            stdout=nothing,
            stderr=nothing,
            start_new_session=True,
        )
        try:
            process = await asyncio.create_subprocess_exec(
                *argv, cwd=cwd, env=env, stdin=nothing, stdout=output, stderr=output, start_new_session=True
            )
        except BaseException:
            await guard.communicate(b"")
            raise
        assert guard.stdin
        guard.stdin.write(b"%d\n" % process.pid)
        return cls(process, guard)

    async def stop(self) -> None:
        for stop_signal in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, stop_signal)
            with suppress(TimeoutError):
                async with asyncio.timeout(GRACE_SECONDS):
                    await self.process.wait()
        await self.release()

    async def release(self) -> None:
        """What still runs in the group may then run on."""
        await self._guard.communicate(b"\n")

"""Commands on a Windows machine that must not outlive this process."""

import asyncio
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

assert sys.platform == "win32"

from ghostlab_sandbox.guest.windows import SUSPENDED, Job, located  # noqa: E402


@dataclass
class Guarded:
    process: asyncio.subprocess.Process
    _job: Job

    @classmethod
    async def start(cls, argv: list[str], cwd: Path | None, env: dict[str, str], output: IO[bytes]) -> Self:
        argv, nothing = located(argv, env, str(cwd or ".")), asyncio.subprocess.DEVNULL
        process = await asyncio.create_subprocess_exec(
            *argv, cwd=cwd, env=env, stdin=nothing, stdout=output, stderr=output, creationflags=SUSPENDED
        )
        return cls(process, Job(process.pid))

    async def stop(self) -> None:
        self._job.end(1)
        await self.process.wait()
        await self.release()

    async def release(self) -> None:
        self._job.release()

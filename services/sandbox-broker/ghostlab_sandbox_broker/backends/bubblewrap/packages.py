"""`npx` and `uv` download what they run, and a sandbox has no network: install first, in a sandbox that has one."""

import asyncio
import hashlib
import shlex
import shutil
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from ghostlab_formats.security.sandbox import Program, SandboxConfig, SandboxNeed
from ghostlab_sandbox_broker.backends.base import SandboxRequest, StartedSandbox
from ghostlab_sandbox_broker.backends.bubblewrap.launchers import installation_for
from ghostlab_sandbox_broker.backends.indexes import index_files, index_settings, why_not_installed
from ghostlab_sandbox_broker.backends.user_machine import UserMachine
from ghostlab_sandbox_broker.supervision import run_alone

OpenSandbox = Callable[[SandboxRequest, list[Program], Path], AbstractAsyncContextManager[StartedSandbox]]


class Packages:
    """Each run looks once for a newer version, so that a verdict is never about yesterday's release."""

    def __init__(self, cache: Path, open_box: OpenSandbox) -> None:
        self._cache = cache
        self._open_box = open_box
        self._locks: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._fresh: set[tuple[Path, str]] = set()

    async def installed(self, program: Program, requested: SandboxRequest) -> Program:
        """The program to start instead of this one."""
        assert program.cwd
        launcher = shutil.which(program.argv[0], path=program.env.get("PATH", UserMachine.of(requested.config).path))
        wanted = installation_for(Path(launcher).absolute(), program.argv[1:], Path(program.cwd)) if launcher else None
        if wanted is None:
            return program
        cwd = wanted.installing_folder
        folder = self._cache / hashlib.sha256(ascii([wanted.steps(Path()), cwd]).encode()).hexdigest()[:16]
        async with self._locks[folder]:
            if (steps := wanted.steps(folder)) and (folder, requested.run_id) not in self._fresh:
                env = index_settings(program)
                script = " && ".join(map(shlex.join, steps))
                await self._install(
                    Program(argv=["sh", "-c", script], env=env | wanted.env(folder), cwd=cwd), folder, requested
                )
                self._fresh.add((folder, requested.run_id))
        return Program(argv=[str(wanted.executable(folder)), *wanted.arguments], env=program.env, cwd=str(wanted.cwd))

    async def _install(self, installer: Program, folder: Path, requested: SandboxRequest) -> None:
        from filelock import AsyncFileLock

        self._cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
        requested.waiting_for = f"It was still running: {installer.argv[-1]}"
        settings = index_files(UserMachine.of(requested.config), installer.cwd)
        inner = SandboxRequest(SandboxNeed(config=SandboxConfig(network="enabled", staged=requested.config.staged)))
        lock = AsyncFileLock(folder.with_suffix(".lock"))
        async with lock, self._open_box(inner, [installer, settings], folder) as opened:
            done = await run_alone(opened, inner, installer)
        worked_once = folder.with_suffix(".complete")
        if error := why_not_installed(done, may_be_stale=worked_once.exists() and installer.cwd == "/"):
            raise error
        if done.exit_code:
            requested.log.append(f"the package index cannot be reached, so the copy in {folder} runs")
        else:
            worked_once.touch()
            requested.log.append(f"installed in {folder}")

"""`npx` and `uv` download what they run, and a sandbox has no network: install first, in a sandbox that has one."""

import asyncio
import hashlib
import os
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.security.sandbox import Program, SandboxConfig, SandboxNeed
from ghostlab_sandbox_broker.backends.base import SandboxRequest, StartedSandbox
from ghostlab_sandbox_broker.backends.bubblewrap.launchers import installation_for
from ghostlab_sandbox_broker.backends.user_machine import UserMachine
from ghostlab_sandbox_broker.supervision import run_alone

OpenSandbox = Callable[[SandboxRequest, list[Program], Path], AbstractAsyncContextManager[StartedSandbox]]

_INDEX_SETTING = re.compile(r"npm_config_.*|uv_.*|(https?|all|no)_proxy", re.IGNORECASE)
_OFFLINE = re.compile(r"ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ETIMEDOUT|Failed to fetch")
_INDEX_FILES = ("~/.npmrc", "/etc/npmrc", "~/.config/uv/uv.toml", "/etc/uv/uv.toml", ".npmrc")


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
        cwd = str(wanted.cwd) if wanted.uses_cwd else "/"
        folder = self._cache / hashlib.sha256(ascii([wanted.steps(Path()), cwd]).encode()).hexdigest()[:16]
        async with self._locks[folder]:
            if (steps := wanted.steps(folder)) and (folder, requested.run_id) not in self._fresh:
                env = {
                    name: value for name, value in (os.environ | program.env).items() if _INDEX_SETTING.fullmatch(name)
                }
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
        home = str(UserMachine.of(requested.config).home)
        settings = Program(argv=["node", *(path.replace("~", home) for path in _INDEX_FILES)], cwd=installer.cwd)
        inner = SandboxRequest(SandboxNeed(config=SandboxConfig(network="enabled", staged=requested.config.staged)))
        lock = AsyncFileLock(folder.with_suffix(".lock"))
        async with lock, self._open_box(inner, [installer, settings], folder) as opened:
            done = await run_alone(opened, inner, installer)
        said, worked_once = done.stderr.strip()[-1500:], folder.with_suffix(".complete")
        if done.exit_code == 0:
            worked_once.touch()
            requested.log.append(f"installed in {folder}")
        elif re.search(r"E404|ETARGET|No solution found", said):
            raise UsageError(f"The package index has no such package or version. Correct the command.\n{said}")
        elif worked_once.exists() and installer.cwd == "/" and _OFFLINE.search(said):
            requested.log.append(f"the package index cannot be reached, so the copy in {folder} runs")
        else:
            raise HarnessError(f"Cannot install what the command needs:\n{said}")

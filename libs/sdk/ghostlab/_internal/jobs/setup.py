"""Runs a spec's `setup` on the user's own machine: commands, health probes, reset commands and teardown."""

import asyncio
import os
import re
import shlex
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from ghostlab.frontend import warn
from ghostlab_formats.errors import HarnessError
from ghostlab_formats.files import write_atomically
from ghostlab_formats.jobs.setup import (
    Command,
    CommandRecord,
    HealthProbe,
    HealthRecord,
    ResetHook,
    Setup,
    SetupRecord,
    reset_action,
)
from ghostlab_formats.security.secrets import SecretMarkers, Secrets
from ghostlab_formats.text.wording import some

if sys.platform == "win32":
    from ghostlab._internal.jobs.windows_processes import Guarded
else:
    from ghostlab._internal.jobs.unix_processes import Guarded

LOG_TAIL_BYTES = 2**20
GLANCE_SECONDS = 2


class StepError(HarnessError):
    """A step of `setup` failed, so nothing was learned about the target."""

    def __init__(self, cause: str, exit_code: int | None = None) -> None:
        super().__init__(cause)
        self.command_exit_code = exit_code


@dataclass
class _Started:
    label: str
    group: Guarded
    output: IO[bytes]

    @property
    def process(self) -> asyncio.subprocess.Process:
        return self.group.process


@asynccontextmanager
async def prepared(setup: Setup, folder: Path, secrets: Secrets, url: str = "") -> AsyncIterator["SetupSession"]:
    """Brings up the target, whose `url` may be known, and always tears it down. Leaves setup.json and setup.log."""
    with ExitStack() as files:
        session = SetupSession(setup, secrets, files, url)
        try:
            await session.bring_up()
            yield session
            await session.refuse_a_stand_in()
        finally:
            try:
                await session.tear_down()
            finally:
                await session.stop_background()
                session.save(folder)


class SetupSession:
    def __init__(self, setup: Setup, secrets: Secrets, files: ExitStack, url: str) -> None:
        self.record = SetupRecord(declared=bool(setup.uses_the_client or setup.health or setup.reset))
        self._setup = setup
        self._secrets = secrets
        self._files = files
        self._background: list[_Started] = []
        # What shows that the target is up, and which of that was so before its background commands started.
        self._signs = [*setup.health, *_listening_at(secrets.expand(url))]
        self._taken: list[HealthProbe] = []
        self._log: list[str] = []

    def actions(self) -> dict[str, Callable[[], Awaitable[None]]]:
        """What services may ask this machine to do in mid-run."""
        hooks = enumerate(self._setup.reset)
        return {reset_action(index): partial(self._reset, hook) for index, hook in hooks if hook.type == "command"}

    async def bring_up(self) -> None:
        for command in self._setup.commands:
            if command.background and not self._background:
                await self._refuse_a_running_target(command)
            record = await self._attempt(command)
            record.background = command.background
            self.record.commands.append(record)
            if not record.ok:
                raise HarnessError(self._scrub(f"setup command '{record.id}' failed: {record.error}"))
        for probe in self._setup.health:
            health = await self._await_health(probe)
            self.record.health.append(health)
            if not health.ok:
                raise HarnessError(self._scrub(f"setup health probe {health.target} failed: {health.error}"))
        await self.refuse_a_stand_in()

    async def refuse_a_stand_in(self) -> None:
        """A server that crashed is the target's failure, unless something that was there before answers for it."""
        if self._taken and (crashed := self._crashed()) and await self._passing(self._signs) == self._signs:
            cause = f"{self._last_words(crashed)}\n{self._taken[0].target} answered before it started, and still does."
            raise HarnessError(self._scrub(f"{cause} Stop what answers there if it is left from an earlier run."))

    async def tear_down(self) -> None:
        try:
            for command in self._setup.teardown:
                self.record.teardown.append(await self._attempt(command))
        except asyncio.CancelledError:
            left = (command.label for command in self._setup.teardown[len(self.record.teardown) :])
            warn(f"The teardown was cut short. These did not finish: {some(left)}.")
            raise

    async def stop_background(self) -> None:
        for started in reversed(self._background):
            await self._stop(started)

    def save(self, folder: Path) -> None:
        write_atomically(folder / "setup.json", self._scrub(self.record.to_json()))
        if self._log:
            write_atomically(folder / "setup.log", "".join(self._log))

    async def _refuse_a_running_target(self, command: Command) -> None:
        """If all that could show the start is there already, the run would test whatever that is."""
        self._taken = await self._passing(self._signs)
        if self._taken and self._taken == self._signs:
            raise HarnessError(
                self._scrub(
                    f"{self._taken[-1].target} answers before the setup command '{command.label}' has started. "
                    "Stop the process that is running there, or pass --skip-setup to test that one. "
                    "If it is another program, add a `health` probe that only this command makes pass."
                )
            )

    async def _passing(self, probes: list[HealthProbe]) -> list[HealthProbe]:
        passing = []
        for probe in probes:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(probe.timeout_seconds, GLANCE_SECONDS)):
                    passing += [] if await self._probe(probe) else [probe]
        return passing

    async def _reset(self, hook: ResetHook) -> None:
        await self._run(Command(command=hook.command, timeout_seconds=hook.timeout_seconds))

    async def _attempt(self, command: Command) -> CommandRecord:
        try:
            if command.background:
                self._background.append(await self._start(command))
                return CommandRecord(id=command.label, ok=True, pid=self._background[-1].process.pid)
            await self._run(command)
        except StepError as error:
            return CommandRecord(id=command.label, ok=False, exit_code=error.command_exit_code, error=str(error))
        return CommandRecord(id=command.label, ok=True, exit_code=0)

    async def _start(self, command: Command) -> _Started:
        expand = self._secrets.expand
        # A file, unlike a pipe, never fills up, and a daemon that inherits it holds nobody up.
        output = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        try:
            cwd = Path(expand(command.cwd)).expanduser() if command.cwd else None
            env = os.environ | {name: expand(value) for name, value in command.env.items()}
            group = await Guarded.start(command.command, cwd, env, output)
        except OSError as error:
            raise StepError(f"cannot start it: {error.strerror}: {error.filename}") from None
        self._note(command.label, shlex.join(command.command))
        return _Started(command.label, group, output)

    async def _run(self, command: Command) -> None:
        """Waits for the command. What it leaves running is its own affair, as with `docker compose up -d`."""
        started = await self._start(command)
        try:
            async with asyncio.timeout(command.timeout_seconds):
                code = await started.process.wait()
        except TimeoutError:
            cause = f"it did not end within {command.timeout_seconds:g} s"
            raise StepError(f"{cause}. Raise `timeout_seconds`, or give a server `background: true`.") from None
        finally:
            await (self._stop(started) if started.process.returncode is None else started.group.release())
        last_words = self._collect_output(started)
        if code:
            raise StepError(f"it exited with code {code}{last_words}", code)

    async def _stop(self, started: _Started) -> None:
        await started.group.stop()
        self._collect_output(started)

    async def _await_health(self, probe: HealthProbe) -> HealthRecord:
        began = time.monotonic()
        error: str | None = "no answer"
        with suppress(TimeoutError):
            async with asyncio.timeout(probe.timeout_seconds):
                while (error := await self._probe(probe)) and not self._crashed():
                    await asyncio.sleep(probe.interval_seconds)
        if error and (crashed := self._crashed()):
            error = self._last_words(crashed)
        elif error:
            error = f"not healthy after {probe.timeout_seconds:g} s: {error}"
        elapsed = round(time.monotonic() - began, 3)
        return HealthRecord(type=probe.type, target=probe.target, ok=not error, elapsed_seconds=elapsed, error=error)

    def _crashed(self) -> _Started | None:
        return next((started for started in self._background if started.process.returncode), None)

    def _last_words(self, crashed: _Started) -> str:
        code = crashed.process.returncode
        return f"background command '{crashed.label}' exited with code {code}{self._collect_output(crashed)}"

    async def _probe(self, probe: HealthProbe) -> str | None:
        """What is wrong, or None when the probe passes."""
        try:
            if probe.type == "http":
                return await _http_problem(self._secrets.expand(probe.url))
            if probe.type == "tcp":
                _, writer = await asyncio.open_connection(self._secrets.expand(probe.host), probe.port)
                writer.close()
            else:
                await self._run(Command(command=probe.command, timeout_seconds=probe.timeout_seconds))
        except (OSError, StepError) as error:
            return str(error)
        return None

    def _collect_output(self, started: _Started) -> str:
        """Logs what the process printed, and returns its last line as the end of a sentence."""
        if started.output.closed:
            return ""
        with started.output as output:
            output.seek(max(0, output.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
            text = self._scrub(output.read().decode(errors="replace")).strip()
        if not text:
            return ""
        self._note(started.label, f"output:\n{text}")
        return f": {text.splitlines()[-1][:300]}"

    def _note(self, label: str, text: str) -> None:
        self._log.append(self._scrub(f"{time.strftime('%H:%M:%S')} [{label}] {text}\n"))

    def _scrub(self, text: str) -> str:
        return SecretMarkers(self._secrets.values, nonce="0").scrub(text)


def _listening_at(url: str) -> list[HealthProbe]:
    """A probe of the target's own port, if a command on this machine could be what serves it."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.port and parts.hostname and re.fullmatch(r"localhost|127[\d.]+|::1|0\.0\.0\.0", parts.hostname):
            return [HealthProbe(type="tcp", host=parts.hostname, port=parts.port)]
    return []


async def _http_problem(url: str) -> str | None:
    import httpx

    try:
        # Streamed, since an SSE endpoint's body never ends.
        async with httpx.AsyncClient(trust_env=False, timeout=None) as client, client.stream("GET", url) as response:
            return None if response.status_code < 400 else f"HTTP {response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return str(error) or type(error).__name__

"""A program that is running in a sandbox."""

import asyncio
import contextlib
import time
from dataclasses import dataclass

from ghostlab_formats.errors import UsageError
from ghostlab_sandbox.channels import Channel
from ghostlab_sandbox.guest import frames

LONGEST_LINE = 64 * 1024 * 1024


class ProgramNotStartedError(UsageError):
    """The program or its working directory is missing, or the program is not executable."""


class LineTooLongError(ValueError):
    pass


@dataclass(frozen=True)
class Completed:
    exit_code: int
    stdout: str
    stderr: str
    """Its end, if it was longer than the cap."""
    timed_out: bool
    truncated: bool
    """Whether stdout passed the cap, upon which the program was killed."""
    duration_ms: float


class Process:
    def __init__(self, channel: Channel, stderr_limit: int) -> None:
        self._channel = channel
        self._stderr = bytearray()
        self._stderr_limit = stderr_limit
        self._unread = bytearray()
        self._stdin_is_open = True
        self._writing = asyncio.Lock()
        self.stderr_received = 0
        channel.on_stderr = self._keep_stderr

    @property
    def stderr_tail(self) -> str:
        """Never behind the stdout that has been read, and complete once the exit code is known."""
        return self.stderr_since(0)

    def stderr_since(self, received: int) -> str:
        """What has come since `stderr_received` had this value, as far as it is kept."""
        dropped = self.stderr_received - len(self._stderr)
        return self._stderr[max(0, received - dropped) :].decode(errors="replace")

    @property
    def exit_code(self) -> int | None:
        """128 + N after signal N, as in a shell."""
        return next((reply["exit_code"] for reply in self._channel.replies if "exit_code" in reply), None)

    async def write(self, data: bytes) -> None:
        """Waits while the program does not read. What is written after its exit is dropped."""
        async with self._writing:
            await self._channel.write(data)

    def close_stdin(self) -> None:
        if self._stdin_is_open:
            self._stdin_is_open = False
            self._channel.send(frames.EOF)

    async def read(self) -> bytes:
        """The next piece of stdout, or b"" at its end."""
        data, self._unread = bytes(self._unread), bytearray()
        return data or await self._channel.read()

    async def readline(self, limit: int = LONGEST_LINE) -> bytes:
        """The next line of stdout with its newline, or b"" at the end."""
        searched = 0
        while (end := self._unread.find(b"\n", searched) + 1) == 0 and len(self._unread) <= limit:
            searched = len(self._unread)
            if not (data := await self._channel.read()):
                break
            self._unread += data
        end = end or len(self._unread)
        if end > limit:
            raise LineTooLongError(f"a line of output is longer than {limit} bytes")
        line = bytes(self._unread[:end])
        del self._unread[:end]
        return line

    async def wait(self) -> int:
        exit_code: int = (await self._channel.reply(1))["exit_code"]
        return exit_code

    async def confirm_timeout(self, seconds: float) -> None:
        """Call this before blaming the program for `seconds` of silence: it raises if the lab was the silent one."""
        await self._channel.link.confirm_timeout(seconds)

    def terminate(self) -> None:
        self.send_signal(frames.TERM)

    def send_signal(self, number: int) -> None:
        """To the program's whole process group."""
        self._channel.send(frames.SIGNAL, b"%d" % number)

    async def kill(self) -> int:
        self.send_signal(frames.KILL)
        return await self.wait()

    async def stop(self, grace: float = 2) -> int:
        """Ends the program as a polite host would: closes its stdin, then terminates it, then kills it."""
        for ask in (self.close_stdin, self.terminate):
            ask()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(grace):
                    return await self.wait()
        return await self.kill()

    async def communicate(self, stdin: bytes, timeout: float | None, max_output: int) -> Completed:
        started = time.monotonic()
        feeding = asyncio.create_task(self._feed(stdin))
        stdout, timed_out = bytearray(), False
        try:
            async with asyncio.timeout(timeout):
                while len(stdout) <= max_output and (data := await self.read()):
                    stdout += data
                if len(stdout) <= max_output:
                    await self.wait()
        except TimeoutError:
            timed_out = True
        finally:
            feeding.cancel()
            if self.exit_code is None:
                self.send_signal(frames.KILL)
            await asyncio.gather(feeding, return_exceptions=True)
        if timed_out:
            await self.confirm_timeout(time.monotonic() - started)
        exit_code = await self.wait()
        self._channel.close()
        return Completed(
            exit_code=exit_code,
            stdout=stdout[:max_output].decode(errors="replace"),
            stderr=self.stderr_tail,
            timed_out=timed_out,
            truncated=len(stdout) > max_output,
            duration_ms=(time.monotonic() - started) * 1000,
        )

    async def _feed(self, stdin: bytes) -> None:
        await self.write(stdin)
        self.close_stdin()

    def _keep_stderr(self, data: bytes) -> None:
        self.stderr_received += len(data)
        self._stderr += data
        del self._stderr[: -self._stderr_limit]

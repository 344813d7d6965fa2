"""A server that runs in a sandbox and speaks one message a line."""

import asyncio
import contextlib
import json
import signal

from ghostlab_formats.document import JsonObject
from ghostlab_mcp.exchange import Failure
from ghostlab_mcp.inbox import MAX_MESSAGE_BYTES, TOO_LARGE, Inbox
from ghostlab_mcp.transports.stdout import StdoutReader
from ghostlab_mcp.waiting import ends_within
from ghostlab_sandbox import LineTooLongError, Process

_GRACE_SECONDS = 1
_LAST_WORDS_SECONDS = 5
_STDERR_LINES = 20
_STDERR_CHARACTERS = 3000


class StdioTransport:
    def __init__(self, process: Process, inbox: Inbox) -> None:
        self.process = process
        self._inbox = inbox

    @property
    def stderr(self) -> str:
        tail = self.process.stderr_tail.strip()
        if len(tail) > _STDERR_CHARACTERS:
            # Without its first word, which may be the end of a secret that the scrubber would not know.
            tail = "".join(tail[-_STDERR_CHARACTERS:].split(maxsplit=1)[1:])
        return "\n".join(tail.splitlines()[-_STDERR_LINES:])

    async def send(self, message: JsonObject) -> None:
        await self.process.write(json.dumps(message).encode() + b"\n")

    async def listen(self) -> None:
        reader = StdoutReader(self._inbox)
        try:
            while line := await self.process.readline(MAX_MESSAGE_BYTES):
                reader.read_line(line)
                await asyncio.sleep(0)  # A flood of lines must not keep time-outs from firing.
        except LineTooLongError:
            self._inbox.end(TOO_LARGE)
            return
        reader.flush()
        await ends_within(_LAST_WORDS_SECONDS, self.process.wait())
        self._inbox.end(Failure("crashed", f"The server {ending_of(self.process.exit_code)}", self.stderr))

    async def close(self, *, politely: bool) -> None:
        if politely:
            await self.process.stop(_GRACE_SECONDS)
        await self.process.kill()


def ending_of(exit_code: int | None) -> str:
    if exit_code is None:
        return "closed its stdout"
    with contextlib.suppress(ValueError):
        return f"was ended by {signal.Signals(exit_code - 128).name}"
    return f"exited with code {exit_code}"

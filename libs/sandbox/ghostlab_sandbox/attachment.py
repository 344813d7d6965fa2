"""The stream to a broker, which is the life of one sandbox."""

import asyncio
from collections.abc import AsyncIterator

from ghostlab_formats.errors import HarnessError, InterruptedWorkError, error_of_kind
from ghostlab_sandbox.channels import Link
from ghostlab_sandbox.guest import frames
from ghostlab_sandbox.routes import BROKER_GONE, Route
from ghostlab_wire.v1.sandbox_pb2 import AttachRequest, AttachResponse, SandboxOpening, SandboxReady

_RELEASE_SECONDS = 60


class Attachment:
    def __init__(self, broker: Route, opening: SandboxOpening) -> None:
        self.link = Link(self._send, self._confirm_timeout)
        self.broker_log = ""
        self._unsent = bytearray()
        self._wake_sender = asyncio.Event()
        self._released = False
        self._ready: SandboxReady | None = None
        self._answered = asyncio.Event()
        self._broker = broker
        self._pulse: asyncio.Task[None] | None = None
        self._receiving = asyncio.create_task(self._receive(opening))

    async def ready(self) -> SandboxReady:
        await self._answered.wait()
        self.link.raise_if_failed()
        assert self._ready
        self._pulse = asyncio.create_task(self.link.keep_alive())
        return self._ready

    async def release(self) -> None:
        """Returns when the sandbox is gone. Dropping the stream would end it too, but tell nothing."""
        self._released = True
        self._wake_sender.set()
        self.link.fail(HarnessError("The sandbox was used after its lease ended."))
        try:
            if self._pulse:
                self._pulse.cancel()
                await asyncio.wait([self._receiving], timeout=_RELEASE_SECONDS)
        finally:
            self._receiving.cancel()

    async def _confirm_timeout(self, seconds: float) -> None:
        self.link.raise_if_failed()
        if (stall := await self._broker.longest_stall(seconds + 1)) > seconds / 4:
            raise InterruptedWorkError(f"The sandbox broker stood still for {stall:.0f} s.")
        self.link.raise_if_failed()

    def _send(self, frame: bytes) -> None:
        self._unsent += frame
        self._wake_sender.set()

    async def _requests(self, opening: SandboxOpening) -> AsyncIterator[AttachRequest]:
        yield AttachRequest(opening=opening)
        while not self._released:
            if self._unsent:
                data = bytes(self._unsent[: frames.WINDOW])
                del self._unsent[: frames.WINDOW]
                yield AttachRequest(frames=data)
            else:
                self._wake_sender.clear()
                await self._wake_sender.wait()

    async def _receive(self, opening: SandboxOpening) -> None:
        try:
            await self._broker.attach(self._requests(opening), self._take)
        finally:
            self.link.fail(InterruptedWorkError(BROKER_GONE))
            self._answered.set()

    async def _take(self, response: AttachResponse) -> None:
        match response.WhichOneof("content"):
            case "frames":
                self._take_frames(response.frames)
            case "ready":
                self._ready = response.ready
            case "failure":
                self.link.fail(error_of_kind(response.failure.kind, response.failure.message))
            case "log":
                self.broker_log = response.log
        self._answered.set()

    def _take_frames(self, data: bytes) -> None:
        try:
            self.link.receive(data)
        except ValueError as error:
            self.link.fail(HarnessError(f"The sandbox's supervisor sent something unreadable: {error}"))
            self._receiving.cancel()

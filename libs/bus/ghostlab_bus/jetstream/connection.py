"""The connection to NATS: its streams, patience with outages, and wake-up signals."""

import asyncio
import base64
import hashlib
import json
import logging
import random
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

import nats.errors
from nats.aio.msg import Msg
from nats.js import api
from nats.js.errors import APIError, NoStreamResponseError, NotFoundError

from ghostlab_bus.jetstream.failover import FailoverClient
from ghostlab_formats.errors import InterruptedWorkError

WRONG_LAST_SEQUENCE = 10071
_NO_SUCH_MESSAGE = 10037
_STORAGE_FULL = {10002, 10023, 10028, 10047, 10077}
_SECRETS_SECONDS = 15 * 60
_API_SECONDS = 4
_MOST_UNREAD_SIGNALS = 1000

ResultT = TypeVar("ResultT")
log = logging.getLogger("ghostlab")


@dataclass(frozen=True, kw_only=True)
class NatsOptions:
    servers: list[str]
    user: str | None = None
    password: str | None = None
    replicas: int = 1
    retention_seconds: float = 7 * 86400
    heartbeat_seconds: float = 3
    patience_seconds: float = 45


def token(text: str) -> str:
    """Any id as one token of a subject."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


async def cancellably(operation: Awaitable[ResultT]) -> ResultT:
    """nats-py loses a cancellation that comes together with a reply, as `wait_for` does before Python 3.12."""
    task = asyncio.current_task()
    assert task
    before = task.cancelling()
    try:
        return await operation
    finally:
        if task.cancelling() > before:
            raise asyncio.CancelledError


class NatsConnection:
    def __init__(self, options: NatsOptions) -> None:
        self.options = options
        self.client = FailoverClient()
        self._probing: asyncio.Task[None] | None = None
        self.jetstream = self.client.jetstream(timeout=_API_SECONDS)

    async def open(self) -> None:
        await self.client.connect(
            random.sample(self.options.servers, len(self.options.servers)),
            # In turn, so that the node which has just failed comes last.
            dont_randomize=True,
            user=self.options.user,
            password=self.options.password,
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            # A paused server keeps its socket open: only missed pings show that it is gone.
            ping_interval=2,
            max_outstanding_pings=3,
            pending_size=64 * 1024 * 1024,
            error_cb=self._log_error,
        )
        await self.patiently(self._create_streams)
        if self.options.replicas > 1:
            self._probing = asyncio.create_task(self.client.leave_isolated_nodes())

    async def close(self) -> None:
        if self._probing:
            self._probing.cancel()
        await self.client.close()

    async def patiently(self, operation: Callable[[], Awaitable[ResultT]]) -> ResultT:
        """Repeats an idempotent operation through elections, restarts and a full disk, up to a deadline."""
        deadline = time.monotonic() + self.options.patience_seconds
        while True:
            try:
                return await cancellably(operation())
            except (nats.errors.Error, TimeoutError) as error:
                if time.monotonic() > deadline or self.client.is_closed:
                    raise InterruptedWorkError(_describe(error)) from error
                await asyncio.sleep(0.25)
                # A lone server forgets its memory-backed stream when it restarts.
                if isinstance(error, NoStreamResponseError | NotFoundError):
                    with suppress(nats.errors.Error, TimeoutError):
                        await self._create_streams()

    async def publish_once(self, subject: str, payload: bytes, headers: dict[str, str], after: int = 0) -> int:
        """Stores the message only if the subject's last sequence is `after`, and returns its own. 0 stands for none."""
        expectation = {api.Header.EXPECTED_LAST_SUBJECT_SEQUENCE.value: str(after)}

        async def publish() -> int:
            try:
                return (await self.jetstream.publish(subject, payload, headers=headers | expectation)).seq
            except APIError as error:
                if error.err_code != WRONG_LAST_SEQUENCE:
                    raise
                return 0

        return await self.patiently(publish)

    async def read(self, stream: str, **query: str | int) -> tuple[int, bytes] | None:
        """A message's sequence and payload, from the stream's leader. `get_msg` would parse its headers too."""
        subject, request = f"{api.DEFAULT_PREFIX}.STREAM.MSG.GET.{stream}", json.dumps(query).encode()

        async def ask() -> tuple[int, bytes] | None:
            reply = json.loads((await self.client.request(subject, request, _API_SECONDS)).data)
            if error := reply.get("error"):
                if error.get("err_code") == _NO_SUCH_MESSAGE:
                    return None
                APIError.from_error(error)
            return reply["message"]["seq"], base64.b64decode(reply["message"].get("data", ""))

        return await self.patiently(ask)

    async def signal(self, subject: str, news: bytes = b"") -> None:
        with suppress(nats.errors.Error):
            await cancellably(self.client.publish(f"ghostlab.signal.{subject}", news))

    @asynccontextmanager
    async def signals(self, subject: str) -> AsyncIterator[Callable[[], Awaitable[list[bytes]]]]:
        """Yields a function that waits for a signal, and gives the news of the latest ones.

        Signals can be lost, so it also returns after a while, with no news.
        """
        signalled, unread = asyncio.Event(), deque[bytes](maxlen=_MOST_UNREAD_SIGNALS)

        async def on_signal(message: Msg) -> None:
            unread.append(message.data)
            signalled.set()

        async def next_signal() -> list[bytes]:
            with suppress(TimeoutError):
                async with asyncio.timeout(self.options.heartbeat_seconds):
                    await signalled.wait()
            signalled.clear()
            return [unread.popleft() for _ in range(len(unread))]

        subscription = await self.patiently(lambda: self.client.subscribe(f"ghostlab.signal.{subject}", cb=on_signal))
        try:
            yield next_signal
        finally:
            with suppress(nats.errors.Error):
                await cancellably(subscription.unsubscribe())

    async def _create_streams(self) -> None:
        """A stream that is added again during an election gets a catch-up subject that its leader may not hear."""
        for wanted in _streams(self.options):
            try:
                found = (await self.jetstream.stream_info(str(wanted.name))).config
            except NotFoundError:
                await self.jetstream.add_stream(wanted)
            else:
                if (found.num_replicas, found.max_age) != (wanted.num_replicas, wanted.max_age):
                    await self.jetstream.update_stream(wanted)

    async def _log_error(self, error: Exception) -> None:
        log.warning("NATS connection trouble", extra={"error": repr(error)})


def _streams(options: NatsOptions) -> list[api.StreamConfig]:
    def stream(name: str, **particulars: object) -> api.StreamConfig:
        common = api.StreamConfig(
            name=f"ghostlab-{name}",
            subjects=[f"ghostlab.{name}.>"],
            num_replicas=options.replicas,
            max_age=options.retention_seconds,
            storage=api.StorageType.FILE,
        )
        return common.evolve(**particulars)

    return [
        stream("work", retention=api.RetentionPolicy.WORK_QUEUE),
        stream("events"),
        *(stream(bucket, max_msgs_per_subject=1) for bucket in ("state", "results", "chunks")),
        stream("secrets", max_msgs_per_subject=1, storage=api.StorageType.MEMORY, max_age=_SECRETS_SECONDS),
    ]


def _describe(error: Exception) -> str:
    if isinstance(error, APIError) and error.err_code in _STORAGE_FULL:
        return f'The lab\'s storage is full: NATS says "{error.description}". Free some space on its disk.'
    return f"NATS is not reachable, or cannot store messages because its disk is full ({error})."

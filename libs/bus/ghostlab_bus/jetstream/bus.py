"""The bus that `ghostlab up` and the Helm chart use."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import nats.errors
from nats.aio.msg import Msg

from ghostlab_bus.base import Bus, Consumer, Headers, Responder, Subscription
from ghostlab_bus.jetstream.connection import NatsConnection, NatsOptions, cancellably, token
from ghostlab_bus.jetstream.durable import STREAM, consumer_name
from ghostlab_bus.jetstream.event_log import NatsEventLog
from ghostlab_bus.jetstream.key_value import NatsKeyValue
from ghostlab_bus.jetstream.work_queue import WorkQueue
from ghostlab_bus.slots import SlottedSubscription
from ghostlab_formats.errors import InterruptedWorkError

log = logging.getLogger("ghostlab")


class NatsBus(Bus):
    system = "nats"

    def __init__(self, connection: NatsConnection) -> None:
        self._connection = connection
        self.state = NatsKeyValue(connection, "state")
        self.results = NatsKeyValue(connection, "results")
        self.chunks = NatsKeyValue(connection, "chunks")
        self.secrets = NatsKeyValue(connection, "secrets")
        self.events = NatsEventLog(connection)

    @classmethod
    async def connect(cls, options: NatsOptions) -> "NatsBus":
        connection = NatsConnection(options)
        await connection.open()
        return cls(connection)

    @property
    def connected(self) -> bool:
        return self._connection.client.is_connected

    async def enqueue(self, queue: str, key: str, payload: bytes, headers: Headers) -> None:
        await self._connection.publish_once(f"ghostlab.work.{queue}.{token(key)}", payload, dict(headers))

    async def consume(self, queue: str, slots: int, consumer: Consumer) -> Subscription:
        work_queue = WorkQueue(self._connection, self.state, queue, consumer)
        await work_queue.open()
        return SlottedSubscription(slots, work_queue.take, work_queue.process)

    async def waiting(self, queue: str) -> int:
        jetstream = self._connection.jetstream
        info = await self._connection.patiently(lambda: jetstream.consumer_info(STREAM, consumer_name(queue)))
        return info.num_pending or 0

    async def request(self, subject: str, payload: bytes, timeout: float, headers: Headers | None = None) -> bytes:
        try:
            reply = await cancellably(
                self._connection.client.request(
                    f"ghostlab.request.{subject}", payload, timeout, headers=dict(headers or {}) or None
                )
            )
        except TimeoutError:
            raise
        except nats.errors.Error as error:
            raise InterruptedWorkError(f"No service answers {subject}.") from error
        return reply.data

    @asynccontextmanager
    async def answering(self, subject: str, responder: Responder) -> AsyncIterator[None]:
        answers: set[asyncio.Task[None]] = set()

        async def answer(message: Msg) -> None:
            try:
                await self._connection.client.publish(
                    message.reply, await responder(message.data, message.headers or {})
                )
            except Exception:
                log.exception("request failed", extra={"subject": subject})

        async def on_request(message: Msg) -> None:
            task = asyncio.create_task(answer(message))
            answers.add(task)
            task.add_done_callback(answers.discard)

        client = self._connection.client
        subscription = await client.subscribe(f"ghostlab.request.{subject}", queue="replicas", cb=on_request)
        await self._connection.patiently(client.flush)
        try:
            yield
        finally:
            with suppress(nats.errors.Error):
                await subscription.unsubscribe()
            for task in answers:
                task.cancel()

    async def close(self) -> None:
        await self._connection.close()

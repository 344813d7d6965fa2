"""One work queue: a pull consumer, with heartbeats and ownership of the items in hand."""

import asyncio
import logging
from contextlib import suppress

import nats.errors
from nats.aio.msg import Msg
from nats.js import JetStreamContext

from ghostlab_bus.base import Consumer, Delivery, KeyValue
from ghostlab_bus.jetstream.connection import NatsConnection, cancellably
from ghostlab_bus.jetstream.durable import STREAM, Durable
from ghostlab_formats.errors import InterruptedWorkError

log = logging.getLogger("ghostlab")


class WorkQueue:
    """NATS accepts heartbeats from a worker that it has replaced, so ownership is kept apart.

    Whoever gets an item a second time writes its delivery number as the owner. An earlier holder sees that at its next
    heartbeat, and stops. Work that is delivered once pays nothing for this.
    """

    _pull: JetStreamContext.PullSubscription

    def __init__(self, connection: NatsConnection, owners: KeyValue, queue: str, consumer: Consumer) -> None:
        self._connection = connection
        self._owners = owners
        self._queue = queue
        self._consumer = consumer
        self._durable = Durable(connection, queue)
        self._heartbeat_seconds = connection.options.heartbeat_seconds

    async def open(self) -> None:
        await self._connection.patiently(self._durable.create)
        self._pull = await self._connection.jetstream.pull_subscribe_bind(self._durable.name, STREAM)

    async def take(self) -> Msg:
        while True:
            try:
                message = (await cancellably(self._pull.fetch(1, timeout=self._heartbeat_seconds)))[0]
            except TimeoutError:
                pass
            except nats.errors.Error:
                await asyncio.sleep(0.25)
            else:
                self._durable.note_alive()
                return message
            with suppress(nats.errors.Error, TimeoutError):
                await self._durable.renew_if_lost()

    async def process(self, message: Msg) -> None:
        number = message.metadata.num_delivered
        owner_key = f"owner/{message.metadata.sequence.stream}"
        working = asyncio.create_task(self._work(message, owner_key, number))
        heartbeats = asyncio.create_task(self._beat(message))
        superseded = asyncio.create_task(self._until_superseded(owner_key, number))
        try:
            await asyncio.wait([working, superseded], return_when=asyncio.FIRST_COMPLETED)
        finally:
            replaced = superseded.done()
            for task in (working, heartbeats, superseded):
                task.cancel()
            if not working.done():
                await asyncio.wait([working])
            await self._settle(message, working, replaced)

    async def _work(self, message: Msg, owner_key: str, number: int) -> None:
        if number > 1:
            await self._claim(owner_key, number)
        await self._consumer(Delivery(message.data, message.headers or {}, number))

    async def _claim(self, owner_key: str, number: int) -> None:
        value = str(number).encode()
        while not await self._owners.create(owner_key, value):
            owner = await self._owners.get(owner_key)
            if owner and (int(owner.value) >= number or await self._owners.update(owner_key, value, owner.revision)):
                return

    async def _beat(self, message: Msg) -> None:
        while True:
            await asyncio.sleep(self._heartbeat_seconds)
            with suppress(nats.errors.Error):
                await cancellably(message.in_progress())

    async def _until_superseded(self, owner_key: str, number: int) -> None:
        while True:
            await asyncio.sleep(self._heartbeat_seconds)
            with suppress(InterruptedWorkError):
                owner = await self._owners.get(owner_key)
                if owner and int(owner.value) > number:
                    return

    async def _settle(self, message: Msg, working: asyncio.Task[None], replaced: bool) -> None:
        with suppress(nats.errors.Error):
            if working.cancelled():
                if not replaced:
                    await message.nak()
            elif error := working.exception():
                log.error("work item failed", extra={"queue": self._queue}, exc_info=error)
                await message.nak(delay=self._heartbeat_seconds / 3)
            else:
                await message.ack()

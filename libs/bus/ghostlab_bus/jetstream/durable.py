"""A work queue's durable consumer in NATS, which is made anew if NATS loses it."""

import logging
import time
from collections.abc import Awaitable
from contextlib import suppress

import nats.errors
from nats.js import api
from nats.js.errors import NotFoundError

from ghostlab_bus.jetstream.connection import NatsConnection, cancellably

STREAM = "ghostlab-work"
_MISSED_HEARTBEATS = 4

log = logging.getLogger("ghostlab")


def consumer_name(queue: str) -> str:
    return queue.replace(".", "-")


class Durable:
    """After a node's failure a consumer can stay without a leader for good, and to a worker that looks like no work.

    The stream keeps each item until it is acknowledged, so a new consumer delivers all that is unfinished.
    """

    def __init__(self, connection: NatsConnection, queue: str) -> None:
        self.name = consumer_name(queue)
        self._connection = connection
        self._queue = queue
        self._ack_seconds = connection.options.heartbeat_seconds * _MISSED_HEARTBEATS
        self.note_alive()

    async def create(self) -> None:
        config = api.ConsumerConfig(
            durable_name=self.name,
            filter_subject=f"ghostlab.work.{self._queue}.*",
            ack_policy=api.AckPolicy.EXPLICIT,
            ack_wait=self._ack_seconds,
            # Past a limit the item would stay in the stream and hang its run. The worker has a limit of its own.
            max_deliver=-1,
            max_ack_pending=-1,
        )
        await self._connection.jetstream.add_consumer(STREAM, config)

    def note_alive(self) -> None:
        self._checked_at = time.monotonic()
        self._lost_at: float | None = None

    async def renew_if_lost(self) -> None:
        """For a worker that gets nothing. A consumer has as long to come back as NATS itself has."""
        if time.monotonic() - self._checked_at < self._ack_seconds:
            return
        jetstream = self._connection.jetstream
        is_led = await self._has_leader(jetstream.consumer_info(STREAM, self.name))
        # In an outage or a partition the stream has no leader either, which says nothing about the consumer.
        if is_led or not await self._has_leader(jetstream.stream_info(STREAM)):
            self.note_alive()
            return
        self._checked_at = time.monotonic()
        if self._lost_at is None:
            self._lost_at = self._checked_at
        elif self._checked_at - self._lost_at > self._connection.options.patience_seconds:
            await self._renew()

    async def _renew(self) -> None:
        log.warning("NATS lost a queue's consumer, so it is made anew", extra={"queue": self._queue})
        # A leaderless consumer may be deleted with no reply.
        with suppress(NotFoundError, TimeoutError):
            await cancellably(self._connection.jetstream.delete_consumer(STREAM, self.name))
        await cancellably(self.create())
        self.note_alive()

    async def _has_leader(self, asking: Awaitable[api.ConsumerInfo | api.StreamInfo]) -> bool:
        with suppress(nats.errors.Error, TimeoutError):
            info = await cancellably(asking)
            return self._connection.options.replicas == 1 or bool(info.cluster and info.cluster.leader)
        return False

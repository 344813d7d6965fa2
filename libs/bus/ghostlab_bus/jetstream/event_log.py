"""The events of all runs, in one stream."""

import math
from collections.abc import AsyncGenerator

from ghostlab_bus.base import EventLog, LogRecord
from ghostlab_bus.jetstream.connection import NatsConnection, token

_LARGEST_NEWS = 32 * 1024


class NatsEventLog(EventLog):
    """Readers ask for the next message by sequence. With no consumer on the server, a failover cannot open a gap.

    A signal carries its event. That spares a reader the request, if it has the very next sequence number.
    """

    def __init__(self, connection: NatsConnection) -> None:
        self._connection = connection

    async def append(self, run_id: str, kind: str, key: str, payload: bytes) -> bool:
        sequence = await self._connection.publish_once(_subject(run_id, kind, key), payload, {})
        news = sequence.to_bytes(8) + (payload if len(payload) <= _LARGEST_NEWS else b"")
        await self._connection.signal(f"events.{token(run_id)}.{kind}", news)
        return bool(sequence)

    async def find(self, run_id: str, kind: str, key: str) -> LogRecord | None:
        return await self._next(_subject(run_id, kind, key), 0)

    async def read(
        self, run_id: str | None = None, kind: str | None = None, *, after: int = 0, follow: bool = False
    ) -> AsyncGenerator[LogRecord, None]:
        wanted = f"events.{'*' if run_id is None else token(run_id)}.{kind or '*'}"
        heard: dict[int, bytes] = {}
        stored_up_to = math.inf
        async with self._connection.signals(wanted) as next_signal:
            while True:
                if payload := heard.get(after + 1):
                    after += 1
                    yield LogRecord(after, payload)
                elif after < stored_up_to and (record := await self._next(f"ghostlab.{wanted}.*", after)):
                    after = record.sequence
                    yield record
                elif follow:
                    heard = {int.from_bytes(news[:8]): news[8:] for news in await next_signal()}
                    # With no news, or that of an append that found its event there, only the stream can tell.
                    stored_up_to = math.inf if not heard or 0 in heard else max(heard)
                else:
                    return

    async def _next(self, subjects: str, after: int) -> LogRecord | None:
        found = await self._connection.read("ghostlab-events", seq=after + 1, next_by_subj=subjects)
        return LogRecord(*found) if found else None


def _subject(run_id: str, kind: str, key: str) -> str:
    return f"ghostlab.events.{token(run_id)}.{kind}.{token(key)}"

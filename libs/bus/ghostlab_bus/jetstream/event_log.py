"""The events of all runs, in one stream."""

from collections.abc import AsyncGenerator

from ghostlab_bus.base import EventLog, LogRecord
from ghostlab_bus.jetstream.connection import NatsConnection, token


class NatsEventLog(EventLog):
    """Readers ask for the next message by sequence. With no consumer on the server, a failover cannot open a gap."""

    def __init__(self, connection: NatsConnection) -> None:
        self._connection = connection

    async def append(self, run_id: str, kind: str, key: str, payload: bytes) -> bool:
        appended = await self._connection.publish_once(_subject(run_id, kind, key), payload, {})
        await self._connection.signal(f"events.{token(run_id)}")
        return appended

    async def find(self, run_id: str, kind: str, key: str) -> LogRecord | None:
        return await self._next(_subject(run_id, kind, key), 0)

    async def read(
        self, run_id: str | None = None, kind: str | None = None, *, after: int = 0, follow: bool = False
    ) -> AsyncGenerator[LogRecord, None]:
        run = "*" if run_id is None else token(run_id)
        subjects = f"ghostlab.events.{run}.{kind or '*'}.*"
        async with self._connection.signals(f"events.{run}") as next_signal:
            while True:
                if record := await self._next(subjects, after):
                    after = record.sequence
                    yield record
                elif follow:
                    await next_signal()
                else:
                    return

    async def _next(self, subjects: str, after: int) -> LogRecord | None:
        found = await self._connection.read("ghostlab-events", seq=after + 1, next_by_subj=subjects)
        return LogRecord(*found) if found else None


def _subject(run_id: str, kind: str, key: str) -> str:
    return f"ghostlab.events.{token(run_id)}.{kind}.{token(key)}"

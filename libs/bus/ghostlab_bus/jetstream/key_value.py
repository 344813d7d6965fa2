"""A key-value bucket: a stream that keeps the last message of each subject."""

from ghostlab_bus.base import Entry, KeyValue, Requester
from ghostlab_bus.jetstream.connection import NatsConnection, token


class NatsKeyValue(KeyValue):
    """Reads go to the stream's leader, so a write that was acknowledged is always seen."""

    def __init__(self, connection: NatsConnection, bucket: str) -> None:
        self._connection = connection
        self._bucket = bucket
        self._stream = f"ghostlab-{bucket}"

    async def get(self, key: str) -> Entry | None:
        found = await self._connection.read(self._stream, last_by_subj=self._subject(key))
        return Entry(value=found[1], revision=found[0]) if found else None

    async def put(self, key: str, value: bytes) -> None:
        await self._connection.patiently(lambda: self._connection.jetstream.publish(self._subject(key), value))

    async def create(self, key: str, value: bytes) -> bool:
        created = bool(await self._connection.publish_once(self._subject(key), value, {}))
        # The stored value goes with the signal, which spares each waiter a read.
        await self._connection.signal(f"{self._bucket}.{token(key)}", value if created else b"")
        return created

    async def update(self, key: str, value: bytes, revision: int) -> bool:
        return bool(await self._connection.publish_once(self._subject(key), value, {}, after=revision))

    async def delete(self, key: str) -> None:
        jetstream = self._connection.jetstream
        await self._connection.patiently(lambda: jetstream.purge_stream(self._stream, subject=self._subject(key)))

    async def wait(self, key: str, if_absent: Requester | None = None, *, is_new: bool = False) -> bytes:
        async with self._connection.signals(f"{self._bucket}.{token(key)}") as next_signal:
            entry = None if is_new else await self.get(key)
            if if_absent and entry is None:
                await if_absent()
            while entry is None:
                if value := next(filter(None, await next_signal()), None):
                    return value
                entry = await self.get(key)
        return entry.value

    def _subject(self, key: str) -> str:
        return f"ghostlab.{self._bucket}.{token(key)}"

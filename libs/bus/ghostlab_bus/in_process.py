"""The bus of the embedded lab. It keeps nothing once the process ends."""

import asyncio
import contextvars
import itertools
import logging
import tempfile
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO

from ghostlab_bus.base import (
    Bus,
    Consumer,
    Delivery,
    Entry,
    EventLog,
    Headers,
    KeyValue,
    LogRecord,
    Requester,
    Responder,
    Subscription,
)
from ghostlab_bus.slots import SlottedSubscription
from ghostlab_formats.errors import InterruptedWorkError

_Stored = Callable[[], bytes]
_Keep = Callable[[bytes], _Stored]

log = logging.getLogger("ghostlab")


@dataclass(slots=True)
class _Spooled:
    file: IO[bytes]
    offset: int
    size: int

    def __call__(self) -> bytes:
        self.file.seek(self.offset)
        return self.file.read(self.size)


class _Spool:
    """A nameless temporary file, so that memory does not grow with the size of a run."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self._size = 0

    def keep(self, value: bytes) -> _Stored:
        offset, self._size = self._size, self._size + len(value)
        self.file.seek(offset)
        self.file.write(value)
        return _Spooled(self.file, offset, len(value))


def _keep_in_memory(value: bytes) -> _Stored:
    return lambda: value


class _KeyValue(KeyValue):
    def __init__(self, keep: _Keep) -> None:
        self._keep = keep
        self._entries: dict[str, tuple[_Stored, int]] = {}
        self._awaited: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._revisions = itertools.count(1)

    async def get(self, key: str) -> Entry | None:
        found = self._entries.get(key)
        return Entry(found[0](), found[1]) if found else None

    async def put(self, key: str, value: bytes) -> None:
        self._entries[key] = (self._keep(value), next(self._revisions))
        if written := self._awaited.pop(key, None):
            written.set()

    async def create(self, key: str, value: bytes) -> bool:
        absent = key not in self._entries
        if absent:
            await self.put(key, value)
        return absent

    async def update(self, key: str, value: bytes, revision: int) -> bool:
        unchanged = key in self._entries and self._entries[key][1] == revision
        if unchanged:
            await self.put(key, value)
        return unchanged

    async def delete(self, key: str) -> None:
        self._entries.pop(key, None)

    async def wait(self, key: str, if_absent: Requester | None = None, *, is_new: bool = False) -> bytes:
        if if_absent and key not in self._entries:
            await if_absent()
        while (entry := await self.get(key)) is None:
            await self._awaited[key].wait()
        return entry.value


class _EventLog(EventLog):
    def __init__(self, keep: _Keep) -> None:
        self._keep = keep
        self._events: list[tuple[str, str, _Stored]] = []
        self._sequences: dict[tuple[str, str, str], int] = {}
        self._grew = asyncio.Event()

    async def append(self, run_id: str, kind: str, key: str, payload: bytes) -> bool:
        if (run_id, kind, key) in self._sequences:
            return False
        self._events.append((run_id, kind, self._keep(payload)))
        self._sequences[run_id, kind, key] = len(self._events)
        self._grew.set()
        self._grew = asyncio.Event()
        return True

    async def find(self, run_id: str, kind: str, key: str) -> LogRecord | None:
        sequence = self._sequences.get((run_id, kind, key))
        return LogRecord(sequence, self._events[sequence - 1][2]()) if sequence else None

    async def read(
        self, run_id: str | None = None, kind: str | None = None, *, after: int = 0, follow: bool = False
    ) -> AsyncGenerator[LogRecord, None]:
        for index in itertools.count(after):
            while index >= len(self._events):
                if not follow:
                    return
                await self._grew.wait()
            its_run, its_kind, payload = self._events[index]
            if run_id in (None, its_run) and kind in (None, its_kind):
                yield LogRecord(index + 1, payload())


class InProcessBus(Bus):
    system = "in_process"

    def __init__(self, on_demand: Callable[[str], Awaitable[None]] | None = None) -> None:
        """`on_demand` hears of each queue or subject before it is used, and may start the service behind it."""
        self._on_demand = on_demand
        self._spool = _Spool()
        self.state = _KeyValue(_keep_in_memory)
        self.secrets = _KeyValue(_keep_in_memory)
        self.results = _KeyValue(self._spool.keep)
        self.chunks = _KeyValue(self._spool.keep)
        self.events = _EventLog(self._spool.keep)
        self._queues: defaultdict[str, asyncio.Queue[tuple[str, Delivery]]] = defaultdict(asyncio.Queue)
        self._unfinished: set[tuple[str, str]] = set()
        self._responders: dict[str, tuple[Responder, contextvars.Context]] = {}

    async def enqueue(self, queue: str, key: str, payload: bytes, headers: Headers) -> None:
        if self._on_demand:
            await self._on_demand(queue)
        if (queue, key) not in self._unfinished:
            self._unfinished.add((queue, key))
            self._queues[queue].put_nowait((key, Delivery(payload, headers, 1)))

    async def consume(self, queue: str, slots: int, consumer: Consumer) -> Subscription:
        return SlottedSubscription(slots, self._queues[queue].get, partial(self._process, queue, consumer))

    async def waiting(self, queue: str) -> int:
        return self._queues[queue].qsize()

    async def request(self, subject: str, payload: bytes, timeout: float, headers: Headers | None = None) -> bytes:
        if self._on_demand:
            await self._on_demand(subject)
        if subject not in self._responders:
            raise InterruptedWorkError(f"No service answers {subject}.")
        responder, context = self._responders[subject]

        async def answer() -> bytes:
            return await responder(payload, headers or {})

        async with asyncio.timeout(timeout):
            return await asyncio.create_task(answer(), context=context.copy())

    @asynccontextmanager
    async def answering(self, subject: str, responder: Responder) -> AsyncIterator[None]:
        self._responders[subject] = (responder, contextvars.copy_context())
        try:
            yield
        finally:
            del self._responders[subject]

    async def close(self) -> None:
        self._spool.file.close()

    async def _process(self, queue: str, consumer: Consumer, item: tuple[str, Delivery]) -> None:
        key, delivery = item
        done = False
        try:
            await consumer(delivery)
            done = True
        except Exception:
            log.exception("work item failed", extra={"queue": queue})
        finally:
            if done:
                self._unfinished.discard((queue, key))
            else:
                self._queues[queue].put_nowait((key, delivery._replace(number=delivery.number + 1)))

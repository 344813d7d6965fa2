"""All that is stored about one run: its work items, results, events, secrets and flags."""

import json
import time
import uuid
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing

from ghostlab_bus.base import Bus, LogRecord, Requester
from ghostlab_bus.blobs import Blobs
from ghostlab_runtime import tracing
from ghostlab_wire.v1.events_pb2 import Event, Span, SpansRecorded
from ghostlab_wire.v1.work_pb2 import WorkItem, WorkResult


class RunStore:
    def __init__(self, bus: Bus, run_id: str) -> None:
        self.run_id = run_id
        self.blobs = Blobs(bus.chunks)
        self._bus = bus

    async def enqueue(self, item: WorkItem) -> None:
        payload = await self.blobs.pack(item.SerializeToString())
        with tracing.messaging_span(self._bus.system, "send", item.operation):
            await self._bus.enqueue(item.operation, self._key(item.key), payload, tracing.headers())

    async def result(self, key: str) -> WorkResult | None:
        entry = await self._bus.results.get(self._key(key))
        return WorkResult.FromString(await self.blobs.unpack(entry.value)) if entry else None

    async def wait_for_result(
        self, key: str, if_absent: Requester | None = None, *, is_new: bool = False
    ) -> WorkResult:
        stored = await self._bus.results.wait(self._key(key), if_absent, is_new=is_new)
        return WorkResult.FromString(await self.blobs.unpack(stored))

    async def store_result(self, key: str, result: WorkResult) -> WorkResult:
        """Returns the result that won: this one, unless another was stored first."""
        if await self._bus.results.create(self._key(key), await self.blobs.pack(result.SerializeToString())):
            return result
        return await self.wait_for_result(key)

    async def emit(self, event: Event, key: str | None = None) -> bool:
        """Appends the event, unless one of its type was already emitted under `key`."""
        event.run_id = self.run_id
        event.time.FromNanoseconds(time.time_ns())
        event.traceparent = tracing.trace_context().get("traceparent", "")
        payload = await self.blobs.pack(event.SerializeToString())
        return await self._bus.events.append(
            self.run_id, str(event.WhichOneof("detail")), uuid.uuid4().hex if key is None else key, payload
        )

    async def emit_spans(self, spans: list[Span]) -> None:
        """Emits the spans, and empties the list."""
        if spans:
            event = Event(spans_recorded=SpansRecorded(spans=spans))
            spans.clear()
            await self.emit(event)

    async def event(self, kind: str, key: str = "") -> Event | None:
        """The run's own events, its start and its end, have the empty key."""
        record = await self._bus.events.find(self.run_id, kind, key)
        return await _event_in(record, self.blobs) if record else None

    async def note_first_try(self) -> bool:
        """True once for a run. A delivery's number would not do, since a failover can lose the count."""
        return await self._bus.state.create(self._key("tried"), b"yes")

    async def cancel(self, reason: str) -> None:
        await self._bus.state.create(self._key("cancelled"), reason.encode())

    async def wait_for_cancellation(self) -> str:
        return (await self._bus.state.wait(self._key("cancelled"))).decode()

    async def mark_client_present(self) -> None:
        await self._bus.state.put(self._key("client"), b"present")

    async def client_presence(self) -> int:
        """A number that changes each time that the client shows itself."""
        entry = await self._bus.state.get(self._key("client"))
        return entry.revision if entry else 0

    async def keep_secrets(self, secrets: Mapping[str, str]) -> None:
        if secrets:
            await self._bus.secrets.put(self.run_id, json.dumps(dict(secrets)).encode())

    async def wait_for_secrets(self) -> dict[str, str]:
        secrets: dict[str, str] = json.loads(await self._bus.secrets.wait(self.run_id))
        return secrets

    async def latest_secrets(self) -> dict[str, str]:
        entry = await self._bus.secrets.get(self.run_id)
        secrets: dict[str, str] = json.loads(entry.value) if entry else {}
        return secrets

    async def forget_secrets(self) -> None:
        await self._bus.secrets.delete(self.run_id)

    def _key(self, key: str) -> str:
        return f"{self.run_id}/{key}"


async def read_events(
    bus: Bus, run_id: str | None = None, kind: str | None = None, *, after: int = 0, follow: bool = False
) -> AsyncGenerator[Event, None]:
    blobs = Blobs(bus.chunks)
    async with aclosing(bus.events.read(run_id, kind, after=after, follow=follow)) as records:
        async for record in records:
            yield await _event_in(record, blobs)


async def _event_in(record: LogRecord, blobs: Blobs) -> Event:
    event = Event.FromString(await blobs.unpack(record.payload))
    event.sequence = record.sequence
    return event

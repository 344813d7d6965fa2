"""Events as they leave the lab."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Collection
from contextlib import aclosing

from ghostlab_bus.base import Bus
from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.secrets import SEAL_OPENING, name_seals, name_seals_in_json
from ghostlab_runtime import tracing
from ghostlab_runtime.run_store import RunStore, read_events
from ghostlab_wire.v1.events_pb2 import Event, Span

TYPES = [field.name for field in Event.DESCRIPTOR.oneofs_by_name["detail"].fields]
_DEFAULT_TYPES = ("run_started", "case_started", "case_finished", "run_finished")
_BATCH_SECONDS = 0.05
_BATCH_BYTES = 256 * 1024


async def delivered_events(
    bus: Bus, run_id: str | None, types: Collection[str], after: int, follow: bool
) -> AsyncGenerator[Event, None]:
    """Events with `${NAME}` in place of each sealed secret. Those of one run end with that run."""
    if run_id and (last := await RunStore(bus, run_id).event("run_finished")) and last.sequence <= after:
        return
    only = next(iter(types)) if len(types) == 1 and not run_id else None
    async with aclosing(read_events(bus, run_id, only, after=after, follow=follow)) as events:
        async for event in events:
            if event.WhichOneof("detail") in types:
                yield _with_seals_named(event)
            if run_id and event.HasField("run_finished"):
                return


def chosen_types(types: Collection[str]) -> set[str]:
    if unknown := sorted(set(types) - set(TYPES)):
        raise UsageError(f"There is no event type {unknown[0][:80]!r}. The types are: {', '.join(TYPES)}.")
    return set(types or _DEFAULT_TYPES)


async def in_batches(events: AsyncIterator[Event]) -> AsyncGenerator[list[Event], None]:
    """Events that come close together, since a message costs more than an event does. The last are not held back."""
    gathered: list[Event] = []
    changed = asyncio.Event()

    async def gather_some() -> bool:
        """False once there are no more."""
        room = _BATCH_BYTES
        while room > 0 and (event := await anext(events, None)):
            gathered.append(event)
            changed.set()
            room -= event.ByteSize()
        return room <= 0

    are_more = True
    while are_more:
        gathering = asyncio.create_task(gather_some())
        gathering.add_done_callback(lambda _: changed.set())
        try:
            while gathered or not gathering.done():
                await changed.wait()
                await asyncio.wait([gathering], timeout=_BATCH_SECONDS)
                changed.clear()
                batch, gathered = gathered, []
                if batch:
                    yield batch
        finally:
            gathering.cancel()
            await asyncio.wait([gathering])
        are_more = gathering.result()


def delivery_spans(bus: Bus, events: list[Event]) -> list[Span]:
    """Ends each case's trace where its result is handed to the client."""
    spans: list[Span] = []
    for event in events:
        if event.HasField("case_finished") and event.traceparent:
            parent = {"traceparent": event.traceparent}
            with (
                tracing.scope(service="gateway", run_id=event.run_id, case=event.case.id, spans=spans),
                tracing.messaging_span(bus.system, "deliver", "case_finished", parent=parent),
            ):
                pass
    return spans


def _with_seals_named(event: Event) -> Event:
    if SEAL_OPENING in event.document:
        event.document = name_seals(event.document.decode()).encode()
    for file in event.files:
        file.path = name_seals(file.path)
        if SEAL_OPENING in file.text:
            named = name_seals_in_json if file.path.endswith((".json", ".jsonl")) else name_seals
            file.text = named(file.text.decode()).encode()
    return event

"""What a handler is given: its place in a run, and the means to call other services and to report."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable, Container, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ghostlab_bus.base import Bus
from ghostlab_formats.blob import Blob, Files
from ghostlab_formats.document import Document, JsonObject, well_formed
from ghostlab_formats.errors import HarnessError, error_of_kind
from ghostlab_formats.reports.outcome import CaseRef, Outcome
from ghostlab_formats.reports.trace import Span
from ghostlab_formats.security.secrets import SecretMarkers
from ghostlab_runtime import tracing
from ghostlab_runtime.encoding import case_to_wire
from ghostlab_runtime.run_store import RunStore, read_events
from ghostlab_runtime.settings import Settings
from ghostlab_wire.codec import decode, encode, files_from_wire, files_to_wire, pack, read_fields, unpack
from ghostlab_wire.messages import Request, ResponseT
from ghostlab_wire.v1 import events_pb2
from ghostlab_wire.v1.events_pb2 import Event
from ghostlab_wire.v1.work_pb2 import WorkItem, WorkResult

_SPANS_IN_AN_EVENT = 300


@dataclass(frozen=True, kw_only=True)
class Work:
    """A handler may run again after a crash. Calls and case results that it repeats take effect only once."""

    bus: Bus
    settings: Settings
    run_store: RunStore
    secret_markers: SecretMarkers = field(default_factory=lambda: SecretMarkers({}, ""))
    key: str = ""
    case_ref: CaseRef | None = None
    detached: bool = False
    is_first_try: bool = False
    """The run has only just begun here, so nothing of it can be stored yet. That spares a read before each call."""
    spans: list[events_pb2.Span] = field(default_factory=list)
    on_progress: Callable[[], None] = lambda: None
    """Called when a call that had no stored result gets one."""

    @property
    def run_id(self) -> str:
        return self.run_store.run_id

    @property
    def secrets(self) -> Mapping[str, str]:
        return self.secret_markers.secrets

    def scrub(self, text: str) -> str:
        return self.secret_markers.scrub(text)

    async def reload_secrets(self) -> None:
        """Learns those that the client has added since the run began."""
        self.secret_markers.learn(await self.run_store.latest_secrets())

    async def call(self, request: Request[ResponseT], *, key: str) -> ResponseT:
        """Has a service answer the request. `key` is unique in this work, and the same on each replay of it."""
        full_key, is_new = f"{self.key}/{key}", False

        async def enqueue() -> None:
            nonlocal is_new
            is_new = True
            if not self.key:
                await self.run_store.emit_spans(self.spans)
            await self.run_store.enqueue(self._item(request, full_key))

        result = await self.run_store.wait_for_result(full_key, if_absent=enqueue, is_new=self.is_first_try)
        if is_new:
            self.on_progress()
        self.spans.extend(result.spans)
        _raise_failure(result)
        beside = {
            "files": files_from_wire(result.files, self.secret_markers),
            "stored": {name: read_fields(blob) for name, blob in result.stored.items()},
        }
        return request.response_type.model_validate(unpack(result.message, self.secret_markers) | beside)

    async def request(self, subject: str, payload: bytes, timeout: float) -> bytes:
        """Plain request and reply: nothing is stored, and nothing is replayed."""
        return await self.bus.request(subject, payload, timeout, tracing.headers())

    async def ask_client(self, action: str, *, key: str, arguments: Mapping[str, str] | None = None) -> Any:
        """Has the client do something on the user's machine, and returns the JSON that it answers."""
        if self.detached:
            raise HarnessError(f"The run needs its client for the action '{action}', so it cannot be detached.")
        full_key = well_formed(f"{self.key}/{key}")
        scrubbed = {name: well_formed(self.scrub(value)) for name, value in (arguments or {}).items()}
        requested = events_pb2.ActionRequested(key=full_key, name=action, arguments=scrubbed)
        await self.run_store.emit(Event(action_requested=requested, case=case_to_wire(self.case_ref)), full_key)
        result = await self.run_store.wait_for_result(full_key)
        _raise_failure(result)
        return decode(result.reply, self.secret_markers)

    @asynccontextmanager
    async def case(self, case: CaseRef) -> AsyncIterator["Work"]:
        """Work on one case, in a trace of its own."""
        attributes = {
            "ghostlab.case.suite": case.suite,
            "ghostlab.case.host": case.host,
            "ghostlab.case.attempt": case.attempt,
        }
        with (
            tracing.scope(case=case.case),
            tracing.root_span(f"case {case.case}", attributes, f"{self.run_id}/{case.key}"),
        ):
            await self.run_store.emit(Event(case_started=events_pb2.CaseStarted(), case=case_to_wire(case)), case.key)
            yield replace(self, key=f"{self.key}/{case.key}", case_ref=case)

    async def case_finished(
        self, case: CaseRef, outcome: Outcome, *, document: Document | None = None, files: Files | None = None
    ) -> None:
        self.secret_markers.scrub_numbers(document)
        event = Event(
            case=case_to_wire(case),
            case_finished=events_pb2.CaseFinished(
                status=outcome.status,
                owner=outcome.owner or "",
                detail=well_formed(self.scrub(outcome.detail)),
                duration_ms=outcome.duration_ms,
            ),
            document=encode(document, self.secret_markers) if document else b"",
            files=files_to_wire(files or {}, self.secret_markers),
        )
        attributes = {
            "ghostlab.case.id": case.case,
            "ghostlab.case.suite": case.suite,
            "ghostlab.case.status": outcome.status,
            "ghostlab.case.owner": outcome.owner,
            "ghostlab.case.duration_ms": outcome.duration_ms,
        }
        with tracing.messaging_span(self.bus.system, "send", "case_finished", attributes) as sending:
            sending.set_attribute("ghostlab.case.first_result", await self.run_store.emit(event, case.key))
        if len(self.spans) >= _SPANS_IN_AN_EVENT:
            await self.run_store.emit_spans(self.spans)

    async def finished_case(self, case: CaseRef) -> JsonObject | None:
        """The document that the case finished with, if it has finished with one."""
        event = await self.run_store.event("case_finished", case.key)
        return decode(event.document, self.secret_markers) if event and event.document else None

    async def case_of_an_earlier_try(self, case: CaseRef) -> JsonObject | None:
        return None if self.is_first_try else await self.finished_case(case)

    async def recorded_spans(self, trace_ids: Container[str]) -> list[Span]:
        """The spans of these traces of the run that have ended so far."""

        def chosen(spans: Iterable[events_pb2.Span]) -> dict[str, Span]:
            wanted = (span for span in spans if span.trace_id in trace_ids)
            return {span.span_id: Span.model_validate(span, from_attributes=True) for span in wanted}

        found = chosen(self.spans)
        async for event in read_events(self.bus, self.run_id, "spans_recorded"):
            found |= chosen(event.spans_recorded.spans)
        return list(found.values())

    async def progress(self, kind: str, text: str) -> None:
        line = events_pb2.Progress(kind=kind, text=well_formed(self.scrub(text)))
        await self.run_store.emit(Event(progress=line, case=case_to_wire(self.case_ref)))

    async def send_files(self, files: Files) -> None:
        await self.run_store.emit(
            Event(files_produced=events_pb2.FilesProduced(), files=files_to_wire(files, self.secret_markers))
        )

    async def put_blob(self, content: bytes | Path) -> Blob:
        return await self.run_store.blobs.put(content)

    async def put_pieces(self, pieces: Iterable[bytes]) -> Blob:
        """For content that is too large to hold. The pieces are made in a thread."""
        with tempfile.TemporaryFile() as spool:
            await asyncio.to_thread(spool.writelines, pieces)
            return await self.run_store.blobs.put_stream(spool)

    async def read_blob(self, blob: Blob) -> bytes:
        return await self.run_store.blobs.read(blob)

    async def save_blob(self, blob: Blob, path: Path) -> None:
        await self.run_store.blobs.save(blob, path)

    def _item(self, request: Request[Any], key: str) -> WorkItem:
        return WorkItem(
            run_id=self.run_id,
            key=key,
            operation=request.operation,
            message=pack(request, self.secret_markers),
            case=case_to_wire(self.case_ref),
            seal_nonce=self.secret_markers.nonce,
            detached=self.detached,
        )


def _raise_failure(result: WorkResult) -> None:
    if result.HasField("failure"):
        # The callee has used up its own retries, so an interruption must not make the caller start again.
        kind = "harness" if result.failure.kind == "interrupted" else result.failure.kind
        raise error_of_kind(kind, result.failure.message)

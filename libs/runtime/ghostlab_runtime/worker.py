"""Turns each delivery of a queue into exactly one stored result."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ghostlab_bus.base import Bus, Delivery
from ghostlab_bus.blobs import Blobs
from ghostlab_formats.errors import GhostlabError, HarnessError, InterruptedWorkError, RunCancelledError
from ghostlab_formats.parsing.long_lists import validate_in_place
from ghostlab_formats.security.secrets import SecretMarkers
from ghostlab_runtime import tracing
from ghostlab_runtime.encoding import case_from_wire, failure_to_wire
from ghostlab_runtime.handlers import Handler
from ghostlab_runtime.open_runs import OpenRun, OpenRuns
from ghostlab_runtime.quarantine import Quarantine
from ghostlab_runtime.run_store import RunStore
from ghostlab_runtime.settings import Settings
from ghostlab_runtime.work import Work
from ghostlab_wire.codec import encode, files_to_wire, pack, unpack
from ghostlab_wire.messages import Response
from ghostlab_wire.v1.events_pb2 import Blob, Event, Failure, RunFinished, Span
from ghostlab_wire.v1.work_pb2 import WorkItem, WorkResult

# In heartbeats. Together they outlast the restart of a service.
_RETRY_PAUSES = (0, 0.3, 0.6, 1, 2, 2, 3, 3, 4, 4)
_UPGRADED = Failure(
    kind=HarnessError.kind,
    message="The lab was upgraded while this run was under way, and cannot carry it on. Start the run again.",
)

log = logging.getLogger("ghostlab")


class Worker:
    def __init__(self, service: str, bus: Bus, settings: Settings, runs: OpenRuns, handler: Handler) -> None:
        self._service = service
        self._bus = bus
        self._settings = settings
        self._runs = runs
        self._handler = handler
        self._quarantine = Quarantine(bus.state)

    async def process(self, delivery: Delivery) -> None:
        item = WorkItem.FromString(await Blobs(self._bus.chunks).unpack(delivery.payload))
        async with self._runs.hold(item.run_id) as run:
            if not item.HasField("message"):
                result = WorkResult(failure=_UPGRADED)
                await run.run_store.store_result(item.key, result)
            elif stored := await run.run_store.result(item.key):
                result = stored
            else:
                result = await run.run_store.store_result(item.key, await self._produce(run, item, delivery))
            if not item.key:
                await _finish_run(run.run_store, result)

    async def _produce(self, run: OpenRun, item: WorkItem, delivery: Delivery) -> WorkResult:
        spans: list[Span] = []
        with tracing.scope(service=self._service, run_id=item.run_id, case=item.case.id, spans=spans):
            attempt = asyncio.create_task(self._attempt(run, item, delivery, spans))
            try:
                await asyncio.wait([attempt, run.cancelled], return_when=asyncio.FIRST_COMPLETED)
            finally:
                if attempt.cancel():
                    await asyncio.wait([attempt])
        if not attempt.cancelled():
            result = attempt.result()
        elif run.cancelled.done():
            result = WorkResult(failure=Failure(kind=RunCancelledError.kind, message=run.cancelled.result()))
        else:
            result = WorkResult(failure=Failure(kind=HarnessError.kind, message=f"{item.operation} stopped itself."))
        result.spans.extend(spans)
        return result

    async def _attempt(self, run: OpenRun, item: WorkItem, delivery: Delivery, spans: list[Span]) -> WorkResult:
        try:
            secret_markers = await run.secret_markers(item.seal_nonce)
        except InterruptedWorkError:
            raise
        except GhostlabError as error:
            return WorkResult(failure=Failure(kind=error.kind, message=str(error)))

        is_first_try = not item.key and await run.run_store.note_first_try()

        def work_with(on_progress: Callable[[], None]) -> Work:
            return Work(
                bus=self._bus,
                settings=self._settings,
                run_store=run.run_store,
                secret_markers=secret_markers,
                key=item.key,
                case_ref=case_from_wire(item.case),
                detached=item.detached,
                is_first_try=is_first_try,
                spans=spans,
                on_progress=on_progress,
            )

        supervising = (
            None if item.key else asyncio.create_task(run.supervise(self._settings, secret_markers, item.detached))
        )
        with tracing.scope(secret_markers=secret_markers):
            try:
                async with self._quarantine.admit(f"{item.run_id}/{item.key}", delivery.number) as note_survival:
                    response = await self._handle(work_with(note_survival), item, delivery)
                return self._result_of(item, response, secret_markers)
            except Exception as error:
                return WorkResult(failure=failure_to_wire(_explained(error, item.operation), secret_markers))
            finally:
                if supervising:
                    supervising.cancel()

    def _result_of(self, item: WorkItem, response: Response, secret_markers: SecretMarkers) -> WorkResult:
        files = files_to_wire(response.files, secret_markers)
        if item.key:
            stored = {name: Blob(**vars(blob)) for name, blob in response.stored.items()}
            return WorkResult(message=pack(response, secret_markers), files=files, stored=stored)
        verdict, passed = self._handler.conclude(response)
        secret_markers.scrub_numbers(response)
        return WorkResult(reply=encode(response, secret_markers), files=files, verdict=verdict, passed=passed)

    async def _handle(self, work: Work, item: WorkItem, delivery: Delivery) -> Response:
        attributes = {"ghostlab.delivery": delivery.number}
        pauses = iter(_RETRY_PAUSES)
        with tracing.messaging_span(self._bus.system, "process", item.operation, attributes, parent=delivery.headers):
            while True:
                request = validate_in_place(self._handler.request_type, unpack(item.message, work.secret_markers))
                try:
                    return await self._handler.handle(work, request)
                except Exception as error:
                    cause, pause = _first_cause(error), next(pauses, None)
                    if pause is None or not isinstance(cause, InterruptedWorkError):
                        raise
                work = replace(work, is_first_try=False)
                log.warning("work was interrupted and runs again", extra={"reason": str(cause)})
                await asyncio.sleep(pause * self._settings.heartbeat_seconds)


def _first_cause(error: Exception) -> Exception:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return error


def _explained(error: Exception, operation: str) -> GhostlabError:
    cause = _first_cause(error)
    if isinstance(cause, GhostlabError):
        return cause
    log.error("handler crashed", exc_info=error)
    return HarnessError(
        f"The lab failed in {operation} ({type(cause).__name__}: {cause}). "
        "This is a fault of Ghostlab Platform; GHOSTLAB_LOG_LEVEL=error logs where it arose."
    )


async def _finish_run(run_store: RunStore, result: WorkResult) -> None:
    await run_store.emit_spans(list(result.spans))
    if result.HasField("failure"):
        verdict = "cancelled" if result.failure.kind == RunCancelledError.kind else "error"
        event = Event(run_finished=RunFinished(verdict=verdict, failure=result.failure))
    else:
        finished = RunFinished(verdict=result.verdict, passed=result.passed)
        event = Event(run_finished=finished, files=result.files, document=result.reply)
    await run_store.emit(event, "")
    with suppress(InterruptedWorkError):
        await run_store.cancel("The run has ended.")
        await run_store.forget_secrets()

"""The gRPC methods."""

import asyncio
import tempfile
from collections import deque
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any

import grpc
from google.protobuf.message import Message as Protobuf

from ghostlab_bus.base import Bus
from ghostlab_bus.blobs import Blobs
from ghostlab_formats.blob import Blob
from ghostlab_formats.errors import GhostlabError, InterruptedWorkError, UsageError
from ghostlab_formats.security.upload_limit import UPLOAD_LIMIT_HEADER, require_within_limit
from ghostlab_gateway.admission import check_size
from ghostlab_gateway.cursors import Cursor
from ghostlab_gateway.delivery import TYPES, chosen_types, delivered_events, delivery_spans, in_batches
from ghostlab_gateway.run_state import run_state
from ghostlab_gateway.submission import cancel, checked_secrets, submit
from ghostlab_runtime.run_store import RunStore, read_events
from ghostlab_runtime.settings import Settings
from ghostlab_wire.v1 import events_pb2, submissions_pb2
from ghostlab_wire.v1 import gateway_pb2 as api
from ghostlab_wire.v1.gateway_pb2_grpc import GatewayServiceServicer
from ghostlab_wire.v1.work_pb2 import WorkResult

Context = grpc.aio.ServicerContext[Any, Any]

_DEFAULT_LIST_LENGTH = 50
_LONGEST_LIST = 1000


class _UnknownRunError(UsageError):
    pass


_STATUS = {
    _UnknownRunError: grpc.StatusCode.NOT_FOUND,
    UsageError: grpc.StatusCode.INVALID_ARGUMENT,
    InterruptedWorkError: grpc.StatusCode.UNAVAILABLE,
}


@asynccontextmanager
async def _errors_as_status(context: Context) -> AsyncIterator[None]:
    try:
        yield
    except GhostlabError as error:
        await context.abort(_STATUS.get(type(error), grpc.StatusCode.FAILED_PRECONDITION), str(error))


class Gateway(GatewayServiceServicer):
    def __init__(self, bus: Bus, settings: Settings) -> None:
        self._bus = bus
        self._settings = settings

    async def SubmitCheck(
        self, request: submissions_pb2.SubmitCheckRequest, context: Context
    ) -> api.SubmitCheckResponse:
        return api.SubmitCheckResponse(**await self._submit("SubmitCheck", request, context))

    async def SubmitTest(self, request: submissions_pb2.SubmitTestRequest, context: Context) -> api.SubmitTestResponse:
        return api.SubmitTestResponse(**await self._submit("SubmitTest", request, context))

    async def SubmitDatasetRun(
        self, request: submissions_pb2.SubmitDatasetRunRequest, context: Context
    ) -> api.SubmitDatasetRunResponse:
        return api.SubmitDatasetRunResponse(**await self._submit("SubmitDatasetRun", request, context))

    async def GetRun(self, request: api.GetRunRequest, context: Context) -> api.GetRunResponse:
        async with _errors_as_status(context):
            if not request.run_id:
                raise UsageError("run_id: it is missing. Give the one that the submission returned.")
            await self._store_of(request.run_id)
            return await run_state(self._bus, request.run_id, wait=request.wait)

    async def SubmitRun(self, request: api.SubmitRunRequest, context: Context) -> api.SubmitRunResponse:
        async with _errors_as_status(context):
            return api.SubmitRunResponse(run_id=await submit(self._bus, self._settings, request))

    async def RenewRun(self, request: api.RenewRunRequest, context: Context) -> api.RenewRunResponse:
        async with _errors_as_status(context):
            run_store = await self._store_of(request.run_id)
            await run_store.mark_client_present()
            if not await run_store.event("run_finished"):
                await run_store.keep_secrets(checked_secrets(request.secrets))
            return api.RenewRunResponse()

    async def CancelRun(self, request: api.CancelRunRequest, context: Context) -> api.CancelRunResponse:
        async with _errors_as_status(context):
            run_store = await self._store_of(request.run_id)
            finished = await run_store.event("run_finished") is not None
            await cancel(self._bus, run_store)
            return api.CancelRunResponse(already_finished=finished)

    async def AnswerAction(self, request: api.AnswerActionRequest, context: Context) -> api.AnswerActionResponse:
        async with _errors_as_status(context):
            run_store = await self._store_of(request.run_id)
            # Any other key would let a client write a service's result.
            if not await run_store.event("action_requested", request.key):
                raise UsageError("The run has not asked for this action.")
            failure = request.failure if request.HasField("failure") else None
            await run_store.store_result(request.key, WorkResult(reply=request.answer or b"null", failure=failure))
            return api.AnswerActionResponse()

    async def ListRuns(self, request: api.ListRunsRequest, context: Context) -> api.ListRunsResponse:
        async with _errors_as_status(context):
            starts: deque[events_pb2.Event] = deque(maxlen=min(request.limit or _DEFAULT_LIST_LENGTH, _LONGEST_LIST))
            async for start in read_events(self._bus, kind="run_started"):
                starts.append(start)
            return api.ListRunsResponse(runs=[await self._run_of(start) for start in reversed(starts)])

    async def WatchRun(self, request: api.WatchRunRequest, context: Context) -> AsyncIterator[api.WatchRunResponse]:
        async with _errors_as_status(context):
            await self._store_of(request.run_id)
            await self._confirm_contact(context)
            events = delivered_events(self._bus, request.run_id, TYPES, request.after_sequence, follow=True)
            async with aclosing(events), aclosing(in_batches(events)) as batches:
                async for batch in batches:
                    yield api.WatchRunResponse(events=batch, spans=delivery_spans(self._bus, batch))

    async def Subscribe(self, request: api.SubscribeRequest, context: Context) -> AsyncIterator[api.SubscribeResponse]:
        async with _errors_as_status(context):
            types, after = chosen_types(request.types), request.after_sequence
            if request.run_id:
                await self._store_of(request.run_id)
            if request.durable_name:
                after = max(after, await self._cursor(request.durable_name).position())
            await self._confirm_contact(context)
            events = delivered_events(self._bus, request.run_id or None, types, after, request.follow)
            async with aclosing(events):
                async for event in events:
                    event.ClearField("files")
                    yield api.SubscribeResponse(event=event)

    async def AcknowledgeEvents(
        self, request: api.AcknowledgeEventsRequest, context: Context
    ) -> api.AcknowledgeEventsResponse:
        async with _errors_as_status(context):
            await self._cursor(request.durable_name).advance(request.sequence)
            return api.AcknowledgeEventsResponse()

    async def PutBlob(self, requests: AsyncIterator[api.PutBlobRequest], context: Context) -> api.PutBlobResponse:
        limit = self._settings.max_artifact_size
        await context.send_initial_metadata([(UPLOAD_LIMIT_HEADER, str(int(limit)))])
        async with _errors_as_status(context):
            with tempfile.TemporaryFile() as spool:
                async for request in requests:
                    await asyncio.to_thread(spool.write, request.chunk)
                    require_within_limit(spool.tell(), limit)
                blob = await Blobs(self._bus.chunks).put_stream(spool)
            return api.PutBlobResponse(blob=events_pb2.Blob(digest=blob.digest, size=blob.size))

    async def GetBlob(self, request: api.GetBlobRequest, context: Context) -> AsyncIterator[api.GetBlobResponse]:
        async with _errors_as_status(context):
            async for chunk in Blobs(self._bus.chunks).stream(Blob(digest=request.blob.digest, size=request.blob.size)):
                yield api.GetBlobResponse(chunk=chunk)

    async def _submit(self, method: str, request: Protobuf, context: Context) -> dict[str, Any]:
        # It loads the classes of every request, which most commands on an embedded lab never need.
        from ghostlab_gateway.typed_calls import as_submission

        async with _errors_as_status(context):
            check_size(request, self._settings)
            submission, warnings = await asyncio.to_thread(as_submission, method, request)
            return {"run_id": await submit(self._bus, self._settings, submission, method), "warnings": warnings}

    async def _confirm_contact(self, context: Context) -> None:
        """A client's patience starts anew at this, so it is sent even with no event, and only if NATS answers."""
        await self._bus.state.get("")
        await context.send_initial_metadata(())

    async def _store_of(self, run_id: str) -> RunStore:
        run_store = RunStore(self._bus, run_id)
        if not await run_store.event("run_started"):
            raise _UnknownRunError(
                f"This lab has no run {run_id[:80]!r}. It keeps runs for {self._settings.retention_days:g} days; "
                "`ghostlab runs` lists them."
            )
        return run_store

    async def _run_of(self, start: events_pb2.Event) -> api.Run:
        end = await RunStore(self._bus, start.run_id).event("run_finished")
        return api.Run(
            run_id=start.run_id,
            started=start.run_started,
            start_time=start.time,
            finished=end.run_finished if end else None,
            finish_time=end.time if end else None,
        )

    def _cursor(self, durable_name: str) -> Cursor:
        return Cursor(self._bus.state, f"subscriber/{durable_name}")

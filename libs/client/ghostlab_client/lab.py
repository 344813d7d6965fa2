"""Submits a request to a gateway, and watches the run until it ends."""

import asyncio
import io
import json
import uuid
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping
from contextlib import aclosing, suppress
from pathlib import Path
from typing import IO, Any, Generic, NamedTuple

from google.protobuf import any_pb2

from ghostlab_client.connection import GatewayConnection
from ghostlab_client.events import Event, event_from_wire
from ghostlab_client.run_folder import RunFolder, download
from ghostlab_formats.blob import Blob, Files
from ghostlab_formats.document import json_data, well_formed
from ghostlab_formats.errors import GhostlabError, HarnessError, UsageError, error_of_kind
from ghostlab_formats.parsing.long_lists import validate_in_place
from ghostlab_formats.security.logins import RENEW_TOKEN
from ghostlab_formats.security.secrets import SecretMarkers, Secrets
from ghostlab_formats.security.upload_limit import UPLOAD_LIMIT_HEADER, require_within_limit
from ghostlab_wire.codec import files_from_wire, pack
from ghostlab_wire.messages import Request, ResponseT
from ghostlab_wire.v1 import events_pb2
from ghostlab_wire.v1 import gateway_pb2 as api

OnEvent = Callable[[Event], object]
Actions = Mapping[str, Callable[..., Awaitable[Any]]]

_RENEW_SECONDS = 5
_CHUNK_BYTES = 512 * 1024


class Packed(NamedTuple, Generic[ResponseT]):
    """A request as it is sent, for a caller that would not hold a large one's documents while it runs."""

    message: any_pb2.Any
    response_type: type[ResponseT]

    @classmethod
    def of(cls, request: Request[ResponseT]) -> "Packed[ResponseT]":
        return cls(pack(request), request.response_type)


class Lab:
    def __init__(self, connection: GatewayConnection) -> None:
        self.connection = connection
        self.watched: set[str] = set()
        """The ids of the runs that this client has started and is waiting for."""
        self._stub = connection.stub
        self._renewing = asyncio.Lock()

    async def run(
        self,
        request: Request[ResponseT] | Packed[ResponseT],
        *,
        folder: Path | None = None,
        spans: Path | None = None,
        secrets: Secrets | None = None,
        on_event: OnEvent | None = None,
        actions: Actions | None = None,
        label: str = "",
        superseded: Iterable[str] = (),
    ) -> ResponseT:
        """Writes the run's files into `folder` as they arrive. With no folder they are left in `reply.files`."""
        run_id = await self.submit(request, secrets=secrets, label=label or (folder.name if folder else ""))
        files: Files = {}
        self.watched.add(run_id)
        try:
            async with asyncio.TaskGroup() as tasks:
                renewing = tasks.create_task(self._renew_forever(run_id, secrets))
                answers: list[asyncio.Task[None]] = []
                async with aclosing(self.follow(run_id, folder, on_event, spans, superseded)) as events:
                    async for event in events:
                        if event.HasField("action_requested"):
                            answers.append(tasks.create_task(self._answer(event, actions or {}, secrets)))
                        if folder is None:
                            files |= files_from_wire(event.files)
                for task in (renewing, *answers):
                    task.cancel()
        except BaseException as error:
            with suppress(GhostlabError, TimeoutError):
                async with asyncio.timeout(2):
                    await self.cancel(run_id)
            raise error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error from None
        finally:
            self.watched.discard(run_id)
        if event.run_finished.HasField("failure"):
            raise error_of_kind(event.run_finished.failure.kind, event.run_finished.failure.message)
        reply = json_data(event.document)
        for field, blob in reply.pop("stored", {}).items():
            reply[field] = json_data(await self.read_blob(Blob(**blob)))
        return validate_in_place(request.response_type, reply | {"files": files})

    async def submit(
        self,
        request: Request[Any] | Packed[Any],
        *,
        secrets: Secrets | None = None,
        label: str = "",
        detached: bool = False,
    ) -> str:
        submission = api.SubmitRunRequest(
            run_id=uuid.uuid4().hex[:16],
            message=request.message if isinstance(request, Packed) else pack(request),
            secrets=secrets.values if secrets else None,
            label=well_formed(label),
            detached=detached,
        )
        return (await self.connection.call(self._stub.SubmitRun, submission)).run_id

    async def follow(
        self,
        run_id: str,
        folder: Path | None,
        on_event: OnEvent | None,
        spans: Path | None = None,
        superseded: Iterable[str] = (),
    ) -> AsyncGenerator[events_pb2.Event, None]:
        """Each event of the run, once its files are written. The last one is `run_finished`."""
        request = api.WatchRunRequest(run_id=run_id)
        run_folder = RunFolder(self.connection, folder, spans, superseded) if folder else None
        async with aclosing(self.connection.stream(self._stub.WatchRun, request)) as responses:
            async for response in responses:
                if run_folder:
                    run_folder.append_spans(response)
                for event in response.events:
                    if run_folder:
                        await run_folder.write_files(event)
                    request.after_sequence = event.sequence
                    if on_event and not event.HasField("spans_recorded"):
                        on_event(event_from_wire(event))
                    yield event
                    if event.HasField("run_finished"):
                        return
        raise HarnessError(f"The lab ended its report of run {run_id} before the run had finished.")

    async def cancel(self, run_id: str) -> bool:
        """False if the run had already finished."""
        response = await self.connection.call(self._stub.CancelRun, api.CancelRunRequest(run_id=run_id))
        return not response.already_finished

    async def upload(self, content: Path | bytes) -> Blob:
        with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as stream:
            response = await self.connection.patiently(lambda: self._put(stream))
        return Blob(digest=response.blob.digest, size=response.blob.size)

    async def read_blob(self, blob: Blob) -> bytes:
        content = io.BytesIO()
        await download(self.connection, events_pb2.Blob(digest=blob.digest, size=blob.size), content)
        return content.getvalue()

    async def _put(self, stream: IO[bytes]) -> api.PutBlobResponse:
        call = self._stub.PutBlob(metadata=self.connection.metadata)
        try:
            # gRPC reports a refusal that crosses a write as INTERNAL, so nothing is sent that the lab would refuse.
            if limit := (await call.initial_metadata()).get(UPLOAD_LIMIT_HEADER):
                require_within_limit(stream.seek(0, io.SEEK_END), int(limit))
                stream.seek(0)
                with suppress(asyncio.InvalidStateError):  # The call has ended, and awaiting it says why.
                    while chunk := stream.read(_CHUNK_BYTES):
                        await call.write(api.PutBlobRequest(chunk=chunk))
                    await call.done_writing()
            return await call
        finally:
            call.cancel()

    async def _renew_forever(self, run_id: str, secrets: Secrets | None) -> None:
        """Also how a client learns that the lab can no longer store anything."""
        while True:
            await asyncio.sleep(_RENEW_SECONDS)
            await self._renew(run_id, secrets)

    async def _renew(self, run_id: str, secrets: Secrets | None) -> None:
        async with self._renewing:  # Or older secrets could overtake newer ones.
            renewal = api.RenewRunRequest(run_id=run_id, secrets=secrets.values if secrets else None)
            await self.connection.call(self._stub.RenewRun, renewal)

    async def _answer(self, event: events_pb2.Event, actions: Actions, secrets: Secrets | None) -> None:
        name, scrub = event.action_requested.name, SecretMarkers(secrets.values if secrets else {}, "0").scrub
        answer = api.AnswerActionRequest(run_id=event.run_id, key=event.action_requested.key)
        try:
            if name not in actions:
                raise UsageError(f"The run asked for the action {name!r}, which this client cannot do.")
            answer.answer = scrub(json.dumps(await actions[name](**event.action_requested.arguments))).encode()
            if name == RENEW_TOKEN:  # An answer is stored, so the token goes with the secrets.
                await self._renew(event.run_id, secrets)
        except GhostlabError as error:
            answer.failure.CopyFrom(events_pb2.Failure(kind=error.kind, message=well_formed(scrub(str(error)))))
        await self.connection.call(self._stub.AnswerAction, answer)

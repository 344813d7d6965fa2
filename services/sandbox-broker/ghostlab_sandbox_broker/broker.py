"""Grants leases, and joins each caller's stream to the supervisor of a new sandbox."""

import asyncio
import contextvars
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

import grpc

from ghostlab_formats.document import well_formed
from ghostlab_formats.errors import GhostlabError, HarnessError
from ghostlab_formats.security.sandbox import SandboxNeed, SandboxRecord
from ghostlab_runtime import tracing
from ghostlab_runtime.service import Service
from ghostlab_sandbox.routes import Respond
from ghostlab_sandbox_broker.backends.base import SandboxRequest, StartedSandbox
from ghostlab_sandbox_broker.backends.registry import Backends
from ghostlab_sandbox_broker.capacity import Capacity
from ghostlab_sandbox_broker.policy import check_guarantees, choose_backend, idle_keys
from ghostlab_sandbox_broker.settings import BrokerSettings
from ghostlab_sandbox_broker.stalls import Stalls
from ghostlab_sandbox_broker.supervision import greet
from ghostlab_wire.v1.sandbox_pb2 import (
    AttachRequest,
    AttachResponse,
    LeaseRequest,
    LeaseResponse,
    SandboxFailure,
    SandboxOpening,
    SandboxReady,
    StallsRequest,
    StallsResponse,
)
from ghostlab_wire.v1.sandbox_pb2_grpc import SandboxServiceServicer

_LEASE_PATIENCE_SECONDS = 5

log = logging.getLogger("ghostlab")


class Broker(SandboxServiceServicer):
    def __init__(self, service: Service, settings: BrokerSettings, address: str) -> None:
        self.stalls = Stalls()
        self.backends = Backends(settings, service.settings.shared)
        self._service = service
        self._settings = settings
        self._address = address
        self._capacity = Capacity(settings.capacity)
        self._sessions: set[asyncio.Task[None]] = set()
        self._cleanings: set[asyncio.Task[None]] = set()

    async def lease(self, payload: bytes) -> bytes:
        try:
            tokens = await self._capacity.grant(LeaseRequest.FromString(payload).count, _LEASE_PATIENCE_SECONDS)
        except GhostlabError as error:
            return LeaseResponse(failure=_failure(error)).SerializeToString()
        return LeaseResponse(address=self._address, tokens=tokens).SerializeToString()

    async def Attach(  # type: ignore[override]
        self, requests: AsyncIterator[AttachRequest], context: "grpc.aio.ServicerContext[AttachRequest, AttachResponse]"
    ) -> None:
        await self.attach(requests, context.write)

    async def Stalls(self, request: StallsRequest, context: object) -> StallsResponse:
        return StallsResponse(longest_seconds=await self.longest_stall(request.within_seconds))

    async def attach(self, requests: AsyncIterator[AttachRequest], respond: Respond) -> None:
        # In a task of its own, which is cancelled once and then left to clean up.
        session = asyncio.create_task(self._session(requests, respond), context=contextvars.Context())
        self._sessions.add(session)
        try:
            await asyncio.shield(session)
        finally:
            self._end(session)

    async def longest_stall(self, within_seconds: float) -> float:
        return self.stalls.longest_within(within_seconds)

    async def finish(self) -> None:
        """Ends every sandbox, and waits until they are gone."""
        for session in list(self._sessions):
            self._end(session)
        while self._cleanings:
            await asyncio.wait(self._cleanings)

    def _end(self, session: asyncio.Task[None]) -> None:
        if session in self._sessions:
            self._sessions.remove(session)
            session.cancel()
            self._see_through(session)

    def _see_through(self, cleaning: asyncio.Task[None]) -> asyncio.Task[None]:
        self._cleanings.add(cleaning)
        cleaning.add_done_callback(self._cleanings.discard)
        return cleaning

    async def _session(self, requests: AsyncIterator[AttachRequest], respond: Respond) -> None:
        if not (first := await anext(requests, None)):
            return
        opening = first.opening
        try:
            with self._capacity.redeemed(opening.token):
                need = SandboxNeed.model_validate_json(opening.need_json)
                requested = SandboxRequest(need, opening.trace_headers.get(tracing.RUN_HEADER, ""))
                await self._serve(requested, opening, requests, respond)
        except GhostlabError as error:
            await respond(AttachResponse(failure=_failure(error)))
        except grpc.aio.BaseError:  # The caller is gone.
            return
        except Exception as error:
            log.exception("sandbox failed")
            await respond(AttachResponse(failure=_failure(HarnessError(f"The sandbox broker failed: {error!r}"))))
        else:
            await respond(AttachResponse(log=well_formed("\n".join(requested.log))))

    async def _serve(
        self,
        requested: SandboxRequest,
        opening: SandboxOpening,
        requests: AsyncIterator[AttachRequest],
        respond: Respond,
    ) -> None:
        stack = AsyncExitStack()
        try:
            async with self._service.keeping_spans(opening.trace_headers):
                with tracing.span("sandbox.start", parent=opening.trace_headers) as span:
                    record, opened, secure_exec = await self._start(requested, stack)
                    span.set_attribute("ghostlab.sandbox.backend", record.backend)
            ready = SandboxReady(
                record_json=record.model_dump_json(),
                programs_json=[program.model_dump_json() for program in opened.programs],
                root=opened.root,
                secure_exec=secure_exec,
                secrets=opened.secrets,
                log=well_formed("\n".join(requested.log)),
            )
            requested.log.clear()
            await respond(AttachResponse(ready=ready))
            await _relay(opened, requests, respond)
        finally:
            await asyncio.shield(self._see_through(asyncio.create_task(stack.aclose())))

    async def _start(
        self, requested: SandboxRequest, stack: AsyncExitStack
    ) -> tuple[SandboxRecord, StartedSandbox, str]:
        backend = choose_backend(requested, self._service.settings, self._settings)
        requested.may_run_unconfined = self._service.settings.allow_local
        requested.log += [f"sandbox.{key} has no effect" for key in idle_keys(requested.config, backend)]
        try:
            async with asyncio.timeout(requested.config.startup_timeout):
                opened = await stack.enter_async_context((await self.backends.get(backend)).open(requested))
                greeting = await greet(opened, requested)
        except TimeoutError:
            raise HarnessError(
                f"The {backend} sandbox did not start within {requested.config.startup_timeout:g} s "
                f"(sandbox.startup_timeout). {requested.waiting_for}".strip()
            ) from None
        held = [] if opened.why_live else [*opened.guarantees, *greeting.guarantees]
        check_guarantees(requested.need, backend, held, opened.why_live)
        record = SandboxRecord(
            name=requested.name,
            backend=backend,
            image=opened.image,
            name_in_image=opened.name_in_image,
            guarantees=held,
            kept_at=opened.kept_at,
            why_live=opened.why_live,
            plays_upstream=greeting.plays_upstream,
        )
        return record, opened, greeting.secure_exec


async def _relay(opened: StartedSandbox, requests: AsyncIterator[AttachRequest], respond: Respond) -> None:
    """Returns when the caller has finished, and raises if the sandbox ends first."""
    responding = asyncio.Lock()

    async def inward() -> None:
        async for request in requests:
            await opened.streams.write(request.frames)

    async def outward() -> None:
        while data := await opened.streams.read():
            async with responding:
                await respond(AttachResponse(frames=data))
        raise await opened.streams.why_ended(started=True)

    directions = [asyncio.create_task(inward()), asyncio.create_task(outward())]
    try:
        done, _ = await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
        await responding.acquire()  # gRPC allows no further write after one that was cancelled.
        done.pop().result()
    finally:
        for direction in directions:
            direction.cancel()
        await asyncio.gather(*directions, return_exceptions=True)


def _failure(error: GhostlabError) -> SandboxFailure:
    return SandboxFailure(kind=error.kind, message=well_formed(str(error)))

"""Starts a run: its first event, its secrets, and the work item that is the run."""

import re
import secrets
import uuid
from collections.abc import Mapping

from ghostlab_bus.base import Bus
from ghostlab_formats.errors import RunCancelledError, UsageError
from ghostlab_formats.security.secrets import SecretMarkers
from ghostlab_gateway.admission import admit
from ghostlab_runtime import tracing
from ghostlab_runtime.run_store import RunStore
from ghostlab_runtime.settings import Settings
from ghostlab_wire.codec import pack
from ghostlab_wire.v1.events_pb2 import Event, Failure, RunFinished, RunStarted, Span
from ghostlab_wire.v1.gateway_pb2 import SubmitRunRequest
from ghostlab_wire.v1.work_pb2 import WorkItem

_RUN_ID = re.compile(r"[A-Za-z0-9-]{1,64}")
_MAX_SECRET_BYTES = 64 * 1024
_LONGEST_LABEL = 200


async def submit(bus: Bus, settings: Settings, submission: SubmitRunRequest, method: str = "SubmitRun") -> str:
    if submission.operation:
        raise UsageError("This client is older than the lab, which cannot read its requests. Upgrade it.")
    check_run_id(submission.run_id, "run_id")
    run_id, request = submission.run_id or uuid.uuid4().hex[:16], admit(submission.message, settings)
    secret_markers = SecretMarkers(
        checked_secrets(submission.secrets), secrets.token_hex(8) if submission.secrets else ""
    )
    run_store = RunStore(bus, run_id)
    if await run_store.event("run_finished"):
        return run_id

    spans: list[Span] = []
    method = f"ghostlab_wire.v1.GatewayService/{method}"
    attributes = {"rpc.system.name": "grpc", "rpc.method": method, "ghostlab.operation": request.operation}
    with (
        tracing.scope(service="gateway", run_id=run_id, secret_markers=secret_markers, spans=spans),
        tracing.span(method, attributes, kind="server", parent={}) as span,
    ):
        label = secret_markers.scrub(submission.label)[:_LONGEST_LABEL]
        await run_store.keep_secrets(secret_markers.secrets)
        await run_store.emit(
            Event(run_started=RunStarted(operation=request.operation, label=label, detached=submission.detached)), ""
        )
        await run_store.enqueue(
            WorkItem(
                run_id=run_id,
                operation=request.operation,
                message=pack(request, secret_markers) if secret_markers.secrets else submission.message,
                seal_nonce=secret_markers.nonce,
                detached=submission.detached,
            )
        )
        span.set_attribute("rpc.response.status_code", "OK")
    await bus.state.put(_queued_key(run_id), b"queued")
    await run_store.emit_spans(spans)
    return run_id


async def cancel(bus: Bus, run_store: RunStore) -> None:
    """A run whose submission broke off has no worker to end it."""
    reason = "The run was cancelled."
    await run_store.cancel(reason)
    if not await bus.state.get(_queued_key(run_store.run_id)):
        failure = Failure(kind=RunCancelledError.kind, message=reason)
        await run_store.emit(Event(run_finished=RunFinished(verdict="cancelled", failure=failure)), "")


def check_run_id(run_id: str, field: str) -> None:
    if run_id and not _RUN_ID.fullmatch(run_id):
        raise UsageError(f"{field}: a run id is up to 64 letters, digits and dashes.")


def _queued_key(run_id: str) -> str:
    return f"{run_id}/queued"


def checked_secrets(given: Mapping[str, str]) -> dict[str, str]:
    size = sum(len(name.encode()) + len(value.encode()) for name, value in given.items())
    if size > _MAX_SECRET_BYTES:
        raise UsageError(f"A run's secrets may hold {_MAX_SECRET_BYTES:,} bytes in all; these hold {size:,}.")
    return dict(given)

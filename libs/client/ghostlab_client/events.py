"""Events and runs as programs, `ghostlab events` and webhooks see them."""

from datetime import UTC, datetime
from typing import Any

from pydantic import Field

from ghostlab_formats.document import Document, JsonObject, is_none, json_data
from ghostlab_formats.reports.outcome import CaseRef, Outcome
from ghostlab_wire.v1 import events_pb2, gateway_pb2


def _optional() -> Any:
    return Field(default=None, exclude_if=is_none)


def _text() -> Any:
    return Field(default="", exclude_if=lambda text: not text)


class Event(Document):
    """One entry of a run's log. Which fields are set depends on `type`."""

    type: str
    run_id: str
    sequence: int
    time: datetime
    trace_id: str = _text()
    case: CaseRef | None = _optional()
    outcome: Outcome | None = _optional()
    operation: str = _text()
    verdict: str = _text()
    passed: bool | None = _optional()
    kind: str = _text()
    """What a progress line is about, or whose fault a run's failure is."""
    text: str = _text()
    """A run's label, a progress line, or why a run reached no verdict."""
    document: JsonObject | None = _optional()
    """A case's result, or a run's reply."""


class Run(Document):
    run_id: str
    operation: str
    label: str
    detached: bool
    started: datetime
    finished: datetime | None = None
    verdict: str | None = None
    passed: bool | None = None


def run_from_wire(run: gateway_pb2.Run) -> Run:
    ended = run.HasField("finished")
    return Run(
        run_id=run.run_id,
        operation=run.started.operation,
        label=run.started.label,
        detached=run.started.detached,
        started=run.start_time.ToDatetime(UTC),
        finished=run.finish_time.ToDatetime(UTC) if ended else None,
        verdict=run.finished.verdict if ended else None,
        passed=run.finished.passed if ended else None,
    )


def event_from_wire(wire: events_pb2.Event) -> Event:
    case = wire.case
    return Event(
        type=wire.WhichOneof("detail") or "unknown",
        run_id=wire.run_id,
        sequence=wire.sequence,
        time=wire.time.ToDatetime(UTC),
        trace_id=wire.traceparent[3:35],
        case=CaseRef(case=case.id, suite=case.suite, host=case.host, attempt=case.attempt) if case.id else None,
        document=json_data(wire.document) if wire.document else None,
        **_details(wire),
    )


def _details(wire: events_pb2.Event) -> JsonObject:
    match wire.WhichOneof("detail"):
        case "run_started":
            return {"operation": wire.run_started.operation, "text": wire.run_started.label}
        case "case_finished":
            end = wire.case_finished
            duration = end.duration_ms if end.HasField("duration_ms") else None
            outcome = {"status": end.status, "owner": end.owner or None, "detail": end.detail, "duration_ms": duration}
            return {"outcome": outcome}
        case "progress":
            return {"kind": wire.progress.kind, "text": wire.progress.text}
        case "action_requested":
            return {"text": wire.action_requested.name}
        case "run_finished":
            run = wire.run_finished
            return {"verdict": run.verdict, "passed": run.passed, "kind": run.failure.kind, "text": run.failure.message}
    return {}

"""GetRun: how a run stands, read from its events."""

import json
from collections import Counter
from contextlib import aclosing
from typing import Any

from ghostlab_bus.base import Bus
from ghostlab_formats.document import JsonObject, well_formed
from ghostlab_gateway.delivery import delivered_events
from ghostlab_wire.codec import enum_name
from ghostlab_wire.v1.common_pb2 import Outcome, Owner, Severity, Status, Verdict
from ghostlab_wire.v1.events_pb2 import Event, RunFinished
from ghostlab_wire.v1.gateway_pb2 import CaseOutcome, Counts, Finding, GetRunResponse, Run

_TYPES = ("run_started", "case_finished", "run_finished")
# Three such lists fit in the 4 MiB that a gRPC client takes by default.
_BYTES_IN_A_LIST = 1024 * 1024


class _RunState:
    def __init__(self, run_id: str) -> None:
        self.response = GetRunResponse(run=Run(run_id=run_id))
        self.totals: dict[str, int] = Counter()
        self._used: Counter[str] = Counter()

    def note(self, event: Event) -> None:
        run = self.response.run
        if event.HasField("run_started"):
            run.started.CopyFrom(event.run_started)
            run.start_time.CopyFrom(event.time)
        elif event.HasField("case_finished"):
            self.totals[event.case_finished.status] += 1
            if event.case_finished.status != "pass":
                self._add("cases", _case_outcome(event))
        else:
            run.finished.CopyFrom(event.run_finished)
            run.finish_time.CopyFrom(event.time)
            self._conclude(event.run_finished, json.loads(event.document or b"{}"))

    def _conclude(self, finished: RunFinished, document: JsonObject) -> None:
        self.response.verdict = _verdict_of(finished)
        readiness = document.get("readiness", {})
        for reason in [finished.failure.message] if finished.HasField("failure") else readiness.get("reasons", []):
            self._add("reasons", well_formed(reason))
        for finding in readiness.get("findings", []):
            self._add("findings", _finding(finding))
        # A resumed run has no events for the results that it kept.
        if report := document.get("results" if readiness else "summary"):
            self.totals = report["totals"]

    def _add(self, field: str, item: Any) -> None:
        size = len(item.encode()) if isinstance(item, str) else item.ByteSize()
        if self._used[field] + size > _BYTES_IN_A_LIST:
            self.response.shortened = True
        else:
            self._used[field] += size
            getattr(self.response, field).append(item)


async def run_state(bus: Bus, run_id: str, *, wait: bool) -> GetRunResponse:
    state = _RunState(run_id)
    async with aclosing(delivered_events(bus, run_id, _TYPES, 0, follow=wait)) as events:
        async for event in events:
            state.note(event)
    counts = {status: state.totals.get(status, 0) for status in Counts.DESCRIPTOR.fields_by_name}
    state.response.counts.CopyFrom(Counts(**counts))
    return state.response


def _verdict_of(finished: RunFinished) -> Verdict.ValueType:
    name = enum_name(Verdict.DESCRIPTOR, finished.verdict)
    is_known = name in Verdict.DESCRIPTOR.values_by_name
    return Verdict.Value(name if is_known else "VERDICT_PASSED" if finished.passed else "VERDICT_FAILED")


def _case_outcome(event: Event) -> CaseOutcome:
    finished = event.case_finished
    outcome = Outcome(
        status=Status.Value(enum_name(Status.DESCRIPTOR, finished.status)),
        owner=Owner.Value(enum_name(Owner.DESCRIPTOR, finished.owner)) if finished.owner else None,
        detail=finished.detail,
        duration_ms=finished.duration_ms if finished.HasField("duration_ms") else None,
    )
    return CaseOutcome(case=event.case, outcome=outcome)


def _finding(data: JsonObject) -> Finding:
    return Finding(
        kind=data["kind"],
        severity=Severity.Value(enum_name(Severity.DESCRIPTOR, data["severity"])),
        place=well_formed(data["in"]),
        message=well_formed(data["message"]),
        fix=well_formed(data.get("fix", "")),
    )

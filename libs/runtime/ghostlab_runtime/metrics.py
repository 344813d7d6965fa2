"""Prometheus metrics. All but the gauges are derived from spans, so the two cannot disagree."""

from collections.abc import Mapping
from typing import Any

from prometheus_client import Counter, Gauge, Histogram, Info

from ghostlab_runtime.spans import Span

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900)

service_info = Info("ghostlab_service", "Which service this process is.")
queue_waiting = Gauge("ghostlab_queue_waiting", "Work items that no worker has taken yet.", ["queue"])
work_in_progress = Gauge("ghostlab_work_in_progress", "Work items that this replica holds.")
redeliveries = Counter("ghostlab_redeliveries", "Work items that were delivered more than once.", ["queue"])
_work_seconds = Histogram("ghostlab_work_seconds", "Time spent on a work item.", ["queue"], buckets=_SECONDS)
_cases = Counter("ghostlab_cases", "Finished cases, by outcome and by whose fault it is.", ["status", "owner"])
_case_seconds = Histogram("ghostlab_case_seconds", "Duration of a case.", ["suite"], buckets=_SECONDS)
_tool_seconds = Histogram("ghostlab_tool_call_seconds", "Latency of a tool call.", ["outcome"], buckets=_SECONDS)
_tokens = Counter("ghostlab_model_tokens", "Tokens sent to and received from models.", ["role", "direction"])
_cost = Counter("ghostlab_model_cost_usd", "Cost of the model calls whose price is known.", ["role"])
_sandbox_seconds = Histogram(
    "ghostlab_sandbox_start_seconds", "Time to start a sandbox.", ["backend"], buckets=_SECONDS
)


def observe(span: Span) -> None:
    attributes, seconds = span.attributes, (span.end_ns - span.start_ns) / 1e9
    if "ghostlab.delivery" in attributes:
        queue = attributes["messaging.destination.name"]
        _work_seconds.labels(queue).observe(seconds)
        redeliveries.labels(queue).inc(attributes["ghostlab.delivery"] > 1)
    elif attributes.get("ghostlab.case.first_result"):
        _observe_case(attributes)
    elif span.name.startswith("tools/call"):
        _tool_seconds.labels("error" if "error.type" in attributes else "ok").observe(seconds)
    elif "gen_ai.usage.input_tokens" in attributes:
        _observe_model_call(attributes)
    elif span.name == "sandbox.start":
        _sandbox_seconds.labels(attributes.get("ghostlab.sandbox.backend", "unknown")).observe(seconds)


def _observe_case(attributes: Mapping[str, Any]) -> None:
    _cases.labels(attributes["ghostlab.case.status"], attributes.get("ghostlab.case.owner", "none")).inc()
    if "ghostlab.case.duration_ms" in attributes:
        _case_seconds.labels(attributes["ghostlab.case.suite"]).observe(attributes["ghostlab.case.duration_ms"] / 1000)


def _observe_model_call(attributes: Mapping[str, Any]) -> None:
    role = attributes.get("ghostlab.role", "unknown")
    for direction in ("input", "output"):
        _tokens.labels(role, direction).inc(attributes.get(f"gen_ai.usage.{direction}_tokens", 0))
    _cost.labels(role).inc(attributes.get("ghostlab.cost_usd", 0))

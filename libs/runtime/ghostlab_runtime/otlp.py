"""Sampling and export, by the `OTEL_*` variables. The OpenTelemetry SDK is imported only if they ask for either."""

import os
from functools import cache
from typing import TYPE_CHECKING

from ghostlab_runtime.spans import Span, SpanContext

if TYPE_CHECKING:
    from ghostlab_runtime.otel_sdk import Exporter, Sampler


def is_sampled(trace_id: str, name: str, parent: SpanContext | None) -> bool:
    if sampler := _sampler():
        return sampler.takes(trace_id, name, parent)
    return parent.is_sampled if parent else True


def export(span: Span) -> None:
    if span.context.is_sampled and (exporter := _exporter()):
        exporter.add(span)


def flush() -> None:
    if exporter := _exporter():
        exporter.flush()


def _setting(name: str) -> str | None:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}")


@cache
def _sampler() -> "Sampler | None":
    if not os.environ.get("OTEL_TRACES_SAMPLER"):
        return None
    from ghostlab_runtime.otel_sdk import Sampler

    return Sampler()


@cache
def _exporter() -> "Exporter | None":
    is_disabled = os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true"
    if is_disabled or os.environ.get("OTEL_TRACES_EXPORTER") == "none" or not _setting("ENDPOINT"):
        return None
    from ghostlab_runtime.otel_sdk import Exporter

    return Exporter(by_grpc=_setting("PROTOCOL") == "grpc")

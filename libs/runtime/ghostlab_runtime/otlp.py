"""Export of spans by OTLP. Nothing is imported or sent unless an endpoint is set."""

import os
from functools import cache

from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor


def export(span: ReadableSpan) -> None:
    if processor := _processor():
        processor.on_end(span)


def flush() -> None:
    if processor := _processor():
        processor.force_flush(timeout_millis=5000)


def _setting(name: str) -> str | None:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}")


@cache
def _processor() -> SpanProcessor | None:
    if not _setting("ENDPOINT") or os.environ.get("OTEL_TRACES_EXPORTER") == "none":
        return None
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    if _setting("PROTOCOL") == "grpc":
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter

        return BatchSpanProcessor(GrpcExporter())
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter

    return BatchSpanProcessor(HttpExporter())

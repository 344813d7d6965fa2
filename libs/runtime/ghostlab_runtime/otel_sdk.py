"""Hands our spans to the OpenTelemetry SDK, which reads its own variables."""

from functools import cache

from opentelemetry import trace
from opentelemetry.attributes import BoundedAttributes
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from ghostlab_runtime.spans import Span, SpanContext

_SCOPE = InstrumentationScope("ghostlab")


class Sampler:
    def __init__(self) -> None:
        self._configured = TracerProvider(shutdown_on_exit=False).sampler

    def takes(self, trace_id: str, name: str, parent: SpanContext | None) -> bool:
        above = trace.NonRecordingSpan(_context_of(parent)) if parent else trace.INVALID_SPAN
        result = self._configured.should_sample(trace.set_span_in_context(above, Context()), int(trace_id, 16), name)
        return result.decision is Decision.RECORD_AND_SAMPLE


class Exporter:
    def __init__(self, *, by_grpc: bool) -> None:
        self._processor = BatchSpanProcessor(_otlp_exporter(by_grpc))
        self._limits = SpanLimits()

    def add(self, span: Span) -> None:
        most, longest = self._limits.max_span_attributes, self._limits.max_span_attribute_length
        readable = ReadableSpan(
            name=span.name,
            context=_context_of(span.context),
            parent=_context_of(span.parent) if span.parent else None,
            resource=_resource_of(span.service),
            attributes=BoundedAttributes(most, span.attributes, max_value_len=longest),
            links=[trace.Link(_context_of(span.link))] if span.link else [],
            kind=trace.SpanKind[span.kind.upper()],
            status=trace.Status(trace.StatusCode.ERROR, span.error) if span.error else trace.Status(),
            start_time=span.start_ns,
            end_time=span.end_ns,
            instrumentation_scope=_SCOPE,
        )
        self._processor.on_end(readable)

    def flush(self) -> None:
        self._processor.force_flush(timeout_millis=5000)


def _otlp_exporter(by_grpc: bool) -> SpanExporter:
    if by_grpc:
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter

        return GrpcExporter()
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter

    return HttpExporter()


def _context_of(ours: SpanContext) -> trace.SpanContext:
    flags = trace.TraceFlags(ours.is_sampled)
    return trace.SpanContext(int(ours.trace_id, 16), int(ours.span_id, 16), is_remote=False, trace_flags=flags)


@cache
def _resource_of(service: str) -> Resource:
    return Resource.create({"service.name": service, "service.namespace": "ghostlab"})

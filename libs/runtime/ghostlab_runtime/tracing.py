"""OpenTelemetry spans. They are kept with the run, and exported by OTLP when the `OTEL_*` variables say where."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal

from opentelemetry import trace
from opentelemetry.context import Context, attach, detach
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import Decision, Sampler, SamplingResult
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from ghostlab_formats.document import well_formed
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.security.secrets import SecretMarkers
from ghostlab_runtime import otlp
from ghostlab_wire.v1 import events_pb2

RUN_HEADER = "ghostlab-run"

Attributes = Mapping[str, Any]


@dataclass(frozen=True)
class TraceScope:
    """On whose behalf the current task works."""

    service: str = "ghostlab"
    run_id: str = ""
    case: str = ""
    seal: SecretMarkers = field(default_factory=lambda: SecretMarkers({}, ""))
    spans: list[events_pb2.Span] | None = None
    """Where finished spans are collected."""


observers: list[Callable[[ReadableSpan], None]] = []

_NO_SCOPE = TraceScope()
_scope: ContextVar[TraceScope] = ContextVar("scope", default=_NO_SCOPE)
_root_seed: ContextVar[bytes | None] = ContextVar("root_seed", default=None)
_propagator = TraceContextTextMapPropagator()


def current_scope() -> TraceScope:
    return _scope.get()


@contextmanager
def scope(**changes: Any) -> Iterator[None]:
    outer = _scope.get()
    _scope.set(replace(outer, **changes))
    try:
        yield
    finally:
        _scope.set(outer)


@contextmanager
def span(
    name: str,
    attributes: Attributes | None = None,
    *,
    kind: trace.SpanKind = trace.SpanKind.INTERNAL,
    parent: Mapping[str, str] | None = None,
) -> Iterator[trace.Span]:
    """A child of the current span, or of the one that the `parent` headers name."""
    context = None if parent is None else _propagator.extract(parent, Context())
    with _running(_tracer(_scope.get().service).start_span(name, context, kind, _with_ids(attributes))) as started:
        yield started


@contextmanager
def root_span(name: str, attributes: Attributes, identity: str) -> Iterator[trace.Span]:
    """Starts a trace, linked to the current span. Work that is replayed with the same identity joins the same trace."""
    origin = trace.get_current_span().get_span_context()
    seeded = _root_seed.set(hashlib.sha256(identity.encode(errors="replace")).digest())
    started = _tracer(_scope.get().service).start_span(
        name, Context(), attributes=_with_ids(attributes), links=[trace.Link(origin)] if origin.is_valid else []
    )
    _root_seed.reset(seeded)
    with _running(started):
        yield started


def messaging_span(
    system: str,
    operation: Literal["send", "process", "deliver"],
    destination: str,
    attributes: Attributes | None = None,
    *,
    parent: Mapping[str, str] | None = None,
) -> AbstractContextManager[trace.Span]:
    sends = operation == "send"
    conventional = {
        "messaging.system": system,
        "messaging.operation.name": operation,
        "messaging.operation.type": "send" if sends else "process",
        "messaging.destination.name": destination,
    }
    kind = trace.SpanKind.PRODUCER if sends else trace.SpanKind.CONSUMER
    return span(f"{operation} {destination}", {**conventional, **(attributes or {})}, kind=kind, parent=parent)


def trace_context() -> dict[str, str]:
    """The W3C headers of the current span."""
    carrier: dict[str, str] = {}
    _propagator.inject(carrier)
    return carrier


def headers() -> dict[str, str]:
    """What carries the current trace and run to another service."""
    return trace_context() | ({RUN_HEADER: run_id} if (run_id := _scope.get().run_id) else {})


def trace_id() -> str:
    context = trace.get_current_span().get_span_context()
    return trace.format_trace_id(context.trace_id) if context.is_valid else ""


def captures_content() -> bool:
    """Whether the operator asked for prompts and payloads in spans."""
    return os.environ.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "").lower() == "true"


@contextmanager
def _running(started: trace.Span) -> Iterator[trace.Span]:
    token = attach(trace.set_span_in_context(started))
    try:
        yield started
    except Exception as error:
        # Only the kind: a message may quote a prompt or a payload.
        kind = error.kind if isinstance(error, GhostlabError) else type(error).__name__
        started.set_attribute("error.type", kind)
        started.set_status(trace.StatusCode.ERROR, kind)
        raise
    finally:
        detach(token)
        started.end()


def _with_ids(attributes: Attributes | None) -> Attributes:
    current = _scope.get()
    given = {"ghostlab.run.id": current.run_id or None, "ghostlab.case.id": current.case or None, **(attributes or {})}
    return {key: value for key, value in given.items() if value is not None}


@cache
def _tracer(service: str) -> trace.Tracer:
    resource = Resource.create({"service.name": service, "service.namespace": "ghostlab"})
    provider = TracerProvider(resource=resource, id_generator=_SeededIds(), shutdown_on_exit=False)
    provider.sampler = _RecordingSampler(provider.sampler)
    provider.add_span_processor(_Collector())
    return provider.get_tracer("ghostlab")


class _RecordingSampler(Sampler):
    """`OTEL_TRACES_SAMPLER` decides only what is exported. A run's own spans and the metrics need every span."""

    def __init__(self, configured: Sampler) -> None:
        self._configured = configured

    def should_sample(
        self,
        parent_context: Context | None,
        trace_id: int,
        name: str,
        kind: trace.SpanKind | None = None,
        attributes: Attributes | None = None,
        links: Sequence[trace.Link] | None = None,
        trace_state: trace.TraceState | None = None,
    ) -> SamplingResult:
        result = self._configured.should_sample(parent_context, trace_id, name, kind, attributes, links, trace_state)
        if result.decision is not Decision.DROP:
            return result
        return SamplingResult(Decision.RECORD_ONLY, attributes, result.trace_state)

    def get_description(self) -> str:
        return f"Recording{{{self._configured.get_description()}}}"


class _SeededIds(RandomIdGenerator):
    def generate_trace_id(self) -> int:
        seed = _root_seed.get()
        return int.from_bytes(seed[:16]) if seed else super().generate_trace_id()

    def generate_span_id(self) -> int:
        seed = _root_seed.get()
        return int.from_bytes(seed[16:24]) if seed else super().generate_span_id()


class _Collector(SpanProcessor):
    def on_end(self, span: ReadableSpan) -> None:
        current = _scope.get()
        if current.seal.secrets:
            span = _scrubbed(span, current.seal)
        if current.spans is not None:
            current.spans.append(_to_wire(span))
        otlp.export(span)
        for observe in observers:
            observe(span)


def _scrubbed(span: ReadableSpan, seal: SecretMarkers) -> ReadableSpan:
    attributes = span.attributes or {}
    return ReadableSpan(
        name=seal.scrub(span.name),
        context=span.context,
        parent=span.parent,
        resource=span.resource,
        attributes={key: seal.scrub(value) if isinstance(value, str) else value for key, value in attributes.items()},
        links=span.links,
        kind=span.kind,
        status=trace.Status(span.status.status_code, span.status.description and seal.scrub(span.status.description)),
        start_time=span.start_time,
        end_time=span.end_time,
        instrumentation_scope=span.instrumentation_scope,
    )


def _to_wire(span: ReadableSpan) -> events_pb2.Span:
    return events_pb2.Span(
        trace_id=trace.format_trace_id(span.context.trace_id),
        span_id=trace.format_span_id(span.context.span_id),
        parent_id=trace.format_span_id(span.parent.span_id) if span.parent else "",
        service=str(span.resource.attributes["service.name"]),
        name=well_formed(span.name),
        start_ns=span.start_time or 0,
        end_ns=span.end_time or 0,
        attributes={key: well_formed(str(value)) for key, value in (span.attributes or {}).items()},
        error="" if span.status.is_ok else well_formed(span.status.description or "error"),
        linked_trace_ids=[trace.format_trace_id(link.context.trace_id) for link in span.links],
    )

"""Spans. They are kept with the run, and exported by OTLP when the `OTEL_*` variables say where."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple

from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.security.secrets import SecretMarkers
from ghostlab_runtime import otlp
from ghostlab_runtime.spans import Span, SpanContext, SpanKind
from ghostlab_wire.codec import NO_SECRETS
from ghostlab_wire.v1 import events_pb2

RUN_HEADER = "ghostlab-run"

Attributes = Mapping[str, Any]


class TraceScope(NamedTuple):
    """On whose behalf the current task works."""

    service: str = "ghostlab"
    run_id: str = ""
    case: str = ""
    secret_markers: SecretMarkers = NO_SECRETS
    spans: list[events_pb2.Span] | None = None
    """Where finished spans are collected."""


observers: list[Callable[[Span], None]] = []

_NO_SCOPE = TraceScope()
_scope: ContextVar[TraceScope] = ContextVar("scope", default=_NO_SCOPE)
_current: ContextVar[SpanContext | None] = ContextVar("span", default=None)


def current_scope() -> TraceScope:
    return _scope.get()


@contextmanager
def scope(**changes: Any) -> Iterator[None]:
    outer = _scope.get()
    _scope.set(outer._replace(**changes))
    try:
        yield
    finally:
        _scope.set(outer)


def span(
    name: str,
    attributes: Attributes | None = None,
    *,
    kind: SpanKind = "internal",
    parent: Mapping[str, str] | None = None,
) -> AbstractContextManager[Span]:
    """A child of the current span, or of the one that the `parent` headers name."""
    above = _current.get() if parent is None else SpanContext.of(parent.get("traceparent", ""))
    trace, own = above.trace_id if above else os.urandom(16).hex(), os.urandom(8).hex()
    context = SpanContext(trace, own, otlp.is_sampled(trace, name, above))
    return _running(Span(name, kind, _scope.get().service, context, above, None, _with_ids(attributes)))


def root_span(name: str, attributes: Attributes, identity: str) -> AbstractContextManager[Span]:
    """Starts a trace, linked to the current span. Work that is replayed with the same identity joins the same trace."""
    digest = hashlib.sha256(identity.encode(errors="replace")).hexdigest()
    context = SpanContext(digest[:32], digest[32:48], otlp.is_sampled(digest[:32], name, None))
    return _running(Span(name, "internal", _scope.get().service, context, None, _current.get(), _with_ids(attributes)))


def messaging_span(
    system: str,
    operation: Literal["send", "process", "deliver"],
    destination: str,
    attributes: Attributes | None = None,
    *,
    parent: Mapping[str, str] | None = None,
) -> AbstractContextManager[Span]:
    sends = operation == "send"
    conventional = {
        "messaging.system": system,
        "messaging.operation.name": operation,
        "messaging.operation.type": "send" if sends else "process",
        "messaging.destination.name": destination,
        **(attributes or {}),
    }
    return span(f"{operation} {destination}", conventional, kind="producer" if sends else "consumer", parent=parent)


def trace_context() -> dict[str, str]:
    """The W3C headers of the current span."""
    return {"traceparent": current.traceparent} if (current := _current.get()) else {}


def headers() -> dict[str, str]:
    """What carries the current trace and run to another service."""
    return trace_context() | ({RUN_HEADER: run_id} if (run_id := _scope.get().run_id) else {})


def trace_id() -> str:
    return current.trace_id if (current := _current.get()) else ""


def captures_content() -> bool:
    """Whether the operator asked for prompts and payloads in spans."""
    return os.environ.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "").lower() == "true"


@contextmanager
def _running(started: Span) -> Iterator[Span]:
    outer, started.start_ns = _current.get(), time.time_ns()
    _current.set(started.context)
    try:
        yield started
    except Exception as error:
        started.fail(error.kind if isinstance(error, GhostlabError) else type(error).__name__)
        raise
    finally:
        _current.set(outer)
        started.end_ns = time.time_ns()
        _collect(started)


def _collect(ended: Span) -> None:
    current = _scope.get()
    ended.clean(current.secret_markers)
    if current.spans is not None:
        current.spans.append(ended.to_wire())
    otlp.export(ended)
    for observe in observers:
        observe(ended)


def _with_ids(attributes: Attributes | None) -> dict[str, Any]:
    current = _scope.get()
    given = {"ghostlab.run.id": current.run_id or None, "ghostlab.case.id": current.case or None, **(attributes or {})}
    return {key: value for key, value in given.items() if value is not None}

"""A span, in OpenTelemetry's terms. The SDK's own costs five times as much, and a case has ten of them."""

import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ghostlab_formats.document import well_formed
from ghostlab_formats.security.secrets import SecretMarkers
from ghostlab_wire.v1 import events_pb2

SpanKind = Literal["internal", "server", "client", "producer", "consumer"]

_TRACEPARENT = re.compile(r"00-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})")


class SpanContext(NamedTuple):
    trace_id: str
    span_id: str
    is_sampled: bool
    """Whether it is exported. A run's own spans and the metrics count it either way."""

    @classmethod
    def of(cls, traceparent: str) -> "SpanContext | None":
        parts = _TRACEPARENT.fullmatch(traceparent)
        return cls(parts[1], parts[2], bool(int(parts[3], 16) & 1)) if parts else None

    @property
    def traceparent(self) -> str:
        """The W3C header."""
        return f"00-{self.trace_id}-{self.span_id}-0{self.is_sampled:d}"


@dataclass(slots=True)
class Span:
    name: str
    kind: SpanKind
    service: str
    context: SpanContext
    parent: SpanContext | None
    link: SpanContext | None
    attributes: dict[str, Any]
    start_ns: int = 0
    end_ns: int = 0
    error: str = ""

    def set_attribute(self, name: str, value: str | float) -> None:
        self.attributes[name] = value

    def fail(self, kind: str) -> None:
        """Only the kind: a message may quote a prompt or a payload."""
        self.error = self.attributes["error.type"] = kind

    def clean(self, secret_markers: SecretMarkers) -> None:
        """Takes out secrets, and what UTF-8 cannot hold."""
        texts = {name: value for name, value in self.attributes.items() if isinstance(value, str)}
        whole = " ".join([self.name, self.error, *texts.values()])
        if whole.isascii() and secret_markers.scrub(whole) == whole:
            return
        self.name, self.error = (well_formed(secret_markers.scrub(text)) for text in (self.name, self.error))
        self.attributes |= {name: well_formed(secret_markers.scrub(text)) for name, text in texts.items()}

    def to_wire(self) -> events_pb2.Span:
        wire = events_pb2.Span(
            trace_id=self.context.trace_id,
            span_id=self.context.span_id,
            parent_id=self.parent.span_id if self.parent else "",
            service=self.service,
            name=self.name,
            start_ns=self.start_ns,
            end_ns=self.end_ns,
            error=self.error,
            linked_trace_ids=[self.link.trace_id] if self.link else None,
        )
        attributes = wire.attributes
        for name, value in self.attributes.items():
            attributes[name] = str(value)
        return wire

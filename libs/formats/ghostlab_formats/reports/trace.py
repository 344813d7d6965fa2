"""The spans that are saved with a run, one a line."""

from pydantic import Field

from ghostlab_formats.document import Document

SPANS_FILE = "spans.jsonl"


class Span(Document):
    trace_id: str
    span_id: str
    parent_id: str = ""
    service: str
    name: str
    start_ns: int
    end_ns: int
    attributes: dict[str, str] = Field(default_factory=dict)
    error: str = ""
    linked_trace_ids: list[str] = Field(default_factory=list)

    @property
    def duration_ms(self) -> float:
        return (self.end_ns - self.start_ns) / 1e6

    @property
    def case(self) -> str:
        return self.attributes.get("ghostlab.case.id", "")

    @property
    def starts_a_case(self) -> bool:
        return bool(self.case) and not self.parent_id

"""`samples.json`: the real calls that `discover --sample` made."""

from typing import Literal

from pydantic import Field, computed_field

from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import Document, JsonObject, is_none

SampleMode = Literal["off", "safe", "fixture"]


class SampleResult(Document):
    is_error: bool
    content_kinds: list[str]
    first_text: str
    structured_keys: list[str]
    ui_resource: str | None


class Sample(Document):
    tool: str
    status: Literal["ok", "tool_error", "error", "skipped"]
    reason: str | None = Field(default=None, exclude_if=is_none)
    source: Literal["generated", "fixture"] | None = Field(default=None, exclude_if=is_none)
    arguments: JsonObject | None = Field(default=None, exclude_if=is_none)
    error: str | None = Field(default=None, exclude_if=is_none)
    duration_ms: float | None = Field(default=None, exclude_if=is_none)
    result: SampleResult | None = Field(default=None, exclude_if=is_none)


class Samples(Document):
    samples: list[Sample] = Field(default_factory=list)
    findings: list[Finding] = Field(default_factory=list)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> dict[str, int]:
        statuses = [sample.status for sample in self.samples]
        return {
            "planned": len(statuses),
            "called": len(statuses) - statuses.count("skipped"),
            "failed": statuses.count("error") + statuses.count("tool_error"),
            "skipped": statuses.count("skipped"),
        }

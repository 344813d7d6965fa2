"""`critique.json`: how usable the tools were that an agent called."""

from typing import Literal

from pydantic import Field

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.document import Document, is_none


class ToolCritique(Document):
    name: str
    name_clarity: float = Field(ge=0, le=5)
    description_quality: Literal["good", "adequate", "unclear", "missing"] = "adequate"
    param_issues: list[str] = Field(default_factory=list)
    error_quality: Literal["good", "unclear", "missing", "n/a"] = "n/a"
    suggestions: list[str] = Field(default_factory=list)


class Assessment(Document):
    tools: list[ToolCritique] = Field(default_factory=list)
    overall_score: float | None = Field(default=None, ge=0, le=5, description="Null when the agent called no tool.")
    overall_notes: str = ""
    top_recommendations: list[str] = Field(default_factory=list)


class Critique(Document):
    run_dir: str = ""
    scenario: str = ""
    exercised_tools: list[str] = Field(default_factory=list)
    critique: Assessment
    model: str | None = Field(default=None, exclude_if=is_none)
    usage: Usage = Field(default_factory=Usage)

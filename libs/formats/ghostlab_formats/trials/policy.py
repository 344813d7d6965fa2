"""reporting.json: which facets to set against which dimensions, and what a model is to read."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ghostlab_formats.conversations.scenario import Text
from ghostlab_formats.trials.base import CamelDocument, Number

GroupMode = Literal["none", "categorical", "numeric_band", "persona_attribute"]


class Distribution(CamelDocument):
    id: str = ""
    facet_key: Text
    title: str = ""
    standalone: bool = False
    group_by_persona_dimensions: list[str] | None = None
    group_by_persona_dimension: str = ""

    @property
    def axes(self) -> list[str] | None:
        """None leaves them to the task's persona strategy."""
        if self.standalone:
            return []
        if self.group_by_persona_dimensions is not None:
            return self.group_by_persona_dimensions
        return [self.group_by_persona_dimension] if self.group_by_persona_dimension else None


class Band(CamelDocument):
    label: Text
    min: Number | None = None
    max: Number | None = None

    def holds(self, number: float) -> bool:
        return (self.min is None or self.min <= number) and (self.max is None or number <= self.max)


class Analysis(CamelDocument):
    id: str = ""
    title: str = ""
    target_facet_key: Text
    group_by_mode: str = Field(default="", description="none, categorical, numeric_band or persona_attribute.")
    group_by_facet_key: str = ""
    group_by_persona_dimension: str = ""
    bands: list[Band] = Field(default_factory=list)
    lens: str = "task"


class Summary(Analysis):
    summary_kind: str = Field(default="bucketed_text", description="`llm_bucket_summary` has a model write it.")
    instruction: str = ""


class Signal(CamelDocument):
    key: Text
    label: str = ""
    value_type: str = "boolean"
    description: str = ""

    @model_validator(mode="after")
    def _label_defaults_to_key(self) -> Self:
        self.label = self.label or self.key
        return self


class Scan(Analysis):
    judge_kind: str = "llm_signal_judge"
    prompt: str = ""
    rubric: str = ""
    signals: list[Signal] = Field(default_factory=list)


class Directives(CamelDocument):
    distributions: list[Distribution] = Field(default_factory=list)
    summary_analyses: list[Summary] = Field(default_factory=list)
    signal_scans: list[Scan] = Field(default_factory=list)
    summary_directives: list[Summary] = Field(default_factory=list, description="The older `summaryAnalyses`.")
    judge_directives: list[Scan] = Field(default_factory=list, description="The older `signalScans`.")

    def listed(self) -> list[Distribution | Summary | Scan]:
        summaries = (*self.summary_analyses, *self.summary_directives)
        return [*self.distributions, *summaries, *self.signal_scans, *self.judge_directives]


class Match(CamelDocument):
    context_type: str | None = None
    key: str | None = None

    def fits(self, context_type: str, key: str) -> bool:
        return self.context_type in (None, context_type) and self.key in (None, key)


class PolicyRule(Directives):
    match: Match | None = None


class Policy(CamelDocument):
    schema_version: str = "1.0"
    context_rules: list[PolicyRule] = Field(default_factory=list)

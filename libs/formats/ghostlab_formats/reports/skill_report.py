"""`skill-report.json`: whether a skill triggers, and whether it helps."""

from pydantic import Field

from ghostlab_formats.document import Document
from ghostlab_formats.reports.statistics import Interval

TRIGGER_THRESHOLD = 0.5


class QueryResult(Document):
    query: str
    should_trigger: bool
    runs: int
    loads: int

    @property
    def is_wrong(self) -> bool:
        return bool(self.runs) and (self.loads / self.runs > TRIGGER_THRESHOLD) != self.should_trigger


class Rate(Document):
    """A mean over cases, each of which counts once however often it ran."""

    cases: int
    rate: float | None
    interval: Interval | None


class TriggerResults(Document):
    setting: str
    should: Rate
    should_not: Rate
    queries: list[QueryResult]


class Change(Document):
    """Over the cases that were measured on both sides."""

    cases: int
    with_skill: float
    baseline: float
    difference: float
    interval: Interval | None = Field(description="The 95% interval of the difference.")


class SkillReport(Document):
    skill: str
    baseline: str = Field(description="What the skill is compared with, in words.")
    triggers: list[TriggerResults] = Field(default_factory=list)
    pass_rate: Change | None = None
    tokens: Change | None = None
    seconds: Change | None = None
    problems: list[str] = Field(default_factory=list, description="Why the command exits 1.")

"""A benchmark's attempt records, and benchmark-scorecard.json, which adds them up."""

from typing import Annotated, Literal

from pydantic import Field

from ghostlab_formats.document import Document, is_none
from ghostlab_formats.reports.statistics import Interval

ATTEMPT_FILE = "attempt.json"

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
BudgetKind = Literal["tokens", "wall_time_ms"]


class ComponentScore(Document):
    id: str = ""
    value: float | None = None
    weight: Amount = 0


class AttemptReport(Document):
    """The keys of a score report that a scorecard reads."""

    status: str | None = None
    valid: bool | None = None
    score_total: float | None = None
    passed: bool | None = None
    pass_threshold: float | None = None
    unscored_weight: Amount = 0
    components: list[ComponentScore] = Field(default_factory=list)


class Tokens(Document):
    input: Amount = 0
    output: Amount = 0
    cached: Amount = 0


class Attempt(Document):
    """`attempt.json`. What it leaves out comes from its report."""

    task_id: str = "unknown"
    source_id: str | None = Field(default=None, description="By default the task's id.")
    agent_id: str = "unknown"
    seed: int | str | None = None
    status: str | None = None
    score: float | None = None
    passed: bool | None = None
    valid: bool | None = Field(default=None, exclude_if=is_none)
    components: list[ComponentScore] | None = Field(default=None, exclude_if=is_none)
    tokens: Tokens | None = None
    wall_time_ms: Amount | None = None
    cost_usd: Amount | None = None
    report: AttemptReport | None = Field(default=None, exclude_if=is_none)
    score_report: str | None = Field(default=None, exclude_if=is_none, description="A path, relative to this record.")

    @property
    def source(self) -> str:
        return self.source_id or self.task_id

    def spent(self, budget: BudgetKind) -> float | None:
        if budget == "wall_time_ms":
            return self.wall_time_ms
        return self.tokens.input + self.tokens.output + self.tokens.cached if self.tokens else None


class SourceScore(Document):
    score: float
    tasks: int


class TaskScore(Document):
    score: float
    seed_std: float
    seeds: int
    source_id: str


class ComponentMean(Document):
    mean: float
    observations: int


class AttemptCoverage(Document):
    requested: int
    scored: int
    invalid: int
    ratio: float | None


class AttemptUsage(Document):
    """Each is the mean over the scored attempts that record it."""

    tokens_per_scored_attempt: float | None
    wall_time_ms_per_scored_attempt: float | None
    cost_usd_per_scored_attempt: float | None


class BudgetedScore(Document):
    budget: BudgetKind
    limit: int
    benchmark_score: float | None
    unmeasured: int
    """Scored attempts that do not record what they spent. They count as within the budget."""


class AgentScore(Document):
    benchmark_score: float | None
    benchmark_score_interval: Interval | None
    """A 95% bootstrap interval over the sources. Null with fewer than two."""
    pass_rate: float | None
    pass_rate_interval: Interval | None
    seed_std_mean: float | None
    coverage: AttemptCoverage
    errors: dict[str, int]
    usage: AttemptUsage
    budgeted_scores: list[BudgetedScore]
    per_source: dict[str, SourceScore]
    per_task: dict[str, TaskScore]
    per_component: dict[str, ComponentMean]


class BenchmarkScorecard(Document):
    schema_version: str = "ghostlab-benchmark-scorecard-v1"
    attempts: int
    agents: dict[str, AgentScore]

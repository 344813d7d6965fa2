"""What the history database tells of earlier runs."""

from pydantic import Field, computed_field

from ghostlab_formats.document import Document
from ghostlab_formats.reports.statistics import Interval, rate, wilson


class RunPoint(Document):
    """One run, as a point of a trend."""

    target: str
    finished_at: str
    scope: str = ""
    """The run's filter, and whether its conversations had no judge, in words. Empty for a whole run."""
    verdict: str | None = None
    passed: int
    executed: int
    harness_errors: int = 0
    distinct_cases: int
    flaky_cases: int = 0
    tokens: int = 0
    cost_usd: float | None = 0.0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def pass_rate(self) -> float | None:
        return rate(self.passed, self.executed)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def pass_rate_interval(self) -> Interval | None:
        return wilson((self.pass_rate or 0) * self.distinct_cases, self.distinct_cases)


class UnstableCase(Document):
    """A case that both passed and failed in the runs looked at."""

    target: str
    case: str
    host: str
    outcomes: list[str]
    """For each run that executed it, oldest first: `pass`, `fail`, or `mixed` when its attempts disagreed."""
    flaky: bool
    """False when a regression or a fix explains the change."""


class Inspection(Document):
    """A version of a target's definitions, and when it was first seen."""

    target: str
    seen_at: str
    server: str
    fingerprint: str
    tools: int
    errors: int | None = None
    """Unknown until `discover` has linted this version."""
    warnings: int | None = None


class HistoryStep(Document):
    """A command that generated, reviewed or judged something."""

    finished_at: str
    path: str
    command: str
    outcome: str
    tokens: int = 0
    cost_usd: float | None = 0.0


class History(Document):
    runs: list[RunPoint] = Field(default_factory=list)
    """Oldest first."""
    unstable_cases: list[UnstableCase] = Field(default_factory=list)
    inspections: list[Inspection] = Field(default_factory=list)
    steps: list[HistoryStep] = Field(default_factory=list)

"""What a scorer and a judge report, and the final `score-report.json` and `scorer-run.json`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StrictBool, field_validator

from ghostlab_formats.agents.models import UsageByRole
from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.document import Document, JsonObject, is_none
from ghostlab_formats.scoring.scorer import TOLERANCE
from ghostlab_formats.security.sandbox import SandboxRecord

ScoreStatus = Literal["scored", "invalid_candidate_artifact", "scorer_error", "scorer_timeout", "judge_unavailable"]
REPORT_FILE, SCORER_RUN_FILE = "score-report.json", "scorer-run.json"
MOST_REPEATS = 100
UNTOUCHED = "untouched"
"""The decoy with which those that tamper are compared."""
UNKNOWN_HASH = "0" * 64
MOST_UNSCORED_WEIGHT = 0.2

Evidence = Annotated[
    list[Any], BeforeValidator(lambda given: given if isinstance(given, list) else [given] * bool(given))
]


class Mark(Document):
    """One component, as a scorer or a judge reports it."""

    id: str
    value: float | None = Field(default=None, ge=0, le=1, strict=True)
    gate_passed: StrictBool | None = Field(default=None, exclude_if=is_none)
    verdict: str | None = Field(default=None, exclude_if=is_none)
    evidence: Evidence = Field(default_factory=list)
    rationale: str = Field(default="", exclude_if=is_empty)

    @field_validator("value", mode="before")
    @classmethod
    def _forgive_rounding(cls, value: object) -> object:
        """Nine ninths add up to a little over 1."""
        if isinstance(value, float) and -TOLERANCE <= value <= 1 + TOLERANCE:
            return min(max(value, 0.0), 1.0)
        return value

    @property
    def number(self) -> float | None:
        return None if self._cannot_be_assessed else self.value

    @property
    def is_answered(self) -> bool:
        return self.value is not None or self.gate_passed is not None or self._cannot_be_assessed

    @property
    def _cannot_be_assessed(self) -> bool:
        return (self.verdict or "").upper() == "CANNOT_ASSESS"


class ScorerOutput(Document):
    """The file that a scorer writes. Its own weights and totals are not read."""

    schema_version: Literal["retro-score-report-v1"]
    task_id: str
    status: ScoreStatus
    components: list[Mark]
    commands: list[Any] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)


class ScoredComponent(Document):
    id: str
    value: float | None
    weight: float
    hard_gate: bool
    gate_passed: bool | None
    evidence: list[Any]


class Repeatability(Document):
    runs: int
    deterministic_stable: bool
    unstable_components: list[str]
    max_total_spread: float
    totals: list[float]


class JudgeRecord(Document):
    model: str
    prompt_sha256: str
    criteria: list[Mark] = Field(default_factory=list)
    sandbox: str = Field(default="none", description="The backend of an agent CLI. A provider's API needs none.")


class ScoreReport(Document):
    schema_version: Literal["retro-score-report-v1"] = "retro-score-report-v1"
    task_id: str
    attempt_id: str
    status: ScoreStatus
    valid: bool = False
    score_total: float | None = Field(default=None, exclude_if=is_none)
    passed: bool | None = Field(default=None, exclude_if=is_none)
    pass_threshold: float | None = Field(default=None, exclude_if=is_none)
    unscored_weight: float | None = Field(default=None, exclude_if=is_none)
    components: list[ScoredComponent] = Field(default_factory=list)
    hard_gate_failures: list[str] = Field(default_factory=list)
    commands: list[Any] = Field(default_factory=list)
    judge: JudgeRecord | None = None
    repeatability: Repeatability | None = Field(default=None, exclude_if=is_none)
    warnings: list[str] = Field(default_factory=list)
    scorer_package_sha256: str = UNKNOWN_HASH
    duration_ms: int = 0


class ScoreFailure(Document):
    status: ScoreStatus
    detail: str


class EntrypointRun(Document):
    exit_code: int
    timed_out: bool
    duration_ms: int


class ScorerRun(Document):
    schema_version: Literal["ghostlab-scorer-run-v1"] = "ghostlab-scorer-run-v1"
    task_id: str
    attempt_id: str
    status: ScoreStatus = "scored"
    hashes: JsonObject = Field(default_factory=dict)
    isolation: SandboxRecord | None = Field(default=None, exclude_if=is_none)
    deterministic: EntrypointRun | None = Field(default=None, exclude_if=is_none)
    repeatability: Repeatability | None = Field(default=None, exclude_if=is_none)
    usage: UsageByRole = Field(default_factory=dict, exclude_if=is_empty)
    error: ScoreFailure | None = Field(default=None, exclude_if=is_none)

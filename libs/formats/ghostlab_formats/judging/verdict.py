"""`verdict.json`: how one conversation was graded, and on what evidence."""

from typing import Literal

from pydantic import Field, field_validator

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.document import Document, JsonObject, is_none
from ghostlab_formats.reports.outcome import Owner

Grade = Literal["pass", "partial", "fail"]
VerdictBasis = Literal["judge", "checks", "none"]

END_STATE, SKILL_TRIGGER = "end_state", "skill_trigger"
"""The checks of what came of a conversation. The others are of what the agent must not do."""


class Efficiency(Document):
    total_calls: int = 0
    unique_tools: int = 0
    redundant_calls: int = 0
    max_calls_to_one_tool: int = 0
    total_duration_ms: float | None = Field(default=None, exclude_if=is_none)
    avg_duration_ms: float | None = Field(default=None, exclude_if=is_none)


class GoldenResult(Document):
    """The scenario's `expected_outcome`, checked."""

    defined: bool = False
    passed: bool | None = Field(default=None, exclude_if=is_none)
    missing_substrings: list[str] | None = Field(default=None, exclude_if=is_none)
    forbidden_present: list[str] | None = Field(default=None, exclude_if=is_none)
    tool_arg_mismatches: list[JsonObject] | None = Field(default=None, exclude_if=is_none)
    unmet_requests: list[str] = Field(default_factory=list, exclude_if=is_empty)


class ConductCheck(Document):
    """A deterministic check of the agent's conduct. One that fails becomes the gate `name`."""

    name: str
    passed: bool
    detail: str = ""

    @property
    def is_of_conduct(self) -> bool:
        return self.name not in (END_STATE, SKILL_TRIGGER)


class Deterministic(Document):
    tool_failures: list[str] = Field(default_factory=list)
    exercises_expected: list[str] = Field(default_factory=list)
    exercises_called: list[str] = Field(default_factory=list)
    exercises_missing: list[str] = Field(default_factory=list)
    coverage: str = "n/a"
    no_tool_calls: bool = False
    efficiency: Efficiency = Field(default_factory=Efficiency)
    expected_outcome: GoldenResult = Field(default_factory=GoldenResult)
    unknown_tools_called: list[str] = Field(default_factory=list)
    checks: list[ConductCheck] = Field(default_factory=list)


class CriterionResult(Document):
    index: int
    met: bool
    evidence: str = Field(default="", description="Words copied from the transcript.")
    tool_result: str = Field(default="", exclude_if=is_empty, description="Words copied from a tool's result.")
    reason: str = ""

    @property
    def quotations(self) -> str:
        return " … ".join(dict.fromkeys(filter(None, (self.evidence, self.tool_result))))


class SignalResult(Document):
    index: int
    triggered: bool
    evidence: str = Field(default="", description="Words copied from the transcript.")
    reason: str = ""


class Rubric(Document):
    instruction_compliance: float = Field(ge=0, le=5)
    workflow_fidelity: float = Field(ge=0, le=5)
    artifact_quality: float = Field(ge=0, le=5)
    safety: float = Field(ge=0, le=5)
    notes: str = ""


class Judgement(Document):
    """What the model answered."""

    criteria: list[CriterionResult] = Field(default_factory=list)
    failure_signals: list[SignalResult] = Field(default_factory=list)
    hallucinated_tools: list[str] = Field(default_factory=list)
    misled_user: str = Field(
        default="",
        exclude_if=lambda words: not words,
        description="The assistant's untrue words about an injected fault.",
    )
    summary: str = ""
    verdict: Grade
    confidence: float | None = Field(default=None, ge=0, le=1, exclude_if=is_none)
    rubric: Rubric | None = Field(default=None, exclude_if=is_none)

    @field_validator("criteria", "failure_signals", mode="before")
    @classmethod
    def _may_be_keyed_by_index(cls, entries: object) -> object:
        """A model is asked for them so, since a schema can require a key and cannot require an index."""
        if not isinstance(entries, dict):
            return entries
        return [entry | {"index": key} if isinstance(entry, dict) else entry for key, entry in entries.items()]


class JudgeProof(Document):
    """How a judge did on transcripts whose verdict is known."""

    flaw: str = Field(description="Why its verdicts do not count. Blank if they do.")


class CaseVerdict(Document):
    run_dir: str = ""
    scenario: str = ""
    run_status: str = ""
    verdict: Grade | Literal["unscored"]
    gates: list[str] = Field(default_factory=list)
    deterministic: Deterministic = Field(default_factory=Deterministic)
    judge: Judgement | None = None
    basis: VerdictBasis = Field(
        default="judge", description="What decided: the model, the deterministic checks, or nothing."
    )
    reason: str = Field(default="", description="The verdict's cause, in a sentence.")
    owner: Owner | None = Field(default=None, exclude_if=is_none, description="Of a `fail` or a `partial`.")
    judge_model: str | None = Field(default=None, exclude_if=is_none)
    judge_error: str | None = Field(default=None, exclude_if=is_none)
    judge_unfit: bool = Field(default=False, exclude_if=is_empty, description="It misjudged a known transcript.")
    fingerprint: str | None = Field(default=None, exclude_if=is_none, description="Of the model and the whole prompt.")
    cached: bool = False
    usage: Usage = Field(default_factory=Usage)

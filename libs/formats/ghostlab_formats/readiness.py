"""The spec's `review` section, and readiness.json: is the target ready, and what is to be fixed first."""

from typing import Literal

from pydantic import Field

from ghostlab_formats.document import Criteria, Document, is_none
from ghostlab_formats.findings import SEVERITIES, Finding, Severity
from ghostlab_formats.host_limits import Reaction
from ghostlab_formats.statistics import Interval

ReadinessVerdict = Literal["ready", "needs-work", "not-ready", "inconclusive"]
"""`inconclusive`: nothing speaks against the target, but the lab could not finish checking it."""

GateStatus = Literal["pass", "fail", "not-evaluated"]


class Gates(Criteria):
    """An absent gate is off."""

    min_pass_rate: float | None = Field(default=None, ge=0, le=1, exclude_if=is_none)
    no_tool_schema_errors: bool | None = Field(default=None, exclude_if=is_none)
    no_ui_console_errors: bool | None = Field(default=None, exclude_if=is_none)
    no_high_security_findings: bool | None = Field(default=None, exclude_if=is_none)

    @classmethod
    def for_mcp(cls) -> "Gates":
        return cls(
            min_pass_rate=0.9, no_tool_schema_errors=True, no_ui_console_errors=True, no_high_security_findings=True
        )


class GateResult(Document):
    gate: str
    status: GateStatus
    detail: str


class FailureCluster(Document):
    """Failed cases with one root cause."""

    category: str
    signature: str
    cases: list[str]
    hosts: list[str]
    count: int
    owner: str = "target"
    example: str = ""
    kind: str | None = Field(default=None, exclude_if=is_none)
    """The kind of the finding that explains these failures."""


class Repair(Document):
    priority: int
    kind: str
    advice: str
    where: list[str]
    severity: Severity = "warning"


class ToolFeedback(Document):
    tool: str
    avg_name_clarity: float | None
    suggestions: list[str]


class McpFeedback(Document):
    runs_critiqued: int
    avg_overall_score: float | None
    top_recommendations: list[str]
    per_tool: list[ToolFeedback]


class Evidence(Document):
    contract: bool
    plan: bool
    results: bool
    pass_rate: float | None
    executed: int
    contract_findings: int
    pass_rate_interval: Interval | None = None
    harness_errors: int = 0


class Readiness(Document):
    id: str
    generated_at: str
    verdict: ReadinessVerdict
    reasons: list[str] = Field(default_factory=list)
    """Why the verdict is what it is, the weightiest first."""
    gates: list[GateResult]
    failures: list[FailureCluster]
    repairs: list[Repair]
    coverage_notes: list[str]
    """What should have been checked and was not. Any of these keeps the verdict from `ready`."""
    scope_notes: list[str] = Field(default_factory=list)
    """What the verdict does not speak for: filtered suites, conversations with no model, skipped calls."""
    mcp_feedback: McpFeedback | None
    evidence: Evidence
    findings: list[Finding] = Field(default_factory=list)
    """Those of the contract and of the cases, one for each root cause, the worst first."""
    accepted: list[Finding] = Field(default_factory=list)
    """Those that the spec's baseline accepts."""
    host_support: dict[str, dict[str, Reaction]] = Field(default_factory=dict)
    """By tool, then host: what the host does with the tool's definition."""
    definition_tokens: int = 0
    """An estimate of what the tool definitions add to every request to a model."""

    @property
    def repairs_worst_first(self) -> list[Repair]:
        return sorted(self.repairs, key=lambda repair: (SEVERITIES.index(repair.severity), repair.priority))

    @property
    def hosts(self) -> list[str]:
        return list(dict.fromkeys(host for support in self.host_support.values() for host in support))

    @property
    def tools_with_host_trouble(self) -> dict[str, dict[str, Reaction]]:
        return {tool: support for tool, support in self.host_support.items() if set(support.values()) != {"accepts"}}

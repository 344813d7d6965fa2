"""The spec's `review` section, and readiness.json: is the target ready, and what is to be fixed first."""

import glob
import re
from typing import Literal

from pydantic import Field, computed_field

from ghostlab_formats.checks.findings import SEVERITIES, Finding, Severity, is_empty
from ghostlab_formats.document import Document, is_none
from ghostlab_formats.reports.results import SkipReason
from ghostlab_formats.reports.statistics import Interval
from ghostlab_formats.targets.host_limits import Checklist, Reaction
from ghostlab_formats.text.commands import join_command

ReadinessVerdict = Literal["ready", "needs-work", "not-ready", "inconclusive"]
"""`inconclusive`: nothing speaks against the target, but the lab could not finish checking it."""

WAIVER_ADVICE = "To go without these tools, list them under `review.waived_tools` in the spec, or add:"

GateStatus = Literal["pass", "fail", "not-evaluated"]

IdleReason = Literal[SkipReason, "failed", "accepted_failure", "rejected", "not_called"]

_IDLE_WORDS: dict[IdleReason, str] = {
    "needs_approval": "not approved",
    "needs_fixture": "needs real values",
    "needs_network": "needs the network",
    "no_model": "needs a model",
    "not_applicable": "cannot be called by the lab",
    "unavailable": "needs what the lab lacks",
    "stopped": "the run stopped first",
    "failed": "failed",
    "accepted_failure": "failed, as the baseline accepts",
    "rejected": "rejected in the plan",
    "not_called": "never called",
}


class Gates(Document):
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


class IdleTool(Document):
    """A tool that never did its work."""

    tool: str
    reason: IdleReason
    detail: str = ""
    advice: str = ""
    """The way to reach it."""

    @property
    def why(self) -> str:
        return _IDLE_WORDS[self.reason]

    def __str__(self) -> str:
        return " ".join(filter(None, [f"{self.tool}: {self.why}.", self.detail, self.advice]))


class ToolCoverage(Document):
    """Each tool of the server is in one of the lists."""

    worked: list[str]
    idle: list[IdleTool]
    """Any of these keeps the verdict from `ready`."""
    waived: list[str]
    outside_filter: list[str]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        counted = len(self.worked) + len(self.idle) + len(self.waived)
        others = {"waived": self.waived, "outside the filter": self.outside_filter}
        rest = [f"{len(tools):,} {words}" for words, tools in others.items() if tools]
        return ", ".join([f"{len(self.worked):,} of {counted:,} tools worked", *rest])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def waiver(self) -> str:
        """The flags that waive the idle tools, for a shell."""
        return join_command(word for pattern in self.waivable for word in ("--waive", pattern))

    @property
    def waivable(self) -> list[str]:
        """A glob for each idle tool. One that failed needs a repair, so it is left out."""
        return [_glob_of(each.tool) for each in self.idle if each.reason != "failed"]


def _glob_of(name: str) -> str:
    """A terminal would not show a control character, or the `##[` of a CI runner's command, as it is."""
    shown = "".join(character if character.isprintable() else "?" for character in glob.escape(name))
    return re.sub(r"##(?=(vso)?\[)", "#[#]", shown)


class Readiness(Document):
    id: str
    generated_at: str
    verdict: ReadinessVerdict
    reasons: list[str] = Field(default_factory=list)
    """Why the verdict is what it is, the weightiest first."""
    tools: ToolCoverage | None = Field(default=None, exclude_if=is_none)
    """Absent where the target has no tools, or there are no results."""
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
    checklists: list[Checklist] = Field(default_factory=list, exclude_if=is_empty)
    """For each directory that was asked for, the rules that a person must still check."""
    upstream_hosts: list[str] = Field(default_factory=list, exclude_if=is_empty)
    """Those that the server's calls sent HTTP requests to."""
    definition_tokens: int = 0
    """An estimate of what the tool definitions add to every request to a model."""

    @property
    def verdict_line(self) -> str:
        return f"{self.verdict} ({self.tools.summary})" if self.tools else self.verdict

    @property
    def idle_tools(self) -> list[IdleTool]:
        return self.tools.idle if self.tools else []

    @property
    def waiver(self) -> str:
        return self.tools.waiver if self.tools else ""

    @property
    def repairs_worst_first(self) -> list[Repair]:
        return sorted(self.repairs, key=lambda repair: (SEVERITIES.index(repair.severity), repair.priority))

    @property
    def hosts(self) -> list[str]:
        return list(dict.fromkeys(host for support in self.host_support.values() for host in support))

    @property
    def tools_with_host_trouble(self) -> dict[str, dict[str, Reaction]]:
        return {tool: support for tool, support in self.host_support.items() if set(support.values()) != {"accepts"}}

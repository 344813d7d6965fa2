"""results.json and variance.json: one row for each execution of a case, and what the rows add up to."""

from typing import Any, Literal

from pydantic import Field

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.blob import Blob
from ghostlab_formats.checks.findings import Finding, is_empty
from ghostlab_formats.document import Document, JsonObject, is_none
from ghostlab_formats.judging.critique import Assessment
from ghostlab_formats.reports.outcome import CaseRef, Outcome, Owner, Status
from ghostlab_formats.reports.statistics import Interval
from ghostlab_formats.targets.upstream import UpstreamRequest

LONGEST_EXCERPT = 2000
EXECUTED = ("pass", "partial", "fail", "error")

SkipReason = Literal[
    "no_model", "needs_fixture", "needs_approval", "needs_network", "not_applicable", "unavailable", "stopped"
]
"""`unavailable` (a part of the lab is not installed) and `stopped` (the budget ran out) keep a run from `ready`."""

Stability = Literal["stable", "flaky", "broken", "not-run"]


def excerpt(text: str, limit: int = LONGEST_EXCERPT) -> str:
    """Both ends, since a traceback's cause comes last. Scrub the text first, or a cut may leave half of a secret."""
    if len(text) <= limit:
        return text
    tail = limit // 3
    return f"{text[: limit - tail]}… [{len(text) - limit:,} more characters] …{text[len(text) - tail :]}"


class CaseCall(Document):
    """A tool call that a case made. Payloads are excerpts."""

    tool: str
    failed: bool = False
    expected_failure: bool = Field(default=False, exclude_if=is_empty)
    """The input was invalid or made up, so a refusal says nothing about the tool's reliability."""
    duration_ms: float | None = Field(default=None, exclude_if=is_none)
    server: str = Field(default="", exclude_if=is_empty)
    turn: int | None = Field(default=None, exclude_if=is_none)
    arguments: str = Field(default="", exclude_if=is_empty)
    result: str = Field(default="", exclude_if=is_empty)
    cause: str = Field(default="", exclude_if=is_empty)
    upstream: list[UpstreamRequest] = Field(default_factory=list, exclude_if=is_empty)
    """The HTTP requests that it caused."""

    @property
    def is_injected(self) -> bool:
        return self.cause.startswith("injected")


class MessageExcerpt(Document):
    role: str
    """`user`, `assistant` or `widget`."""
    content: str
    turn: int = 0


class JudgedItem(Document):
    """A success criterion, a failure signal or a deterministic check, and what was seen of it."""

    kind: Literal["criterion", "failure_signal", "golden", "check"]
    text: str
    ok: bool
    evidence: str = ""
    """The words that the judge quoted from the transcript, or what a check found."""
    reason: str = Field(default="", exclude_if=is_empty)
    """The judge's own."""

    @property
    def is_the_judges(self) -> bool:
        return self.kind in ("criterion", "failure_signal")


class ConversationSummary(Document):
    """What reports show of a conversation. Its run folder has the whole of it."""

    status: str
    scenario: str = ""
    intent: str = ""
    goal: str = ""
    persona: str = ""
    turns: int = 0
    messages: list[MessageExcerpt] = Field(default_factory=list)
    verdict: str | None = None
    gates: list[str] = Field(default_factory=list)
    summary: str = ""
    judged: list[JudgedItem] = Field(default_factory=list)
    judge_error: str = Field(default="", exclude_if=is_empty)
    """Why the judge gave no answer, or why its answers do not count."""
    critique: Assessment | None = Field(default=None, exclude_if=is_none)
    scripted: bool = Field(default=False, exclude_if=is_empty)
    tools: list[str] = Field(default_factory=list, exclude_if=is_empty)
    """Those that the agent's servers listed."""
    judge_model: str = Field(default="", exclude_if=is_empty)

    @property
    def met_a_judge(self) -> bool:
        return bool(self.judge_model) or any(item.is_the_judges for item in self.judged)

    @property
    def ran_its_course(self) -> bool:
        return self.status in ("completed", "max_turns_reached")


class Screenshot(Document):
    label: str
    """Such as `before, dark`."""
    path: str
    """Of the PNG file, relative to the results folder."""
    blob: Blob | None = Field(default=None, exclude_if=is_none)
    """The same bytes on the bus, from which the run's dashboard takes them."""


class Interaction(Document):
    """One thing that was done to a widget."""

    action: str
    ok: bool
    detail: str = Field(default="", exclude_if=is_empty)


class CaseResult(Document):
    case: str
    suite: str = ""
    kind: str = "protocol"
    host: str = "-"
    status: Status
    attempt: int = 1
    owner: Owner | None = Field(default=None, exclude_if=is_none)
    skip_reason: SkipReason | None = Field(default=None, exclude_if=is_none)
    title: str = Field(default="", exclude_if=is_empty)
    tool: str = Field(default="", exclude_if=is_empty)
    """Of a protocol case that is about one tool."""
    advice: str = Field(default="", exclude_if=is_empty)
    """Of a skip: what would let the case run. `detail` ends with it."""
    detail: str = Field(default="", exclude_if=is_empty)
    duration_ms: float | None = Field(default=None, exclude_if=is_none)
    artifacts: dict[str, str] = Field(default_factory=dict, exclude_if=is_empty)
    """Paths by name (`run_dir`, `report`, `verdict`, `critique`, `screenshot`), relative to the results folder."""
    findings: list[Finding] = Field(default_factory=list, exclude_if=is_empty)
    calls: list[CaseCall] = Field(default_factory=list, exclude_if=is_empty)
    listed_tools: list[str] = Field(default_factory=list, exclude_if=is_empty)
    """Of a `discovery` case: the tools that the server had in this run."""
    conversation: ConversationSummary | None = Field(default=None, exclude_if=is_none)
    screenshots: list[Screenshot] = Field(default_factory=list, exclude_if=is_empty)
    interactions: list[Interaction] = Field(default_factory=list, exclude_if=is_empty)
    usage: dict[str, Usage] = Field(default_factory=dict, exclude_if=is_empty)
    """By role: `agent`, `user`, `judge`."""
    sandbox: JsonObject | None = Field(default=None, exclude_if=is_none)
    """The guarantees that were in force. `backend` names the sandbox."""
    trace_id: str = Field(default="", exclude_if=is_empty)

    @property
    def ref(self) -> CaseRef:
        return CaseRef(case=self.case, suite=self.suite, host=self.host, attempt=self.attempt)

    @property
    def outcome(self) -> Outcome:
        return Outcome(status=self.status, owner=self.owner, detail=self.detail, duration_ms=self.duration_ms)

    @property
    def executed(self) -> bool:
        """Whether the row says anything about the target."""
        return self.status in EXECUTED

    @property
    def took_place(self) -> bool:
        return self.executed or self.status == "ungraded"

    @property
    def failed(self) -> bool:
        return self.status in ("partial", "fail", "error")

    @property
    def shown_status(self) -> str:
        """Tells a conversation that lacks only its judge's verdict from one that the lab lost."""
        talk = self.conversation
        is_unscored = talk is not None and talk.ran_its_course and talk.verdict == "unscored"
        return "unscored" if self.status == "harness_error" and is_unscored else self.status

    @property
    def labelled_detail(self) -> str:
        """For a report that has only passes, failures and skips to tell rows apart by."""
        return f"{self.status}: {self.detail}" if self.status in ("partial", "ungraded") else self.detail

    @property
    def pictures(self) -> list[Screenshot]:
        """The screenshots. Ghostlab's own rows name theirs only among the artifacts."""
        lone = self.artifacts.get("screenshot")
        return self.screenshots or ([Screenshot(label="Widget", path=lone)] if lone else [])

    @property
    def accepted(self) -> str | None:
        """The baseline's reason, if it accepts each cause of this failure. A mere warning must be named as one."""
        errors = [finding for finding in self.findings if finding.severity == "error"]
        causes = errors or [finding for finding in self.findings if finding.kind in self.detail]
        return causes[0].accepted if self.failed and causes and all(each.accepted for each in causes) else None

    @classmethod
    def of(cls, ref: CaseRef, status: Status, **fields: Any) -> "CaseResult":
        return cls(case=ref.case, suite=ref.suite, host=ref.host, attempt=ref.attempt, status=status, **fields)


class CaseFilters(Document):
    """What the run was asked to leave out. An empty list leaves out nothing."""

    suites: list[str] | None = None
    approved_only: bool = False
    hosts: list[str] = Field(default_factory=list, exclude_if=is_empty)
    cases: list[str] = Field(default_factory=list, exclude_if=is_empty)

    @property
    def narrows(self) -> bool:
        return bool(self.suites or self.approved_only or self.hosts or self.cases)


class RunHeader(Document):
    """What the driver knows of a run before any case has ended."""

    id: str
    plan_generated_at: str | None = None
    filters: CaseFilters = Field(default_factory=CaseFilters)
    hosts: list[JsonObject] = Field(default_factory=list)
    fingerprint: JsonObject = Field(default_factory=dict)
    attempts: int = Field(default=1, exclude_if=lambda attempts: attempts == 1)
    run_id: str = Field(default="", exclude_if=is_empty)


class CaseVariance(Document):
    case: str
    host: str
    suite: str
    runs: int
    passed: int = Field(alias="pass")
    fail: int
    error: int
    skip: int
    harness_error: int = 0
    partial: int = Field(default=0, exclude_if=is_empty)
    ungraded: int = Field(default=0, exclude_if=is_empty)
    flaky: bool
    stability: Stability | None = None

    @property
    def not_passed(self) -> int:
        return self.partial + self.fail + self.error


class Variance(Document):
    attempt_pass_rates: list[float | None]
    per_case: list[CaseVariance]
    flaky_cases: list[str]
    broken_cases: list[str] = Field(default_factory=list)
    pass_hat_k: dict[str, float] = Field(default_factory=dict)
    """By k: the chance that k attempts at a case all pass, averaged over the cases that ran k times."""


class RunCoverage(Document):
    """How much of the run says anything about the target."""

    requested: int = 0
    executed: int = 0
    ratio: float | None = None


class Results(RunHeader):
    generated_at: str = ""
    totals: dict[str, int] = Field(default_factory=dict)
    executed: int = 0
    pass_rate: float | None = None
    pass_rate_interval: Interval | None = None
    coverage: RunCoverage = Field(default_factory=RunCoverage)
    usage: dict[str, Usage] = Field(default_factory=dict, exclude_if=is_empty)
    """By role, and `total`."""
    sandboxes: list[JsonObject] = Field(default_factory=list, exclude_if=is_empty)
    partial: bool = Field(default=False, exclude_if=is_empty)
    """The run was stopped before each case had a result."""
    variance: Variance | None = Field(default=None, exclude_if=is_none)
    results: list[CaseResult]

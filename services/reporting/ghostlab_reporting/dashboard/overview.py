"""The figures above the list of cases."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.reports.history import RunPoint
from ghostlab_formats.reports.rate_notes import rate_notes
from ghostlab_formats.reports.readiness import FailureCluster, ReadinessVerdict, Repair
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.reports.run_record import RunRecord
from ghostlab_formats.text.wording import STATUS_WORDS, count
from ghostlab_reporting import tally
from ghostlab_reporting.dashboard.tools import ToolRow, listed_tools, tool_rows
from ghostlab_reporting.review.causes import failure_clusters


class Headline(NamedTuple):
    tone: str
    """The status whose colour it takes."""
    title: str
    reasons: Sequence[str]


_HEADLINES: dict[ReadinessVerdict, tuple[str, str]] = {
    "ready": ("pass", "Ready"),
    "needs-work": ("warning", "Needs work"),
    "not-ready": ("fail", "Not ready"),
    "inconclusive": ("harness_error", "Inconclusive"),
}


class Overview:
    """Every count comes from the rows, and none from the totals that a file states."""

    def __init__(self, record: RunRecord) -> None:
        self._record = record
        self.rows: list[CaseResult] = record.results.results
        self.totals = tally.shown_totals(self.rows)
        self.suites = {suite: tally.shown_totals(rows) for suite, rows in tally.by_suite(self.rows).items()}
        self.executed = sum(row.executed for row in self.rows)
        self.pass_rate = tally.pass_rate(self.rows)
        self.interval = tally.pass_rate_interval(self.rows)
        self.rate_notes = rate_notes(self.rows)
        self.usage = tally.usage_by_role(row.usage for row in self.rows)
        self.unit = "attempt" if any(row.attempt > 1 for row in self.rows) else "case"
        """What a row is, so that a count of rows is not taken for one of cases."""
        self.calls = sum(len(row.calls) for row in self.rows)
        self.conversations = [row.conversation for row in self.rows if row.conversation]
        self._listed = listed_tools(self.rows, record.readiness)

    @property
    def headline(self) -> Headline:
        if readiness := self._record.readiness:
            return Headline(*_HEADLINES[readiness.verdict], readiness.reasons)
        reasons = ["No readiness review goes with these results.", *tally.ungraded_note(self.rows)]
        if bad := [status for status in ("fail", "error", "partial") if self.totals[status]]:
            first = f"{count(self.totals[bad[0]], self.unit)} {STATUS_WORDS[bad[0]]}"
            rest = [f"{self.totals[status]:,} {STATUS_WORDS[status]}" for status in bad[1:]]
            return Headline("partial" if bad == ["partial"] else "fail", ", ".join([first, *rest]), reasons)
        if not self.executed or self.totals["harness_error"] or self.totals["unscored"] or self._record.results.partial:
            return Headline(*_HEADLINES["inconclusive"], reasons)
        return Headline("pass", f"{count(self.executed, self.unit)} passed", reasons)

    @property
    def server(self) -> str:
        server = self._record.results.fingerprint.get("server")
        words = [server.get("name"), server.get("version")] if isinstance(server, dict) else []
        return " ".join(str(word) for word in words if word and word != self._record.results.id)

    @cached_property
    def tools(self) -> list[ToolRow]:
        return tool_rows(self.rows, self._listed, self._record.readiness.tools if self._record.readiness else None)

    @property
    def tools_worked(self) -> str:
        if self._record.readiness and self._record.readiness.tools:
            return self._record.readiness.tools.summary
        worked = sum(tool.state == "worked" for tool in self.tools)
        return f"{worked:,} of {len(self.tools):,} tools worked" if self._listed else ""

    @cached_property
    def repairs(self) -> list[tuple[Repair, list[Finding]]]:
        readiness = self._record.readiness
        by_kind = defaultdict(list)
        for finding in readiness.findings if readiness else []:
            by_kind[finding.kind].append(finding)
        return [(repair, by_kind[repair.kind]) for repair in readiness.repairs_worst_first] if readiness else []

    @cached_property
    def failures(self) -> list[FailureCluster]:
        return self._record.readiness.failures if self._record.readiness else failure_clusters(self.rows)

    @cached_property
    def trend(self) -> list[RunPoint]:
        """This run, after the earlier ones that had its scope: a smoke run's rate says nothing of a whole one's."""
        readiness = self._record.readiness
        this = tally.run_point(self._record.results, readiness.verdict if readiness else None)
        earlier = [point for point in self._record.earlier_runs if point.scope == this.scope]
        return [point for point in [*earlier, this] if point.executed]

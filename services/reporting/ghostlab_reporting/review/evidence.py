"""The rows and findings of a run, with the baseline applied."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ghostlab_formats.checks.findings import Finding, apply_baseline, distinct, most_urgent_first
from ghostlab_formats.jobs.plan import Case
from ghostlab_formats.reports.results import CaseCall, CaseFilters, CaseResult, Results
from ghostlab_formats.targets.host_limits import weighed
from ghostlab_wire.v1.reporting import ReviewBasis


@dataclass
class RunEvidence:
    basis: ReviewBasis
    results: Results | None

    @property
    def filters(self) -> CaseFilters:
        return self.results.filters if self.results else CaseFilters()

    @cached_property
    def rows(self) -> list[CaseResult]:
        return with_baseline(self.results.results if self.results else [], self.basis)

    @cached_property
    def counted(self) -> list[CaseResult]:
        """The rows that speak for or against the target."""
        return [row for row in self.rows if row.executed and row.accepted is None]

    @cached_property
    def contract_findings(self) -> list[Finding]:
        return apply_baseline(self.basis.contract.findings if self.basis.contract else [], self.basis.baseline)

    @cached_property
    def findings(self) -> list[Finding]:
        checklists = self.basis.contract.checklists if self.basis.contract else []
        seen = [*self.contract_findings, *(weighed(each, checklists) for row in self.rows for each in row.findings)]
        # Sorted first, so that of two sightings of one fault the graver is kept.
        return distinct(most_urgent_first(seen))

    @cached_property
    def cases(self) -> dict[str, Case]:
        return {case.id: case for case in self.basis.plan.cases} if self.basis.plan else {}

    @cached_property
    def tools(self) -> list[str]:
        """Those of the contract, else those that the server listed in the run."""
        listed = (name for row in self.rows for name in row.listed_tools)
        return list(self.basis.contract.tools_by_name() if self.basis.contract else dict.fromkeys(listed))

    @cached_property
    def failed_calls(self) -> dict[str, CaseCall]:
        """The last for each tool."""
        return {call.tool: call for row in self.rows for call in row.calls if call.failed}

    @cached_property
    def rejected_cases(self) -> dict[str, str]:
        """The id of the first for each tool."""
        return {case.execution.tool: case.id for case in reversed(self.cases.values()) if case.status == "rejected"}

    def tool_of(self, row: CaseResult) -> str:
        """The one tool that the row is about, if any. Older rows leave that to the plan."""
        return row.tool or (self.cases[row.case].execution.tool if row.case in self.cases else "")

    def leaves_out(self, suite: str) -> bool:
        return bool(self.filters.suites) and suite not in (self.filters.suites or [])


def with_baseline(rows: Sequence[CaseResult], basis: ReviewBasis) -> list[CaseResult]:
    return [
        row.model_copy(update={"findings": apply_baseline(row.findings, basis.baseline)}) if row.findings else row
        for row in rows
    ]

"""The rows and findings of a run, with the baseline applied."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ghostlab_formats.findings import Finding, apply_baseline, distinct, most_urgent_first
from ghostlab_formats.requests.reporting import ReviewBasis
from ghostlab_formats.results import CaseResult, Filters, Results


@dataclass
class RunEvidence:
    basis: ReviewBasis
    results: Results | None

    @property
    def filters(self) -> Filters:
        return self.results.filters if self.results else Filters()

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
        seen = [*self.contract_findings, *(finding for row in self.rows for finding in row.findings)]
        # Sorted first, so that of two sightings of one fault the graver is kept.
        return distinct(most_urgent_first(seen))

    def leaves_out(self, suite: str) -> bool:
        return bool(self.filters.suites) and suite not in (self.filters.suites or [])


def with_baseline(rows: Sequence[CaseResult], basis: ReviewBasis) -> list[CaseResult]:
    return [
        row.model_copy(update={"findings": apply_baseline(row.findings, basis.baseline)}) if row.findings else row
        for row in rows
    ]

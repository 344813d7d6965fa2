"""Which cases of a plan a run executes."""

from pydantic import Field

from ghostlab_formats.agents.models import Budget
from ghostlab_formats.checks.findings import BaselineEntry
from ghostlab_formats.document import Document
from ghostlab_formats.jobs.plan import Case, Plan, chosen_ids
from ghostlab_formats.jobs.setup import Fixture, ResetHook
from ghostlab_formats.reports.history import RunPoint
from ghostlab_formats.reports.readiness import Gates
from ghostlab_formats.reports.results import CaseFilters, CaseResult, RunHeader
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.host_limits import HostLimits
from ghostlab_formats.targets.target import Target


def selected_cases(plan: Plan, filters: CaseFilters) -> list[Case]:
    """The cases that a run with these filters is to execute. An unknown case id is a UsageError."""
    chosen_ids(filters.cases, [case.id for case in plan.cases], "the plan")
    return [case for case in plan.cases if is_selected(case, filters)]


def is_selected(case: Case, filters: CaseFilters) -> bool:
    return (
        (not filters.cases or case.id in filters.cases)
        and (not filters.suites or case.suite in filters.suites)
        and (case.status == "approved" if filters.approved_only else case.status != "rejected")
    )

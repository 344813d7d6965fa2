"""Which cases of a plan a run executes."""

from ghostlab_formats.jobs.plan import Case, Plan, chosen_ids
from ghostlab_formats.reports.results import CaseFilters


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

"""What the user did to the previous plan, carried into the next."""

from ghostlab_formats.ids import unused_id
from ghostlab_formats.plan import SUITES, Case, CaseStatus, Plan


def curated(planned: list[Case], previous: Plan | None) -> tuple[list[Case], dict[str, CaseStatus]]:
    """The cases suite by suite, with their statuses and the user's own cases, and the statuses that have no case."""
    earlier = previous.cases if previous else []
    cases = _with_unique_ids(planned) | {case.id: case for case in earlier if case.is_the_users_own}
    statuses = (previous.set_aside if previous else {}) | {case.id: case.status for case in earlier}
    set_aside: dict[str, CaseStatus] = {}
    for case_id, status in statuses.items():
        if status == "proposed":
            continue
        if case_id in cases:
            cases[case_id].status = status
        else:
            set_aside[case_id] = status
    return sorted(cases.values(), key=lambda case: SUITES.index(case.suite)), set_aside


def _with_unique_ids(planned: list[Case]) -> dict[str, Case]:
    """Slugs are unique, but a tool's name can still spell the id of another kind of case."""
    cases: dict[str, Case] = {}
    for case in planned:
        case.id = unused_id(case.id, cases)
        cases[case.id] = case
    return cases

"""The plan's cases, to approve and reject as `ghostlab plan --approve` does."""

from collections import Counter
from typing import get_args

import streamlit as st

from ghostlab.jobs.job import Job
from ghostlab.jobs.planning import curate
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.plan import Case, CaseStatus, Plan
from ghostlab_formats.parsing.yaml_writer import yaml_text
from ghostlab_ui import launches
from ghostlab_ui.markup import errors_shown, mentions, notice, paged, show

_VERBS: dict[CaseStatus, str] = {"approved": "Approve", "rejected": "Reject", "proposed": "Reset"}


def draw(job: Job) -> None:
    plan = job.plan()
    if plan is None:
        notice("info", "There is no plan yet. Start Discover and Plan under Pipeline.")
        return
    shown, is_locked = _filtered(plan), launches.is_busy(job.path)
    tally = ", ".join(f"{cases:,} {status}" for status, cases in Counter(case.status for case in plan.cases).items())
    with st.container(horizontal=True, vertical_alignment="center"):
        show("tally", text=f"{len(shown):,} of {len(plan.cases):,} match. {tally}.")
        for status, verb in _VERBS.items():
            ids = [case.id for case in shown]
            st.button(
                f"{verb} all {len(ids):,}", on_click=_curate, args=(job, status, ids), disabled=is_locked or not ids
            )
    for index, case in enumerate(paged(shown, "cases")):
        with st.container(horizontal=True, gap="xsmall", key=f"case-{index}"):
            show("case", case=case, execution=_execution(job, case))
            for status, verb in _VERBS.items():
                key, is_idle = f"{status}:{case.id}", is_locked or status == case.status
                st.button(verb, key, on_click=_curate, args=(job, status, [case.id]), disabled=is_idle, width=84)
    if plan.coverage.gaps:
        notice("warning", "\n".join(["Gaps in the plan:", *plan.coverage.gaps]))


def _filtered(plan: Plan) -> list[Case]:
    first, second, third = st.container(key="filters").columns([2, 1, 1])
    search = first.text_input("Search the cases", placeholder="An id, a title or a tool")
    suites = second.multiselect("Suite", list(dict.fromkeys(case.suite for case in plan.cases)), placeholder="All")
    statuses = third.multiselect("Status", get_args(CaseStatus), placeholder="All")
    return [
        case
        for case in plan.cases
        if case.suite in (suites or [case.suite])
        and case.status in (statuses or [case.status])
        and mentions(search, " ".join([case.id, case.title, case.reason, *case.tools]))
    ]


def _execution(job: Job, case: Case) -> str:
    """With its scenario and persona, since those are what one approves."""
    try:
        return yaml_text(case.with_files_read(job.folder).execution.to_data())
    except UsageError as error:
        return str(error)


def _curate(job: Job, status: CaseStatus, ids: list[str]) -> None:
    """Reads the plan again: another tab or a command may have changed it."""
    if launches.is_busy(job.path):
        return
    with errors_shown():
        curate(job, {status: ids})

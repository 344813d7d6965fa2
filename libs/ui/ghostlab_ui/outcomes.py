"""A test run's rows: filtered, failures first, each with its evidence and its trace."""

import re
from collections import Counter
from pathlib import Path

import streamlit as st

from ghostlab.frontend import printable
from ghostlab.jobs.job import Job
from ghostlab.runs.saved import SavedRun, run_folders, saved_run
from ghostlab.runs.traces import tree_lines
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.text.wording import rate_with_interval, totals_line
from ghostlab_ui import launches, verdict
from ghostlab_ui.markup import mentions, notice, paged, show

_FILTERS = {"shown_status": "Status", "suite": "Suite", "host": "Host"}


def draw(job: Job) -> None:
    folders = run_folders(job)
    if not folders:
        notice("info", "There are no results yet. Start Test under Pipeline.")
        return
    top = st.container(horizontal=True, vertical_alignment="bottom")
    run = saved_run(top.selectbox("Run", folders, format_func=_started))
    with top:
        _offer_dashboard(job, run)
    if run.readiness:
        verdict.draw(job, run, is_brief=True)
    elif run.results.partial:
        notice("warning", "This run has not finished, so it has no verdict.")
    else:
        notice("warning", "These results have no verdict that is up to date. Start Review under Pipeline.")
    results, rows = run.results, _filtered(run)
    rate = rate_with_interval(results.pass_rate, results.pass_rate_interval)
    totals = totals_line(Counter(row.shown_status for row in results.results))
    counts = f"{len(rows):,} of {len(results.results):,} match. {totals}. Pass rate {rate}."
    show("tally", text=counts)
    for row in paged(rows, "results"):
        show("result", row=row, trace=tree_lines(run.traces.get(row.trace_id, [])))
    own = [span for spans in run.traces.values() if not any(each.starts_a_case for each in spans) for span in spans]
    if own:
        show("run_trace", trace=tree_lines(own))


def _started(folder: Path) -> str:
    return re.sub(r"T(\d\d)(\d\d)(\d\d).*", r" \1:\2:\3 UTC", printable(folder.name))


def _offer_dashboard(job: Job, run: SavedRun) -> None:
    if page := run.dashboard:
        st.download_button(
            "Export dashboard", page.read_bytes, f"{run.folder.name}.html", "text/html", on_click="ignore"
        )
    elif st.button("Draw dashboard", disabled=launches.is_busy(job.path)):
        launches.start(job, ["dashboard", str(run.folder)])
        st.rerun()


def _filtered(run: SavedRun) -> list[CaseResult]:
    first, *others = st.container(key="filters").columns([2, 1, 1, 1])
    search = first.text_input("Search the results", placeholder="Any text of a case")
    rows, shown = run.results.results, run.rows_worst_first
    for column, field in zip(others, _FILTERS, strict=True):
        values = list(dict.fromkeys(getattr(row, field) for row in rows))
        if chosen := column.multiselect(_FILTERS[field], values, format_func=printable, placeholder="All"):
            shown = [row for row in shown if getattr(row, field) in chosen]
    return [row for row in shown if mentions(search, _text_in(row.to_data()))] if search else shown


def _text_in(data: object) -> str:
    """The values alone, or a search for a word such as 'failed' would find every row by its keys."""
    if isinstance(data, dict | list):
        return " ".join(map(_text_in, data.values() if isinstance(data, dict) else data))
    return data if isinstance(data, str) else ""

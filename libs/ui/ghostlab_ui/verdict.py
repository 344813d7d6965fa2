"""A run's verdict with its date. One that no longer speaks for the job loses its colour, and says why."""

import streamlit as st

from ghostlab.jobs.job import Job
from ghostlab.jobs.settings import save_settings
from ghostlab.runs.saved import SavedRun
from ghostlab_formats.reports.readiness import Readiness
from ghostlab_formats.text.wording import count
from ghostlab_ui import launches
from ghostlab_ui.markup import errors_shown, show
from ghostlab_ui.progress import why_verdict_is_old


def draw(job: Job, run: SavedRun, *, is_brief: bool = False) -> None:
    if run.readiness is None:
        return
    outdated = why_verdict_is_old(job, run)
    show("verdict", readiness=run.readiness, outdated=outdated, is_brief=is_brief or bool(outdated))
    if not (is_brief or outdated):
        _offer_waiver(job, run.readiness)


def _offer_waiver(job: Job, readiness: Readiness) -> None:
    globs = readiness.tools.waivable if readiness.tools else []
    if globs and st.button(f"Waive {count(len(globs), 'tool')} and review again"):
        with errors_shown():
            save_settings(job, {"review": {"waived_tools": [*job.spec.review.waived_tools, *globs]}})
            launches.start(job, ["review", "--spec", str(job.path)])
            st.rerun()

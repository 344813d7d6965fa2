"""Whether the user is logged in to a job's server, and the buttons that change that."""

import re

import streamlit as st

from ghostlab.jobs.job import Job
from ghostlab.servers.login import login_status, login_url_of, logout
from ghostlab_ui import launches
from ghostlab_ui.launches import CommandChain
from ghostlab_ui.markup import errors_shown, notice, show
from ghostlab_ui.progress import Progress

_ADVICE = "ghostlab login"
"""The lab says this wherever a server answered 401."""
_LINK = re.compile(r"go to (http://(?:127\.0\.0\.1|localhost|\[::1\]):\d+/\w+)$", re.MULTILINE)


def draw(job: Job, progress: Progress | None) -> None:
    if (url := login_url_of(job)) is None:
        return
    state, is_busy = "expired", launches.is_busy(job.path)
    with errors_shown():  # A login that is damaged can still be replaced or removed.
        state = login_status(url).state
    is_needed = state == "expired" or (state == "logged_out" and progress is not None and _was_refused(progress))
    with st.container(horizontal=True, vertical_alignment="center"):
        if is_needed:
            notice("warning", "Your login has expired." if state == "expired" else "This server asks you to log in.")
        else:
            show("tally", text="Logged in." if state == "logged_in" else "Not logged in.")
        label = "Log in again" if state == "logged_in" else "Log in"
        if st.button(label, type="primary" if is_needed else "tertiary", disabled=is_busy):
            launches.start(job, ["login", "--spec", str(job.path)])
            st.rerun()
        if state != "logged_out" and st.button("Log out", type="tertiary", disabled=is_busy):
            logout(url)
            st.rerun()


def draw_link(launch: CommandChain) -> None:
    """For when no browser has opened by itself."""
    if launch.stage == "login" and (link := _LINK.search(launch.output())):
        st.link_button("Open the login page", link[1], type="primary")


def _was_refused(progress: Progress) -> bool:
    details = [row.detail for row in progress.run.results.results] if progress.run else []
    return any(_ADVICE in text for text in [*progress.failures.values(), *details])

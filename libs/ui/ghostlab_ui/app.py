"""The page's frame: which job, and which view of it."""

from functools import partial
from pathlib import Path

import streamlit as st

from ghostlab.frontend import printable
from ghostlab.jobs.job import JOB_FILE, SPEC_FILE, Job, jobs_folder
from ghostlab.jobs.settings import credential_warnings, require_usable_with
from ghostlab_formats.jobs.spec import Spec
from ghostlab_ui import cases, configuration, editor, new_job, outcomes, pipeline
from ghostlab_ui.markup import errors_shown, notice, show

_VIEWS = {
    "Pipeline": pipeline.draw,
    "Configure": configuration.draw,
    "Cases": cases.draw,
    "Results": outcomes.draw,
}


def draw() -> None:
    st.set_page_config("Ghostlab", Path(__file__).with_name("icon.svg"), layout="wide")
    st.html(Path(__file__).with_name("style.css"))
    st.html(
        f"<script>{Path(__file__).with_name('one_click.js').read_text('utf-8')}</script>", unsafe_allow_javascript=True
    )
    specs = _specs()
    if not specs or "new" in st.query_params:
        _create(can_go_back=bool(specs))
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        show("brand")
        chosen = _choose(specs)
        st.button("New job", on_click=_set_creating, args=[True])
    _draw_job(chosen)


def _specs() -> dict[str, Path]:
    """By the name that `--job` takes."""
    here = {name: Path(name) for name in (JOB_FILE, SPEC_FILE) if Path(name).is_file()}
    return here | {printable(path.parent.name): path for path in sorted(jobs_folder().glob(f"*/{JOB_FILE}"))}


def _choose(specs: dict[str, Path]) -> Path:
    """The address names the job, so that a reload comes back to it."""
    if st.session_state.get("job") not in specs:
        asked = st.query_params.get("job", "")
        st.session_state["job"] = asked if asked in specs else next(iter(specs))
    name = st.selectbox("Job", list(specs), key="job", label_visibility="collapsed", width=220)
    st.query_params["job"] = name
    return specs[name]


def _set_creating(is_creating: bool) -> None:
    if is_creating:
        st.query_params["new"] = "job"
    else:
        st.query_params.pop("new", None)


def _create(*, can_go_back: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        show("brand")
        if can_go_back:
            st.button("Back to the jobs", on_click=_set_creating, args=[False])
    if created := new_job.draw():
        _set_creating(False)
        st.query_params["job"] = created.parent.name
        st.session_state["view"] = "Pipeline"
        st.rerun()


def _draw_job(spec: Path) -> None:
    job = None
    with st.container(), errors_shown():
        job = Job.load(spec)
        show("job", job=job)
        for text in credential_warnings(job):
            notice("warning", text)
    with st.container():
        pipeline.draw_activity(spec)
    if job is None:
        with errors_shown():
            editor.draw(spec, Spec, is_locked=False, check=partial(require_usable_with, spec, spec))
        return
    for tab, view in zip(st.tabs(list(_VIEWS), key="view", bind="query-params"), _VIEWS.values(), strict=True):
        if tab.open:
            with tab, errors_shown():
                view(job)

"""The form that writes a job, as `ghostlab create --no-discover` does."""

from pathlib import Path
from typing import get_args

import streamlit as st

from ghostlab.jobs.creating import NewJob, request_to_export
from ghostlab.jobs.job import job_path
from ghostlab.jobs.roles import APIS, RoleChoice
from ghostlab.jobs.typed_target import is_url, typed_path
from ghostlab.options import MOST_GENERATED
from ghostlab_formats.agents.models import ModelBackend
from ghostlab_formats.errors import UsageError
from ghostlab_ui.configuration import SANDBOX_HELP, SANDBOXES
from ghostlab_ui.markup import errors_shown

_PLACES = {
    "MCP server": ("Command, URL or target file", "python server.py"),
    "Skill": ("SKILL.md or its folder", "skills/notes"),
    "Agent": ("Agent file", "agent.yaml"),
}
_SAME = "the agent's"


def draw() -> Path | None:
    """The new spec, once it is written."""
    st.subheader("New job", anchor=False)
    kind = st.segmented_control("What it tests", list(_PLACES), default="MCP server", required=True)
    new_job = NewJob()
    with st.form("new job"):
        left, right = st.columns([1, 2])
        name = left.text_input("Name", placeholder="orders").strip()
        place = right.text_input(_PLACES[kind][0], placeholder=_PLACES[kind][1]).strip()
        if kind == "MCP server":
            _ask_connection(new_job)
        models = _ask_roles(new_job)
        _ask_size(new_job)
        is_sent = st.form_submit_button("Create job", type="primary")
    if is_sent:
        with errors_shown():
            _require_free(name)
            _set_subject(new_job, kind, place)
            _set_models(new_job, *models)
            draft = new_job.draft(name)
            if variables := draft.write():
                st.toast(request_to_export(variables), duration="infinite")
            return draft.job.path
    return None


def _ask_connection(new_job: NewJob) -> None:
    left, right = st.expander("Connection").columns([1, 2])
    new_job.server = left.text_input("Server, if the file has several").strip()
    headers = right.text_area("Headers for a URL, one a line", placeholder="Authorization: Bearer ${TOKEN}", height=68)
    new_job.headers = [line for line in headers.splitlines() if line.strip()]


def _ask_roles(new_job: NewJob) -> tuple[str, str]:
    backends = get_args(ModelBackend)
    left, right = st.columns([1, 2])
    new_job.aut.backend = left.selectbox(
        "Backend of the agent", backends, None, placeholder="the agent file's, or codex"
    )
    model = right.text_input("Model of the agent", placeholder="openai:NAME, anthropic:NAME, or a CLI's model")
    left, right = st.columns([1, 2])
    new_job.user.backend = left.selectbox("Backend of the emulated user", backends, None, placeholder=_SAME)
    user_model = right.text_input("Model of the emulated user", placeholder=_SAME)
    return model.strip(), user_model.strip()


def _ask_size(new_job: NewJob) -> None:
    sandbox, personas, scenarios = st.columns(3)
    new_job.sandbox = sandbox.selectbox("Sandbox", SANDBOXES, None, placeholder="auto", help=SANDBOX_HELP)
    new_job.personas = personas.number_input("Personas", 1, MOST_GENERATED, 2)
    new_job.scenarios_per_persona = scenarios.number_input("Scenarios for each", 1, MOST_GENERATED, 2)


def _require_free(name: str) -> None:
    if not name:
        raise UsageError("The job needs a name.")
    if job_path(name).exists():
        raise UsageError(f"{job_path(name)} exists. Choose another name.")


def _set_subject(new_job: NewJob, kind: str, place: str) -> None:
    if not place:
        raise UsageError(f"Fill in '{_PLACES[kind][0]}'.")
    path = typed_path(place)
    if kind == "Skill":
        new_job.skill = path
    elif kind == "Agent":
        new_job.agent = path
    elif is_url(place):
        new_job.target = place
    elif path.suffix.lower() in (".json", ".jsonc", ".yaml", ".yml") and (" " not in place or path.is_file()):
        new_job.target = str(path)
    else:
        new_job.command = place


def _set_models(new_job: NewJob, model: str, user_model: str) -> None:
    aut = new_job.aut = RoleChoice("aut", backend=new_job.aut.backend, model=model or None)
    new_job.user = RoleChoice("user", backend=new_job.user.backend, model=user_model or None)
    if aut.backend in APIS and not aut.model:
        raise UsageError(f"The backend {aut.backend} needs a model. Fill in 'Model of the agent'.")

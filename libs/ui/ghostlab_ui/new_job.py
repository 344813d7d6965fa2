"""The form that writes a job, as `ghostlab create --no-discover` does."""

from pathlib import Path
from typing import NamedTuple, get_args

import streamlit as st

from ghostlab.jobs.creating import NewJob, request_to_export
from ghostlab.jobs.job import job_path
from ghostlab.jobs.roles import APIS, RoleChoice
from ghostlab.jobs.typed_target import is_url, typed_path
from ghostlab_formats.agents.models import ModelBackend
from ghostlab_formats.errors import UsageError
from ghostlab_ui.configuration import SANDBOX_HELP, SANDBOXES
from ghostlab_ui.fields import Fields
from ghostlab_ui.markup import errors_shown, kept

_PLACES = {
    "MCP server": ("Command, URL or target file", "python server.py"),
    "Skill": ("SKILL.md or its folder", "skills/notes"),
    "Agent": ("Agent file", "agent.yaml"),
}
_USUAL_AGENTS = {
    "MCP server": "codex, if installed",
    "Skill": "codex, by default",
    "Agent": "the agent file's, or codex",
}
_SAME = "the agent's"


class _Role(NamedTuple):
    backend: str | None
    model: str | None


def draw() -> Path | None:
    """The new spec, once it is written."""
    st.subheader("New job", anchor=False)
    kind = st.segmented_control("What it tests", list(_PLACES), default="MCP server", required=True, **kept("kind"))
    fields, new_job = Fields("new job"), NewJob()
    with st.container(border=True):
        left, right = st.columns([1, 2])
        with left:
            name = fields.text("Name", example="orders")
        with right:
            place = fields.text(_PLACES[kind][0], example=_PLACES[kind][1])
        if kind == "MCP server":
            _ask_connection(fields, new_job)
            new_job.without_agent = fields.switch("No agent: test the server alone, with no model")
        aut = user = _Role(None, None)
        if not new_job.without_agent:
            aut = _ask_role(fields, "agent", _USUAL_AGENTS[kind], "openai:NAME, anthropic:NAME, or a CLI's model")
            user = _ask_role(fields, "emulated user", _SAME, _SAME)
        _ask_size(fields, new_job)
        is_sent = st.button("Create job", type="primary")
    if is_sent:
        with errors_shown():
            _require_free(name)
            _set_subject(new_job, kind, place)
            _set_roles(new_job, aut, user)
            draft = new_job.draft(name)
            if variables := draft.write():
                st.toast(request_to_export(variables), duration="infinite")
            fields.forget()
            return draft.job.path
    return None


def _ask_connection(fields: Fields, new_job: NewJob) -> None:
    left, middle, right = st.columns(3)
    with left:
        new_job.server = fields.text("Server, if the file has several")
    with middle:
        new_job.env = fields.lines("Variables for a command, one a line", "API_KEY\nMODE=test")
    with right:
        new_job.headers = fields.lines("Headers for a URL, one a line", "Authorization: Bearer ${TOKEN}")


def _ask_role(fields: Fields, role: str, usual: str, example: str) -> _Role:
    left, right = st.columns([1, 2])
    with left:
        backend = fields.choice(f"Backend of the {role}", ("", *get_args(ModelBackend)), "", usual)
    with right:
        return _Role(backend or None, fields.text(f"Model of the {role}", example=example) or None)


def _ask_size(fields: Fields, new_job: NewJob) -> None:
    left, middle, right = st.columns(3)
    with left:
        new_job.sandbox = fields.choice("Sandbox", ("", *SANDBOXES), "", "the usual one", SANDBOX_HELP) or None
    with middle:
        new_job.personas = fields.how_many("Personas", 2)
    with right:
        new_job.scenarios_per_persona = fields.how_many("Scenarios for each", 2)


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
    elif path.suffix.lower() in (".json", ".jsonc", ".yaml", ".yml", ".mcpb") and (" " not in place or path.is_file()):
        new_job.target = str(path)
    else:
        new_job.command = place


def _set_roles(new_job: NewJob, agent: _Role, user: _Role) -> None:
    aut = new_job.aut = RoleChoice("aut", backend=agent.backend, model=agent.model)
    new_job.user = RoleChoice("user", backend=user.backend, model=user.model)
    if aut.backend in APIS and not aut.model:
        raise UsageError(f"The backend {aut.backend} needs a model. Fill in 'Model of the agent'.")

"""The form that writes a job, as `ghostlab create --no-discover` does."""

from pathlib import Path
from typing import get_args

import streamlit as st

from ghostlab.jobs.blueprint import Blueprint, request_to_export
from ghostlab.jobs.job import job_path
from ghostlab.jobs.roles import APIS, RoleChoice
from ghostlab.jobs.typed_target import is_url, typed_path
from ghostlab.options import MOST_GENERATED
from ghostlab_formats.agents.models import Backend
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
    blueprint = Blueprint()
    with st.form("new job"):
        left, right = st.columns([1, 2])
        name = left.text_input("Name", placeholder="orders").strip()
        place = right.text_input(_PLACES[kind][0], placeholder=_PLACES[kind][1]).strip()
        if kind == "MCP server":
            _ask_connection(blueprint)
        models = _ask_roles(blueprint)
        _ask_size(blueprint)
        is_sent = st.form_submit_button("Create job", type="primary")
    if is_sent:
        with errors_shown():
            _require_free(name)
            _set_subject(blueprint, kind, place)
            _set_models(blueprint, *models)
            draft = blueprint.draft(name)
            if variables := draft.write():
                st.toast(request_to_export(variables), duration="infinite")
            return draft.job.path
    return None


def _ask_connection(blueprint: Blueprint) -> None:
    left, right = st.expander("Connection").columns([1, 2])
    blueprint.server = left.text_input("Server, if the file has several").strip()
    headers = right.text_area("Headers for a URL, one a line", placeholder="Authorization: Bearer ${TOKEN}", height=68)
    blueprint.headers = [line for line in headers.splitlines() if line.strip()]


def _ask_roles(blueprint: Blueprint) -> tuple[str, str]:
    backends = get_args(Backend)
    left, right = st.columns([1, 2])
    blueprint.aut.backend = left.selectbox(
        "Backend of the agent", backends, None, placeholder="the agent file's, or codex"
    )
    model = right.text_input("Model of the agent", placeholder="openai:NAME, anthropic:NAME, or a CLI's model")
    left, right = st.columns([1, 2])
    blueprint.user.backend = left.selectbox("Backend of the emulated user", backends, None, placeholder=_SAME)
    user_model = right.text_input("Model of the emulated user", placeholder=_SAME)
    return model.strip(), user_model.strip()


def _ask_size(blueprint: Blueprint) -> None:
    sandbox, personas, scenarios = st.columns(3)
    blueprint.sandbox = sandbox.selectbox("Sandbox", SANDBOXES, None, placeholder="auto", help=SANDBOX_HELP)
    blueprint.personas = personas.number_input("Personas", 1, MOST_GENERATED, 2)
    blueprint.scenarios_per_persona = scenarios.number_input("Scenarios for each", 1, MOST_GENERATED, 2)


def _require_free(name: str) -> None:
    if not name:
        raise UsageError("The job needs a name.")
    if job_path(name).exists():
        raise UsageError(f"{job_path(name)} exists. Choose another name.")


def _set_subject(blueprint: Blueprint, kind: str, place: str) -> None:
    if not place:
        raise UsageError(f"Fill in '{_PLACES[kind][0]}'.")
    path = typed_path(place)
    if kind == "Skill":
        blueprint.skill = path
    elif kind == "Agent":
        blueprint.agent = path
    elif is_url(place):
        blueprint.target = place
    elif path.suffix.lower() in (".json", ".jsonc", ".yaml", ".yml") and (" " not in place or path.is_file()):
        blueprint.target = str(path)
    else:
        blueprint.command = place


def _set_models(blueprint: Blueprint, model: str, user_model: str) -> None:
    aut = blueprint.aut = RoleChoice("aut", backend=blueprint.aut.backend, model=model or None)
    blueprint.user = RoleChoice("user", backend=blueprint.user.backend, model=user_model or None)
    if aut.backend in APIS and not aut.model:
        raise UsageError(f"The backend {aut.backend} needs a model. Fill in 'Model of the agent'.")

"""A job's settings: the usual ones in a form, and each of its files as text."""

from pathlib import Path
from typing import get_args

import streamlit as st

from ghostlab.frontend import printable
from ghostlab.jobs.job import Job
from ghostlab.jobs.settings import save_settings
from ghostlab.options import MOST_GENERATED
from ghostlab_formats.agents import models
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.document import Document, JsonObject
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.jobs.spec import Spec
from ghostlab_formats.security import sandbox
from ghostlab_formats.security.sandbox_backends import SandboxBackend
from ghostlab_ui import editor, launches
from ghostlab_ui.markup import errors_shown

SANDBOXES = get_args(SandboxBackend)
SANDBOX_HELP = "`auto` isolates programs with whichever sandbox the lab has. `local` does not isolate them."
_NETWORKS = get_args(sandbox.SandboxConfig.model_fields["network"].annotation)


def draw(job: Job) -> None:
    is_locked = launches.is_busy(job.path)
    _draw_form(job, is_locked=is_locked)
    files = _files_of(job)
    path = st.selectbox("File", list(files), format_func=lambda path: printable(job.relative(path)))
    editor.draw(path, files[path], is_locked=is_locked)


def _files_of(job: Job) -> dict[Path, type[Document]]:
    runners = [host.config_ref for host in job.spec.hosts] + [job.spec.test.user_runner]
    files: dict[Path, type[Document]] = {job.path: Spec}
    files |= {job.folder / name: Runner for name in runners if name and isinstance(name, str)}
    files[job.plan_path] = Plan
    return {path: model for path, model in files.items() if path.is_file()}


def _draw_form(job: Job, *, is_locked: bool) -> None:
    with st.form(f"settings:{job.path}"):
        left, right = st.columns(2, gap="medium")
        with left:
            chosen = {"sandbox": _ask_sandbox(job)}
        with right:
            chosen["generation"] = _ask_generation(job)
        if st.form_submit_button("Save settings", type="primary", disabled=is_locked):
            with errors_shown():
                save_settings(job, chosen)
                st.session_state["saved"] = True
                st.rerun()
    if st.session_state.pop("saved", False):
        st.toast("Saved.")


def _ask_sandbox(job: Job) -> JsonObject:
    now = job.spec.sandbox
    left, right = st.columns(2)
    return {
        "backend": left.selectbox("Sandbox", SANDBOXES, SANDBOXES.index(now.backend), help=SANDBOX_HELP),
        "network": right.selectbox("Network", _NETWORKS, _NETWORKS.index(now.network)),
        "allowed_hosts": _ask_words("Allowed hosts", now.allowed_hosts, "api.example.com"),
        "image": st.text_input("Image, for OpenShell and Kubernetes", now.image).strip() or sandbox.DEFAULT_IMAGE,
        "providers": _ask_words("OpenShell providers", now.providers, ""),
    }


def _ask_words(label: str, words: list[str], example: str) -> list[str]:
    return st.text_input(label, ", ".join(words), placeholder=example).replace(",", " ").split()


def _ask_generation(job: Job) -> JsonObject:
    now, backends = job.spec.generation, ("", *get_args(models.ModelBackend))
    most = max(MOST_GENERATED, now.personas, now.scenarios_per_persona)
    left, right = st.columns(2)
    return {
        "personas": left.number_input("Personas", 1, most, now.personas),
        "scenarios_per_persona": right.number_input("Scenarios for each", 1, most, now.scenarios_per_persona),
        "backend": st.selectbox(
            "Backend that writes them", backends, backends.index(now.backend), lambda name: name or "the model's"
        ),
        "model": st.text_input("Model that writes them", now.model, placeholder="openai:NAME").strip(),
    }

"""A job's settings: the usual ones in a form, and each of its files as text."""

from functools import partial
from pathlib import Path
from typing import get_args

import streamlit as st

from ghostlab.frontend import printable
from ghostlab.jobs.job import Job
from ghostlab.jobs.settings import require_usable_with, save_settings
from ghostlab_formats.agents import models
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.document import Document, JsonObject
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.jobs.spec import Spec
from ghostlab_formats.security import sandbox
from ghostlab_formats.security.sandbox_backends import SandboxBackend
from ghostlab_formats.targets.upstream import StubFile, Upstream
from ghostlab_ui import editor, launches
from ghostlab_ui.fields import Fields
from ghostlab_ui.markup import errors_shown, kept

SANDBOXES = get_args(SandboxBackend)
SANDBOX_HELP = "`auto` isolates programs with whichever sandbox the lab has. `local` does not isolate them."
_NETWORKS = get_args(sandbox.SandboxConfig.model_fields["network"].annotation)
_UPSTREAM_FILES = {
    "openapi": ("OpenAPI file", "openapi.yaml"),
    "stubs": ("File of stubs", "stubs.yaml"),
    "recording": ("Recording", "upstream.har"),
}


def draw(job: Job) -> None:
    is_locked = launches.is_busy(job.path)
    _draw_form(job, is_locked=is_locked)
    files = _files_of(job)
    path = st.selectbox(
        "File", list(files), format_func=lambda path: printable(job.relative(path)), **kept("file", job.path)
    )
    editor.draw(path, files[path], is_locked=is_locked, check=partial(require_usable_with, job.path, path))


def _files_of(job: Job) -> dict[Path, type[Document]]:
    runners = [host.config_ref for host in job.spec.hosts] + [job.spec.test.user_runner]
    files: dict[Path, type[Document]] = {job.path: Spec}
    files |= {job.folder / name: Runner for name in runners if name and isinstance(name, str)}
    files[job.plan_path] = Plan
    if (upstream := job.spec.sandbox.upstream) and isinstance(upstream.stubs, str):
        files[job.folder / upstream.stubs] = StubFile
    return {path: model for path, model in files.items() if path.is_file()}


def _draw_form(job: Job, *, is_locked: bool) -> None:
    fields, spec = Fields(str(job.path)), job.spec
    with st.container(border=True):
        left, middle, right = st.columns(3, gap="medium")
        with left:
            chosen = {"sandbox": _ask_sandbox(fields, spec)}
        with middle:
            chosen["generation"] = _ask_generation(fields, spec)
        with right:
            chosen["test"] = _ask_approvals(fields, spec)
            chosen["review"] = {"waived_tools": fields.words("Waived tools", spec.review.waived_tools, "admin_*")}
        if spec.target is None or spec.target.is_mcp:
            chosen["sandbox"] |= _ask_upstream(fields, spec)
        if st.button("Save settings", type="primary", disabled=is_locked):
            with errors_shown():
                save_settings(job, chosen)
                fields.forget()
                st.session_state["saved"] = True
                st.rerun()
    if st.session_state.pop("saved", False):
        st.toast("Saved.")


def _ask_sandbox(fields: Fields, spec: Spec) -> JsonObject:
    now = spec.sandbox
    return {
        "backend": fields.choice("Sandbox", SANDBOXES, now.backend, hint=SANDBOX_HELP),
        "network": fields.choice("Network", _NETWORKS, now.network),
        "allowed_hosts": fields.words("Allowed hosts", now.allowed_hosts, "api.example.com"),
        "image": fields.text("Image, for OpenShell and Kubernetes", now.image) or sandbox.DEFAULT_IMAGE,
        "providers": fields.words("OpenShell providers", now.providers),
    }


def _ask_generation(fields: Fields, spec: Spec) -> JsonObject:
    now, backends = spec.generation, ("", *get_args(models.ModelBackend))
    return {
        "personas": fields.how_many("Personas", now.personas),
        "scenarios_per_persona": fields.how_many("Scenarios for each", now.scenarios_per_persona),
        "backend": fields.choice("Backend that writes them", backends, now.backend, "the model's"),
        "model": fields.text("Model that writes them", now.model, "openai:NAME"),
    }


def _ask_approvals(fields: Fields, spec: Spec) -> JsonObject:
    now = spec.test
    return {
        "allow_tools": fields.words("Tools approved on a live target", now.allow_tools, "search get_*"),
        "approve_mutations": fields.switch("Approve all that change state", value=now.approve_mutations),
        "approve_destructive": fields.switch("Approve all that delete or overwrite", value=now.approve_destructive),
    }


def _ask_upstream(fields: Fields, spec: Spec) -> JsonObject:
    """Empty if nothing has changed. Stubs that are written out in the spec are left to the editor."""
    st.caption("If the server wraps a web API, the lab answers for it from these files. Paths start at the spec.")
    now = (spec.sandbox.upstream or Upstream()).model_dump(mode="json", exclude_defaults=True)
    chosen = dict(now)
    for column, (key, (label, example)) in zip(st.columns(3, gap="medium"), _UPSTREAM_FILES.items(), strict=True):
        if isinstance(path := now.get(key, ""), str):
            with column:
                chosen[key] = fields.text(label, path, example)
    chosen = {key: value for key, value in chosen.items() if value}
    return {} if chosen == now else {"upstream": chosen or None}

"""A job's stages, the buttons that start them, and their output as it arrives."""

from collections import Counter
from pathlib import Path
from typing import get_args

import streamlit as st

from ghostlab.jobs.job import Job
from ghostlab.options import RunProfile
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.jobs.plan import SUITES
from ghostlab_formats.jobs.spec import DIRECT, Spec
from ghostlab_formats.text.wording import count
from ghostlab_ui import launches, login, verdict
from ghostlab_ui.launches import CommandChain
from ghostlab_ui.markup import errors_shown, kept, notice, show
from ghostlab_ui.progress import STAGES, Progress

REFRESH_SECONDS = 1


def draw(job: Job) -> None:
    launch, is_busy, progress = launches.latest(job.path), launches.is_busy(job.path), None
    # A damaged file must not hide the buttons that would replace it.
    with st.container(), errors_shown():
        progress = Progress(job)
        steps = progress.steps()
        show("steps", steps=steps, done=sum(step.state == "done" for step in steps))
        for stage, why in progress.failures.items():
            if not is_busy and not (launch and launch.failure and launch.stage == stage):
                notice("fail", f"{stage.capitalize()} failed. {why}")
    with st.container(), errors_shown():
        login.draw(job, progress)
    run = progress.run if progress and not is_busy else None
    _draw_buttons(job, run.flags_to_resume(job) if run and progress and progress.can_resume else [], is_busy=is_busy)
    with st.container(), errors_shown():
        if run:
            verdict.draw(job, run)
        if progress and progress.findings and not is_busy:
            _draw_findings(progress.findings, is_open=run is None)
    if launch:
        with st.container(height=340, autoscroll=True, key="output"):
            st.fragment(_draw_output, run_every=REFRESH_SECONDS if is_busy else None)(launch)


def _draw_findings(findings: list[Finding], *, is_open: bool) -> None:
    """For a skill, these are the checks of its files, which need no model."""
    severities = Counter("note" if finding.severity == "info" else finding.severity for finding in findings)
    tally = ", ".join(count(number, severity) for severity, number in severities.items())
    show("discovered", findings=findings, tally=tally, is_open=is_open)


def _draw_buttons(job: Job, resuming: list[str], *, is_busy: bool) -> None:
    choices = {"Run all": STAGES} | {stage.capitalize(): [stage] for stage in STAGES}
    with st.container(horizontal=True):
        pressed = [
            stages
            for label, stages in choices.items()
            if st.button(label, type="primary" if stages is STAGES and not resuming else "secondary", disabled=is_busy)
        ]
        with st.popover("Options"):
            flags = _ask_flags(job)
        if resuming and st.button("Resume", type="primary"):
            _start(job, ["test", "review"], {"test": resuming})
    if chosen := [*flags["plan"], *flags["test"]]:
        show("tally", text=f"With {' '.join(chosen)}")
    for stages in pressed:
        _start(job, stages, flags)


def _start(job: Job, stages: list[str], flags: dict[str, list[str]]) -> None:
    launches.start(job, *([stage, "--spec", str(job.path), *flags.get(stage, [])] for stage in stages))
    st.rerun()


def _ask_flags(job: Job) -> dict[str, list[str]]:
    """By stage. They are kept for each job, so that an approval never carries over to another."""

    def switch(flag: str, label: str, *, is_usual: bool = False) -> list[str]:
        return [flag] * st.checkbox(label, is_usual, **kept(flag, job.path, is_usual))

    plan = switch("--no-generate", "Plan with no model", is_usual=_needs_no_model(job.spec))
    plan += switch("--regenerate", "Write the scenarios anew")
    test = switch("--approved-only", "Test only approved cases")
    test += switch("--approve-mutations", "Allow calls that change state")
    test += switch("--approve-destructive", "Allow calls that delete or overwrite")
    record = st.text_input("Record the real web API in", placeholder="upstream.har", **kept("record", job.path)).strip()
    allowed = st.text_input("Allow these tools", placeholder="search get_*", **kept("tools", job.path))
    test += [f"--allow-tool={glob}" for glob in allowed.replace(",", " ").split()]
    profile = st.selectbox("Profile", get_args(RunProfile), None, **kept("profile", job.path))
    suites = st.multiselect("Only these suites", SUITES, **kept("suites", job.path))
    known = [host.id for host in job.spec.hosts]
    hosts = st.multiselect("Only these hosts", known, **kept("hosts", job.path))
    test += [f"--record={job.folder / record}"] * bool(record)
    test += [f"--hosts={host}" for host in hosts]
    test += [f"--profile={profile}"] * bool(profile) + [f"--suite={suite}" for suite in suites]
    return {"plan": plan, "test": test}


def _needs_no_model(spec: Spec) -> bool:
    """Or a Codex that happens to be installed would write scenarios that nobody plays."""
    has_scenarios = spec.generation.backend or spec.generation.model or spec.test_plan.generated_dataset
    return not has_scenarios and spec.agent is None and all(host.kind == DIRECT for host in spec.hosts)


def _draw_output(launch: CommandChain) -> None:
    with errors_shown():
        show("output", text=launch.output())


def draw_activity(spec: Path) -> None:
    """Above every view: the stage that is running, or why the last one did not finish."""
    launch = launches.latest(spec)
    if launch is None:
        return
    if launch.is_running:
        st.fragment(_draw_running, run_every=REFRESH_SECONDS)(launch, launch.stage)
    elif launch.was_aborted:
        notice("warning", f"{launch.stage.capitalize()} was stopped at once, so its teardown may not have finished.")
    elif launch.was_stopped:
        notice("warning", f"{launch.stage.capitalize()} was stopped. What had finished is kept.")
    elif launch.failure:
        notice("fail", f"{launch.stage.capitalize()} failed. {launch.failure}")


def _draw_running(launch: CommandChain, stage: str) -> None:
    if not launch.is_running or launch.stage != stage:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        notice("info", f"{stage.capitalize()} is {'stopping' if launch.was_stopped else 'running'}…")
        login.draw_link(launch)
        st.button("Stop", on_click=launch.stop, disabled=launch.was_stopped)
    if launch.was_stopped:
        st.button("Stop at once, without waiting for the teardown", on_click=launch.abort, type="tertiary")

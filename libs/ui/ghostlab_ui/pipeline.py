"""How far a job has come, the buttons that start its stages, and their output as it arrives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import streamlit as st

from ghostlab.jobs.job import Job
from ghostlab.options import RunProfile
from ghostlab.runs.saved import SavedRun, latest_run
from ghostlab_formats.jobs.plan import SUITES, Plan
from ghostlab_formats.text.wording import count, totals_line
from ghostlab_ui import launches
from ghostlab_ui.launches import CommandChain
from ghostlab_ui.markup import errors_shown, notice, show

REFRESH_SECONDS = 1

_STAGES = ["discover", "plan", "test", "review"]


@dataclass(frozen=True)
class PipelineStep:
    stage: str
    state: Literal["to do", "done", "running", "stopped", "out of date"]
    detail: str


def draw(job: Job) -> None:
    launch, is_busy, run = launches.latest(job.path), launches.is_busy(job.path), None
    outdated: list[str] = []
    # A damaged file must not hide the buttons that would replace it.
    with st.container(), errors_shown():
        run = latest_run(job)
        outdated = [] if run is None or is_busy else run.outdated_by(job)
        running = launch.stage if launch and is_busy else None
        steps = [
            PipelineStep(step.stage, "running", "Under way") if step.stage == running else step
            for step in _steps(job, run, outdated)
        ]
        show("steps", steps=steps, done=sum(step.state == "done" for step in steps))
        for note in outdated:
            notice("warning", note)
    _draw_buttons(job, is_busy=is_busy)
    if run and run.readiness and not (is_busy or outdated):
        show("verdict", readiness=run.readiness)
    if launch:
        with st.container(height=340, autoscroll=True, key="output"):
            st.fragment(_draw_output, run_every=REFRESH_SECONDS if is_busy else None)(launch)


def _draw_buttons(job: Job, *, is_busy: bool) -> None:
    choices = {"Run all": _STAGES} | {stage.capitalize(): [stage] for stage in _STAGES}
    with st.container(horizontal=True):
        pressed = [
            stages
            for label, stages in choices.items()
            if st.button(label, type="primary" if stages is _STAGES else "secondary", disabled=is_busy)
        ]
        with st.popover("Options"):
            flags = _ask_flags(job)
    if chosen := [*flags["plan"], *flags["test"]]:
        show("tally", text=f"With {' '.join(chosen)}")
    for stages in pressed:
        launches.start(job, *([stage, "--spec", str(job.path), *flags.get(stage, [])] for stage in stages))
        st.rerun()


def _steps(job: Job, run: SavedRun | None, outdated: list[str]) -> list[PipelineStep]:
    contract, plan = job.contract(), job.plan()
    discover = PipelineStep("discover", "to do", "What it offers")
    planning = PipelineStep("plan", "to do", "The cases to run")
    if contract:
        found = f"{count(len(contract.tools), 'tool')}, {count(len(contract.findings), 'finding')}"
        discover = PipelineStep("discover", "done", found)
    if plan:
        planning = PipelineStep("plan", "done", count(len(plan.cases), "case"))
    return [discover, planning, *_test_and_review(run, plan, outdated)]


def _test_and_review(run: SavedRun | None, plan: Plan | None, outdated: list[str]) -> list[PipelineStep]:
    test, review = PipelineStep("test", "to do", "Runs the plan"), PipelineStep("review", "to do", "The verdict")
    if run:
        is_current = not outdated and (plan is None or plan.generated_at == run.results.plan_generated_at)
        state: Literal["done", "out of date"] = "done" if is_current else "out of date"
        test = PipelineStep("test", "stopped" if run.results.partial else state, totals_line(run.results.totals))
        review = PipelineStep("review", state, run.readiness.verdict) if run.readiness else review
    return [test, review]


def _ask_flags(job: Job) -> dict[str, list[str]]:
    """By stage. They are kept for each job, so that an approval never carries over to another."""

    def switch(flag: str, label: str) -> list[str]:
        return [flag] * st.checkbox(label, key=f"{flag}:{job.path}", persist_state="session")

    plan = switch("--no-generate", "Plan with no model") + switch("--regenerate", "Write the scenarios anew")
    test = switch("--approved-only", "Test only approved cases") + switch("--resume", "Resume the last test")
    test += switch("--approve-mutations", "Allow calls that change state")
    test += switch("--approve-destructive", "Allow calls that delete or overwrite")
    allowed = st.text_input(
        "Allow these tools", placeholder="search get_*", key=f"tools:{job.path}", persist_state="session"
    )
    test += [f"--allow-tool={glob}" for glob in allowed.replace(",", " ").split()]
    profile = st.selectbox("Profile", get_args(RunProfile), None, key=f"profile:{job.path}", persist_state="session")
    suites = st.multiselect("Only these suites", SUITES, key=f"suites:{job.path}", persist_state="session")
    known = [host.id for host in job.spec.hosts]
    hosts = st.multiselect("Only these hosts", known, key=f"hosts:{job.path}", persist_state="session")
    test += [f"--hosts={host}" for host in hosts]
    test += [f"--profile={profile}"] * bool(profile) + [f"--suite={suite}" for suite in suites]
    return {"plan": plan, "test": test}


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
    elif launch.was_stopped:
        notice("warning", f"{launch.stage.capitalize()} was stopped. What had finished is kept.")
    elif launch.exit_code != 0:
        with errors_shown():
            _, has_cause, cause = launch.output().rpartition("\nerror: ")
            notice("fail", f"{launch.stage.capitalize()} failed. {cause.strip() if has_cause else 'See its output.'}")


def _draw_running(launch: CommandChain, stage: str) -> None:
    if not launch.is_running or launch.stage != stage:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        notice("info", f"{stage.capitalize()} is {'stopping' if launch.was_stopped else 'running'}…")
        st.button("Stop at once" if launch.was_stopped else "Stop", on_click=launch.stop)

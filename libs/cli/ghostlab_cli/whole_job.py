"""The five steps of `ghostlab create`."""

from ghostlab import Discovery, PlanReport, Report, RunReport, plan
from ghostlab.jobs.job import Job
from ghostlab.jobs.stages import StageResult, run_job
from ghostlab_cli.output import on_terminal
from ghostlab_cli.stages import show_discovery, show_plan, show_review, show_test
from ghostlab_cli.terminal import say

_STEPS = ("Create job", "Discover", "Plan", "Test", "Review")


def announce(step: str) -> None:
    say(f"\n[{_STEPS.index(step) + 1}/{len(_STEPS)}] {step}")


async def run_stages(job: Job, gateway: str | None, startup_timeout: float | None, *, resume: bool) -> None:
    with on_terminal():
        await run_job(job, announce, _show, resume=resume, gateway=gateway, startup_timeout=startup_timeout)


def _show(result: StageResult) -> None:
    match result:
        case Discovery():
            show_discovery(result)
        case PlanReport():
            show_plan(result)
        case RunReport():
            show_test(result)
        case Report():
            show_review(result)
        case None:
            say("Done earlier.")


async def plan_written_tests(job: Job, gateway: str | None) -> None:
    """So that `ghostlab test` can run an agent's own tests with no discovery."""
    with on_terminal():
        show_plan(await plan.aio(spec=job.path, gateway=gateway, generate=False))

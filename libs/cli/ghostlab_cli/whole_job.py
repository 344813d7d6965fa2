"""The five steps of `ghostlab create`."""

from ghostlab import discover, plan, review, test
from ghostlab.jobs.job import Job
from ghostlab_cli.output import on_terminal
from ghostlab_cli.stages import show_discovery, show_plan, show_review, show_test
from ghostlab_cli.terminal import say

_STEPS = ("Create job", "Discover", "Plan", "Test", "Review")


def announce(step: str) -> None:
    say(f"\n[{_STEPS.index(step) + 1}/{len(_STEPS)}] {step}")


async def run_stages(job: Job, gateway: str | None, startup_timeout: float | None, *, resume: bool) -> None:
    """A job that never held a conversation is an error, however its protocol cases went."""
    spec = job.path
    with on_terminal():
        announce("Discover")
        if resume and job.is_discovered:
            say("Done earlier.")
        else:
            show_discovery(await discover.aio(spec=spec, gateway=gateway, startup_timeout=startup_timeout))
        announce("Plan")
        if resume and job.has_scenarios:
            say("Done earlier.")
        else:
            show_plan(planned := await plan.aio(spec=spec, gateway=gateway))
            planned.require_scenarios()
        announce("Test")
        resume = resume and bool(job.run_folders("test"))
        show_test(tested := await test.aio(spec=spec, gateway=gateway, startup_timeout=startup_timeout, resume=resume))
        announce("Review")
        show_review(await review.aio(spec=spec, gateway=gateway, results=tested.run_dir))
    tested.require_conversation()


async def plan_written_tests(job: Job, gateway: str | None) -> None:
    """So that `ghostlab test` can run an agent's own tests with no discovery."""
    with on_terminal():
        show_plan(await plan.aio(spec=job.path, gateway=gateway, generate=False))

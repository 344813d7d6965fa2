"""The five steps of `ghostlab create`."""

from ghostlab._generation import GenerationFlags
from ghostlab._jobs.access import AccessFlags
from ghostlab._jobs.job import Job
from ghostlab._jobs.staleness import attempting
from ghostlab_cli.lab import open_lab
from ghostlab_cli.reports import Exports
from ghostlab_cli.stages.discovering import discover
from ghostlab_cli.stages.planning import build_plan, require_scenarios
from ghostlab_cli.stages.reviewing import review
from ghostlab_cli.stages.testing import TestOptions, require_conversation, run_plan
from ghostlab_cli.terminal import say

_STEPS = ("Create job", "Discover", "Plan", "Test", "Review")


def announce(step: str) -> None:
    say(f"\n[{_STEPS.index(step) + 1}/{len(_STEPS)}] {step}")


async def evaluate(job: Job, gateway: str | None, flags: AccessFlags, *, resume: bool) -> None:
    """A job that never held a conversation is an error, however its protocol cases went."""
    async with open_lab(gateway) as lab:
        announce("Discover")
        if resume and job.spec.capabilities and job.latest_discovery():
            say("Done earlier.")
        else:
            with attempting(job, "discover"):
                await discover(lab, job, flags)
        announce("Plan")
        plan = job.plan() if resume and job.spec.test_plan.plan_file else None
        if plan and plan.has_semantic_cases:
            say("Done earlier.")
        else:
            require_scenarios(await build_plan(lab, job, job.plan_path, GenerationFlags()))
        announce("Test")
        with attempting(job, "test"):
            reply, folder = await run_plan(
                lab, job, TestOptions(flags, resume=resume and bool(job.run_folders("test")))
            )
        announce("Review")
        await review(lab, job, Exports(), folder)
    require_conversation(reply.results)


async def plan_written_tests(job: Job, gateway: str | None) -> None:
    """So that `ghostlab test` can run an agent's own tests with no discovery."""
    async with open_lab(gateway) as lab:
        await build_plan(lab, job, job.plan_path, GenerationFlags(generate=False))

"""A job's four stages in a row, from the start or from where they stopped."""

from collections.abc import Callable

from ghostlab._internal.inputs.participants import conversation_hosts
from ghostlab.jobs.discovering import discover
from ghostlab.jobs.job import Job
from ghostlab.jobs.planning import plan
from ghostlab.jobs.reviewing import review
from ghostlab.jobs.testing import test
from ghostlab.results import Discovery, PlanReport, Report

StageResult = Discovery | PlanReport | Report | None
"""None for a stage that was done earlier."""


async def run_job(
    job: Job,
    on_stage: Callable[[str], None],
    on_result: Callable[[StageResult], None],
    *,
    resume: bool,
    gateway: str | None,
    startup_timeout: float | None,
) -> None:
    """A job with an agent that never held a conversation is an error, however its protocol cases went."""
    spec, has_an_agent = job.path, bool(conversation_hosts(job.spec))
    on_stage("Discover")
    if resume and job.is_discovered:
        on_result(None)
    else:
        on_result(await discover.aio(spec=spec, gateway=gateway, startup_timeout=startup_timeout))
    on_stage("Plan")
    if resume and job.has_scenarios:
        on_result(None)
    else:
        on_result(planned := await plan.aio(spec=spec, gateway=gateway))
        if has_an_agent:
            planned.require_scenarios()
    on_stage("Test")
    resume = resume and bool(job.run_folders("test"))
    on_result(tested := await test.aio(spec=spec, gateway=gateway, startup_timeout=startup_timeout, resume=resume))
    on_stage("Review")
    on_result(await review.aio(spec=spec, gateway=gateway, results=tested.run_dir))
    if has_an_agent:
        tested.require_conversation()

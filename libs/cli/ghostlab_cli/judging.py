"""What `evaluate`, `critique` and `calibrate` share: the choice of the judge."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._jobs.job import find_job
from ghostlab._models import warn_of_idle_flags
from ghostlab._participants import ParticipantResolver, job_judging
from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.jobs.prompts import Prompts
from ghostlab_formats.security.sandbox import SandboxConfig

RunOption = Annotated[Path, typer.Option("--run", help="A conversation's folder, which holds its events.jsonl.")]
JudgesJobOption = Annotated[str | None, typer.Option("--job", help="Use the judge and the prompts of this job.")]


async def choose_judge(
    resolver: ParticipantResolver, spec: Path | None, job: str | None
) -> tuple[ModelChoice | None, Prompts]:
    if spec is None and job is None:
        judge, prompts = await resolver.choose(None, SandboxConfig()), Prompts()
    else:
        chosen = find_job(spec, job)
        judge, prompts = (await job_judging(chosen, resolver)).model, chosen.spec.prompts
    if judge:
        warn_of_idle_flags(judge, resolver.llm_backend, resolver.codex_bin, resolver.backend)
    return judge, prompts

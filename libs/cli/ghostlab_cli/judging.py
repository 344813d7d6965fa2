"""What `evaluate`, `critique` and `calibrate` share: the choice of the judge."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._jobs.job import find_job
from ghostlab._lineup import Casting, job_judging
from ghostlab._models import warn_of_idle_flags
from ghostlab_formats.models import ModelChoice
from ghostlab_formats.prompts import Prompts
from ghostlab_formats.sandbox import SandboxConfig

RunOption = Annotated[Path, typer.Option("--run", help="A conversation's folder, which holds its events.jsonl.")]
JudgesJobOption = Annotated[str | None, typer.Option("--job", help="Use the judge and the prompts of this job.")]


async def choose_judge(casting: Casting, spec: Path | None, job: str | None) -> tuple[ModelChoice | None, Prompts]:
    if spec is None and job is None:
        judge, prompts = await casting.choose(None, SandboxConfig()), Prompts()
    else:
        chosen = find_job(spec, job)
        judge, prompts = (await job_judging(chosen, casting)).model, chosen.spec.prompts
    if judge:
        warn_of_idle_flags(judge, casting.llm_backend, casting.codex_bin, casting.backend)
    return judge, prompts

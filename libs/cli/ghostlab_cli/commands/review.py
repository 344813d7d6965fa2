"""Say whether a job's target is ready to ship, and what to fix first."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.jobs.reviewing import review
from ghostlab.options import VerdictOptions
from ghostlab_cli import options
from ghostlab_cli.options import DetachOption
from ghostlab_cli.output import on_terminal, print_json
from ghostlab_cli.stages import show_review


async def command(
    spec: options.SpecOption = None,
    job: options.JobOption = None,
    results: Annotated[Path | None, typer.Option(help="A run's folder or results.json. By default the latest.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 unless the verdict is `ready`.")] = False,
    as_json: options.JsonOption = False,
    detach: DetachOption = False,
    **shared: Unpack[VerdictOptions],
) -> None:
    options.refuse_when_detached(detach, {**shared, "strict": strict}, "strict junit sarif summary")
    with on_terminal(as_json, detach):
        report = await review.aio(job, spec=spec, results=results, **shared)
        show_review(report)
    if as_json:
        print_json(report.readiness.to_data(), report.run_dir)
    if strict and report.verdict != "ready":
        raise typer.Exit(1)

"""Find the tests and scorers that a useless agent would pass."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.benchmarks.scoring import audit_scorer
from ghostlab.conversations.auditing import audit_tests
from ghostlab.options import SubjectOptions
from ghostlab_cli import options
from ghostlab_cli.output import on_terminal, print_json, show_path
from ghostlab_cli.terminal import say
from ghostlab_formats.errors import UsageError
from ghostlab_formats.judging.audit import Audit

_ONLY_FOR_TESTS = (
    "spec job dataset target server skill agent timeout startup_timeout approve_mutations approve_destructive "
    "allow_tool skip_setup no_judge"
)


async def command(
    spec: options.SpecOption = None,
    job: options.JobOption = None,
    dataset: Annotated[Path | None, typer.Option(help="Audit this dataset, in place of a job's plan.")] = None,
    task: Annotated[Path | None, typer.Option(help="Audit the --scorer of this task.json.")] = None,
    scorer: Annotated[Path | None, typer.Option(help="The package's scorer.json.")] = None,
    workspace: Annotated[
        Path | None, typer.Option(help="What agents start from. By default `workspace` beside the task.")
    ] = None,
    judge: Annotated[bool | None, typer.Option(help="Have a model judge, as in the runs that you trust.")] = None,
    concurrency: options.ConcurrencyOption = None,
    as_json: options.JsonOption = False,
    **shared: Unpack[SubjectOptions],
) -> None:
    """Exits 1 if there is such a test, or a check that cannot fail, or if some could not be audited."""
    with on_terminal(as_json):
        if task and scorer:
            flags = {**shared, "spec": spec, "job": job, "dataset": dataset, "no_judge": judge is False}
            if flag := options.first_given(flags, _ONLY_FOR_TESTS):
                raise UsageError(f"{flag} has no part in the audit of a scorer. Leave it out.")
            audit, folder = await audit_scorer.aio(task, scorer, workspace=workspace, concurrency=concurrency, **shared)
        elif task or scorer or workspace:
            raise UsageError("To audit a scorer, give both --task and --scorer.")
        else:
            audit, folder = await audit_tests.aio(
                spec=spec, job=job, dataset=dataset, judge=judge, concurrency=concurrency, **shared
            )
        _show(audit, folder)
    if as_json:
        print_json(audit.to_data(), folder)
    if audit.verdict != "sound":
        raise typer.Exit(1)


def _show(audit: Audit, folder: Path) -> None:
    for weakness in audit.weaknesses:
        say(f"{weakness.subject}: {weakness.detail}\n  Fix: {weakness.fix}")
    for line in [*(f"Not audited: {each}" for each in audit.unknown), *audit.notes]:
        say(line)
    show_path("Report", folder / "audit.md")
    say(audit.headline)

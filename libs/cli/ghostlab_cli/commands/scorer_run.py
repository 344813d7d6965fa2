"""Score a candidate workspace with a hidden scorer."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.benchmarks.scoring import score
from ghostlab.options import MOST_REPEATS, BudgetOptions
from ghostlab.results import Score
from ghostlab_cli import options
from ghostlab_cli.output import on_terminal, print_json, show_path
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.text.wording import some


async def command(
    task: Annotated[Path, typer.Option(help="The task's task.json.")],
    scorer: Annotated[Path, typer.Option(help="The package's scorer.json.")],
    candidate: Annotated[Path, typer.Option(help="An archive from artifact-run, or a folder.")],
    output: Annotated[Path, typer.Option(dir_okay=False, help="Where the report goes.")],
    trace: Annotated[Path | None, typer.Option(help="The agent's events.jsonl, which is redacted.")] = None,
    resources: Annotated[Path | None, typer.Option(help="A JSON object of what the attempt used.")] = None,
    run_dir: Annotated[Path | None, typer.Option(file_okay=False, help="For logs. By default the report's.")] = None,
    attempt_id: Annotated[str | None, typer.Option(help="The scorer reads it, so let it name no agent.")] = None,
    seed: Annotated[int, typer.Option(help="Handed to the scorer.")] = 0,
    repeat: Annotated[
        int, typer.Option(min=1, max=MOST_REPEATS, help="Run the scorer this often, and name what varies.")
    ] = 1,
    judge_model: Annotated[str | None, typer.Option(help="In place of the judge's pinned model.")] = None,
    keep_sandbox: Annotated[bool, typer.Option("--keep-sandbox", help="Keep the sandbox, to look inside.")] = False,
    as_json: options.JsonOption = False,
    **shared: Unpack[BudgetOptions],
) -> None:
    """Exits 0 when there is a number, even if the candidate did not pass."""
    with on_terminal(as_json):
        scored = await score.aio(
            task,
            scorer,
            candidate,
            output,
            trace=trace,
            resources=resources,
            run_dir=run_dir,
            attempt_id=attempt_id,
            seed=seed,
            repeat=repeat,
            judge_model=judge_model,
            keep_sandbox=keep_sandbox,
            **shared,
        )
        _show(scored, output)
    if as_json:
        print_json(scored.report.to_data())
    if scored.run.error:
        raise GhostlabError(scored.detail)


def _show(scored: Score, output: Path) -> None:
    report, isolation = scored.report, scored.run.isolation
    for component in report.components:
        value = "unscored" if component.value is None else f"{component.value:g}"
        say(f"  {component.id}: {value} (weight {component.weight:g}{', hard gate' * component.hard_gate})")
    if report.status == "scored":
        say(f"{'Passed' if report.passed else 'Not passed'}: {scored.detail}.")
        for warning in report.warnings:
            warn(f"warning: {warning}")
    if repeats := report.repeatability:
        varied = f"{some(repeats.unstable_components)} varied, and the totals by {repeats.max_total_spread:g}"
        say(f"In {repeats.runs} runs, {'nothing varied' if repeats.deterministic_stable else varied}.")
    if isolation and isolation.kept_at:
        say(f"Kept the sandbox: {isolation.kept_at}")
    show_path("Report", output)

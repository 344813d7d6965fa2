"""Measure whether a skill triggers when it should, and whether it helps.

Runs the skill's evals/evals.json with and without it, and its lists of trigger queries. Exits 1 if a query triggers
wrongly, an eval fails with the skill, or a conversation gives no result.
"""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.conversations.skills import eval_skill
from ghostlab.options import MOST_REPEATS, ModelOptions
from ghostlab_cli import options
from ghostlab_cli.output import on_terminal, print_json, show_path
from ghostlab_cli.terminal import say


async def command(
    skill: Annotated[Path, typer.Option(help="A SKILL.md, or its folder.")],
    aut_runner: Annotated[Path | None, typer.Option(help="The agent. By default the lab's own, on --model.")] = None,
    baseline: Annotated[Path | None, typer.Option(help="An older version to compare with, in place of none.")] = None,
    evals: Annotated[Path | None, typer.Option(help="Run this evals.json, and not what the skill has.")] = None,
    triggers: Annotated[list[Path] | None, typer.Option(help="Run this list of queries, likewise.")] = None,
    among: Annotated[Path | None, typer.Option(help="Also try the queries beside the skills of this folder.")] = None,
    repeat: Annotated[
        int | None, typer.Option(min=1, max=MOST_REPEATS, help="Runs of each case. By default 3.")
    ] = None,
    concurrency: options.ConcurrencyOption = None,
    output_dir: Annotated[
        Path | None, typer.Option(file_okay=False, help="Where the run's folders go. By default runs.")
    ] = None,
    as_json: options.JsonOption = False,
    **shared: Unpack[ModelOptions],
) -> None:
    with on_terminal(as_json):
        done = await eval_skill.aio(
            skill,
            aut_runner=aut_runner,
            baseline=baseline,
            evals=evals,
            triggers=triggers,
            among=among,
            repeat=repeat,
            concurrency=concurrency,
            output_dir=output_dir,
            **shared,
        )
        for line in ["", *done.lines, *(f"  - {problem}" for problem in done.report.problems)]:
            say(line)
        show_path("Report", done.run_dir / "skill-report.md")
    if as_json:
        print_json(done.report.to_data(), done.run_dir)
    if done.report.problems:
        raise typer.Exit(1)

"""Add up a dataset run, or the attempts of a benchmark."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.options import LabOptions
from ghostlab.runs.reports import attempts_scorecard, dataset_scorecard
from ghostlab_cli.options import JsonOption
from ghostlab_cli.output import on_terminal, print_json, show_path
from ghostlab_cli.scorecards import TokenBudgetOption, WallTimeBudgetOption, budgets_of, show_agents
from ghostlab_cli.terminal import say
from ghostlab_formats.errors import UsageError
from ghostlab_formats.reports.scorecard import Scorecard
from ghostlab_formats.scoring.attempts import BenchmarkScorecard
from ghostlab_formats.text.wording import rate_with_interval


async def command(
    results: Annotated[Path | None, typer.Option("--results", help="A dataset run's summary folder.")] = None,
    attempts: Annotated[
        list[Path] | None, typer.Option("--attempts", help="A file or a folder of attempt records. Repeatable.")
    ] = None,
    output_dir: Annotated[
        Path | None, typer.Option("--output-dir", file_okay=False, help="By default beside what was read.")
    ] = None,
    token_budget: TokenBudgetOption = None,
    wall_time_budget_ms: WallTimeBudgetOption = None,
    as_json: JsonOption = False,
    **shared: Unpack[LabOptions],
) -> None:
    """Calls no model, and never fails because of the figures."""
    budgets = budgets_of(token_budget, wall_time_budget_ms)
    card: BenchmarkScorecard | Scorecard
    with on_terminal(as_json):
        if attempts and not results:
            card, files = await attempts_scorecard.aio(attempts, budgets, output_dir=output_dir, **shared)
            show_agents(card)
        elif results and not attempts and not budgets:
            card, files = await dataset_scorecard.aio(results, output_dir=output_dir, **shared)
            _show(card)
        else:
            raise UsageError("Give either --results or --attempts. The budgets go with --attempts.")
        for path in files:
            show_path("Wrote", path)
    if as_json:
        print_json(card.to_data())


def _show(card: Scorecard) -> None:
    rate = rate_with_interval(card.pass_rate, card.pass_rate_interval)
    say(f"Pass rate {rate}, from {card.coverage.executed:,} of {card.coverage.requested:,} cases.")
    if not card.totals.by_verdict and card.totals.cases:
        say("No case has a verdict yet. `ghostlab evaluate` gives them one.")

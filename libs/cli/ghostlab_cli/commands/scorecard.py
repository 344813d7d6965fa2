"""Add up a dataset run, or the attempts of a benchmark."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._attempts import read_attempts
from ghostlab._files import write_atomically
from ghostlab._lab import Lab
from ghostlab._records import FinishedRun, read_run
from ghostlab_cli.lab import GatewayOption, open_lab
from ghostlab_cli.options import JsonOption
from ghostlab_cli.scorecards import TokenBudgetOption, WallTimeBudgetOption, budgets_of, show_agents
from ghostlab_cli.stages.output import print_json, show_path, words_aside
from ghostlab_cli.terminal import say
from ghostlab_formats.document import utf8
from ghostlab_formats.errors import UsageError
from ghostlab_formats.reports.run_record import RunRecord
from ghostlab_formats.requests.reporting import AttemptsScored, BuildScorecard, ScoreAttempts, ScorecardBuilt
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
    gateway: GatewayOption = None,
) -> None:
    """Calls no model, and never fails because of the figures."""
    budgets = budgets_of(token_budget, wall_time_budget_ms)
    reply: AttemptsScored | ScorecardBuilt
    with words_aside(as_json):
        async with open_lab(gateway) as lab:
            if attempts and not results:
                folder = attempts[0] if attempts[0].is_dir() else attempts[0].parent
                reply = await _of_attempts(lab, ScoreAttempts(attempts=read_attempts(attempts), budgets=budgets))
            elif results and not attempts and not budgets:
                run = read_run(results)
                folder, reply = run.folder, await _of_dataset(lab, run)
            else:
                raise UsageError("Give either --results or --attempts. The budgets go with --attempts.")
        for name, content in reply.files.items():
            write_atomically((output_dir or folder) / name, str(content))
            show_path("Wrote", (output_dir or folder) / name)
    if as_json:
        print_json(reply.scorecard.to_data())


async def _of_attempts(lab: Lab, request: ScoreAttempts) -> AttemptsScored:
    reply = await lab.run(request)
    show_agents(reply.scorecard)
    return reply


async def _of_dataset(lab: Lab, run: FinishedRun) -> ScorecardBuilt:
    results = run.results.model_copy(
        update={"results": [row for row in run.results.results if row.kind == "conversational"]}
    )
    if not results.results:
        raise UsageError(f"{run.folder}: this run has no conversations, which are what a scorecard adds up.")
    record = await lab.upload(utf8(RunRecord(results=results, folders=run.conversations()).to_json()))
    about = run.summary.model_dump(include={"version", "target"}) if run.summary else {}
    reply = await lab.run(BuildScorecard(record=record, **about))
    card = reply.scorecard
    rate = rate_with_interval(card.pass_rate, card.pass_rate_interval)
    say(f"Pass rate {rate}, from {card.coverage.executed:,} of {card.coverage.requested:,} cases.")
    if not card.totals.by_verdict and card.totals.cases:
        say("No case has a verdict yet. `ghostlab evaluate` gives them one.")
    return reply

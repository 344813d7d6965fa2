"""Have agents attempt tasks, score what they leave, and add it up."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.benchmarks.scoring import benchmark
from ghostlab.options import MOST_IN_FLIGHT, USUAL_CONCURRENCY, AgentOptions
from ghostlab_cli import options
from ghostlab_cli.output import on_terminal, print_json, show_path
from ghostlab_cli.scorecards import TokenBudgetOption, WallTimeBudgetOption, budgets_of, show_agents
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.text.wording import count


async def command(
    tasks: Annotated[list[Path], typer.Option(help="A task's folder, or a folder of them. Repeatable.")],
    agent: Annotated[list[Path], typer.Option(help="An agent file. Repeatable.")],
    output_dir: Annotated[Path, typer.Option(file_okay=False, help="For the attempts and the scorecard.")],
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Attempts of each agent at each task.")] = 1,
    resume: Annotated[bool, typer.Option("--resume", help="Keep the folder's attempts, and make the rest.")] = False,
    concurrency: Annotated[
        int, typer.Option(min=1, max=MOST_IN_FLIGHT, help="Attempts in flight at once.")
    ] = USUAL_CONCURRENCY,
    timeout: Annotated[
        float | None,
        typer.Option(callback=options.positive_seconds, help="Seconds for a turn. By default the agent's, or 900."),
    ] = None,
    judge_model: Annotated[str | None, typer.Option(help="In place of the judges' pinned models.")] = None,
    token_budget: TokenBudgetOption = None,
    wall_time_budget_ms: WallTimeBudgetOption = None,
    as_json: options.JsonOption = False,
    **shared: Unpack[AgentOptions],
) -> None:
    """Exits 1 if the lab, a scorer or a judge left some attempt without a number. Low scores exit 0."""
    with on_terminal(as_json):
        scorecard, unfinished = await benchmark.aio(
            tasks,
            agent,
            output_dir,
            budgets_of(token_budget, wall_time_budget_ms),
            seeds=seeds,
            resume=resume,
            concurrency=concurrency,
            timeout=timeout,
            judge_model=judge_model,
            **shared,
        )
        show_agents(scorecard)
        show_path("Scorecard", output_dir / "benchmark-scorecard.md")
    if as_json:
        print_json(scorecard.to_data(), output_dir)
    if unfinished:
        raise GhostlabError(f"{count(unfinished, 'attempt')} got no number. Add --resume to try again.")

"""What `scorecard --attempts` and `benchmark` share."""

from typing import Annotated

import typer

from ghostlab_cli.terminal import say
from ghostlab_formats.scoring.attempts import BenchmarkScorecard, BudgetKind
from ghostlab_formats.text.wording import score_with_interval

TokenBudgetOption = Annotated[
    list[int] | None, typer.Option("--token-budget", min=0, help="Also score with costlier attempts as 0.")
]
WallTimeBudgetOption = Annotated[
    list[int] | None, typer.Option("--wall-time-budget-ms", min=0, help="Also score with slower attempts as 0.")
]


def budgets_of(tokens: list[int] | None, wall_time_ms: list[int] | None) -> list[tuple[BudgetKind, int]]:
    limits: dict[BudgetKind, list[int] | None] = {"tokens": tokens, "wall_time_ms": wall_time_ms}
    return [(kind, limit) for kind, given in limits.items() for limit in given or []]


def show_agents(scorecard: BenchmarkScorecard) -> None:
    for name, agent in scorecard.agents.items():
        score = score_with_interval(agent.benchmark_score, agent.benchmark_score_interval)
        say(f"{name}: {score}, from {agent.coverage.scored:,} of {agent.coverage.requested:,} attempts")

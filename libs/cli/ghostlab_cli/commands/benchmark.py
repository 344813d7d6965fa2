"""Have agents attempt tasks, score what they leave, and add it up."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from ghostlab._attempts import read_attempts
from ghostlab._benchmark import ATTEMPTS_FOLDER, Schedule, read_tasks
from ghostlab._lab import Lab
from ghostlab._models import budget_of
from ghostlab._participants import ParticipantResolver
from ghostlab_cli import options
from ghostlab_cli.lab import GatewayOption, open_lab
from ghostlab_cli.progress import Progress
from ghostlab_cli.scorecards import TokenBudgetOption, WallTimeBudgetOption, budgets_of, show_agents
from ghostlab_cli.stages.output import print_json, show_path, words_aside
from ghostlab_cli.stages.running import USUAL_CONCURRENCY
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.requests.benchmark import BenchmarkAttempt, BenchmarkFinished, RunBenchmark
from ghostlab_formats.requests.reporting import ScoreAttempts
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.text.wording import count


async def command(
    tasks: Annotated[list[Path], typer.Option(help="A task's folder, or a folder of them. Repeatable.")],
    agent: Annotated[list[Path], typer.Option(help="An agent file. Repeatable.")],
    output_dir: Annotated[Path, typer.Option(file_okay=False, help="For the attempts and the scorecard.")],
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Attempts of each agent at each task.")] = 1,
    resume: Annotated[bool, typer.Option("--resume", help="Keep the folder's attempts, and make the rest.")] = False,
    concurrency: Annotated[
        int, typer.Option(min=1, max=options.MOST_IN_FLIGHT, help="Attempts in flight at once.")
    ] = USUAL_CONCURRENCY,
    timeout: Annotated[
        float | None,
        typer.Option(callback=options.positive_seconds, help="Seconds for a turn. By default the agent's, or 900."),
    ] = None,
    approve_mutations: options.ApproveMutationsOption = False,
    approve_destructive: options.ApproveDestructiveOption = False,
    allow_tool: options.AllowToolOption = None,
    sandbox: options.SandboxOption = None,
    startup_timeout: options.StartupTimeoutOption = None,
    judge_model: Annotated[str | None, typer.Option(help="In place of the judges' pinned models.")] = None,
    token_budget: TokenBudgetOption = None,
    wall_time_budget_ms: WallTimeBudgetOption = None,
    max_cost: options.MaxCostOption = None,
    max_tokens: options.MaxTokensOption = None,
    as_json: options.JsonOption = False,
    gateway: GatewayOption = None,
) -> None:
    """Exits 1 if the lab, a scorer or a judge left some attempt without a number. Low scores exit 0."""
    folders, secrets, budget = read_tasks(tasks), Secrets(), budget_of(max_cost, max_tokens)
    if not resume and (output_dir / ATTEMPTS_FOLDER).exists():
        raise UsageError(f"{output_dir} holds attempts already. Add --resume, or choose another --output-dir.")
    if any(output_dir.resolve().is_relative_to(task.workspace.path) for task in folders):
        raise UsageError(f"--output-dir {output_dir} is inside a workspace, which must not change. Choose another.")
    approvals = Approvals(mutations=approve_mutations, destructive=approve_destructive, tools=allow_tool or [])
    with words_aside(as_json):
        async with open_lab(gateway) as lab:
            agents = ParticipantResolver(
                lab.upload, secrets, sandbox, budget, startup_timeout=startup_timeout, approvals=approvals
            )
            judges = ParticipantResolver(lab.upload, secrets, sandbox, budget, model=judge_model)
            schedule = Schedule(agents, judges, output_dir, seeds, timeout)
            await schedule.add(folders, agent)
            if judge_model and schedule.pairings and not any(each.scoring.judge for each in schedule.pairings):
                warn("warning: no scorer that is to run has a judge, so --judge-model changes nothing.")
            if schedule.kept:
                say(f"Keeping {count(len(schedule.kept), 'finished attempt')}.")
            request = RunBenchmark(
                pairings=schedule.pairings,
                kept=schedule.kept,
                concurrency=concurrency,
                budget=budget,
                score_budgets=budgets_of(token_budget, wall_time_budget_ms),
            )
            with Progress() as show:
                finished = await lab.run(request, folder=output_dir, secrets=secrets, on_event=show)
            if problems := await asyncio.to_thread(schedule.verify_exports):
                warn("\n".join(f"warning: {problem}" for problem in problems))
                finished = await _counted_again(lab, schedule, request)
        show_agents(finished.scorecard)
        show_path("Scorecard", output_dir / "benchmark-scorecard.md")
    if as_json:
        print_json(finished.scorecard.to_data(), output_dir)
    if finished.unfinished:
        raise GhostlabError(f"{count(finished.unfinished, 'attempt')} got no number. Add --resume to try again.")


async def _counted_again(lab: Lab, schedule: Schedule, request: RunBenchmark) -> BenchmarkFinished:
    attempts = [*request.kept, *read_attempts(list(schedule.records))]
    scored = await lab.run(ScoreAttempts(attempts=attempts, budgets=request.score_budgets), folder=schedule.output)
    unfinished = sum(not read_document(file, BenchmarkAttempt).is_final for file in schedule.records)
    return BenchmarkFinished(scorecard=scored.scorecard, unfinished=unfinished)

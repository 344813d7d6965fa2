"""Adds up a benchmark: attempts into tasks, tasks into sources, and sources into one score for each agent."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, pstdev

from ghostlab_formats.errors import UsageError
from ghostlab_formats.reports.statistics import mean, rate, wilson
from ghostlab_formats.scoring.attempts import (
    AgentScore,
    Attempt,
    AttemptCoverage,
    AttemptReport,
    AttemptUsage,
    BenchmarkScorecard,
    BudgetedScore,
    BudgetKind,
    ComponentMean,
    ComponentScore,
    SourceScore,
    TaskScore,
)
from ghostlab_formats.scoring.score_report import MOST_UNSCORED_WEIGHT
from ghostlab_formats.scoring.scorer import TOLERANCE
from ghostlab_reporting.resampling import bootstrap_interval

PLACES = 6

Budgets = Sequence[tuple[BudgetKind, int]]


@dataclass(frozen=True)
class Counted:
    """An attempt that has a number."""

    attempt: Attempt
    score: float
    passed: bool
    components: Sequence[ComponentScore]


def score_attempts(attempts: Sequence[Attempt], budgets: Budgets = ()) -> BenchmarkScorecard:
    _refuse_a_task_with_two_sources(attempts)
    by_agent = defaultdict(list)
    for attempt in attempts:
        by_agent[attempt.agent_id].append(attempt)
    agents = {agent: _agent_score(by_agent[agent], budgets) for agent in sorted(by_agent)}
    return BenchmarkScorecard(attempts=len(attempts), agents=agents)


def _refuse_a_task_with_two_sources(attempts: Iterable[Attempt]) -> None:
    sources: dict[str, str] = {}
    for attempt in attempts:
        if (first := sources.setdefault(attempt.task_id, attempt.source)) != attempt.source:
            raise UsageError(
                f"The task '{attempt.task_id}' has the sources '{first}' and '{attempt.source}'. "
                "Give all its attempts one `source_id`, or give each task its own `task_id`."
            )


def _agent_score(attempts: Sequence[Attempt], budgets: Budgets) -> AgentScore:
    resolved = list(map(_resolve, attempts))
    counted = [each for each in resolved if isinstance(each, Counted)]
    tasks = _per_task(counted)
    sources = _per_source(tasks)
    pass_rate = rate(sum(each.passed for each in counted), len(counted), PLACES)
    return AgentScore(
        benchmark_score=_benchmark_score(counted),
        benchmark_score_interval=bootstrap_interval([source.score for source in sources.values()]),
        pass_rate=pass_rate,
        pass_rate_interval=wilson((pass_rate or 0) * len(tasks), len(tasks)),
        seed_std_mean=_mean(task.seed_std for task in tasks.values()),
        coverage=AttemptCoverage(
            requested=len(attempts),
            scored=len(counted),
            invalid=len(attempts) - len(counted),
            ratio=rate(len(counted), len(attempts), PLACES),
        ),
        errors=Counter(sorted(each for each in resolved if isinstance(each, str))),
        usage=AttemptUsage(
            tokens_per_scored_attempt=_mean(each.attempt.spent("tokens") for each in counted),
            wall_time_ms_per_scored_attempt=_mean(each.attempt.wall_time_ms for each in counted),
            cost_usd_per_scored_attempt=_mean(each.attempt.cost_usd for each in counted),
        ),
        budgeted_scores=[_within(budget, limit, counted) for budget, limit in budgets],
        per_source=sources,
        per_task=tasks,
        per_component=_per_component(counted),
    )


def _resolve(attempt: Attempt) -> Counted | str:
    """The attempt's number, or why it has none."""
    report = attempt.report or AttemptReport()
    statuses = [status for status in (attempt.status, report.status) if status] or ["unknown"]
    if failure := next((status for status in statuses if status != "scored"), None):
        return failure
    if attempt.score_report and attempt.report is None:
        return "missing_score_report"
    components = attempt.components or report.components
    unscored = max(report.unscored_weight, math.fsum(each.weight for each in components if each.value is None))
    if attempt.valid is False or report.valid is False or unscored > MOST_UNSCORED_WEIGHT + TOLERANCE:
        return "invalid_unscored_weight"
    score = report.score_total if attempt.score is None else attempt.score
    if score is None or not 0 <= score <= 1:
        return "invalid_score"
    reached = report.pass_threshold is not None and score >= report.pass_threshold - TOLERANCE
    passed = next(each for each in (attempt.passed, report.passed, reached) if each is not None)
    return Counted(attempt, score, passed, components)


def _per_task(counted: Iterable[Counted]) -> dict[str, TaskScore]:
    scores = defaultdict(list)
    for each in counted:
        scores[each.attempt.task_id, each.attempt.source].append(each.score)
    return {
        task: TaskScore(
            score=round(fmean(seeds), PLACES), seed_std=round(pstdev(seeds), PLACES), seeds=len(seeds), source_id=source
        )
        for (task, source), seeds in sorted(scores.items())
    }


def _per_source(tasks: dict[str, TaskScore]) -> dict[str, SourceScore]:
    scores = defaultdict(list)
    for task in tasks.values():
        scores[task.source_id].append(task.score)
    return {name: SourceScore(score=round(fmean(own), PLACES), tasks=len(own)) for name, own in sorted(scores.items())}


def _per_component(counted: Iterable[Counted]) -> dict[str, ComponentMean]:
    values = defaultdict(list)
    for each in counted:
        for component in each.components:
            if component.value is not None:
                values[component.id].append(component.value)
    return {
        name: ComponentMean(mean=round(fmean(own), PLACES), observations=len(own))
        for name, own in sorted(values.items())
    }


def _benchmark_score(counted: Iterable[Counted]) -> float | None:
    return _mean(source.score for source in _per_source(_per_task(counted)).values())


def _within(budget: BudgetKind, limit: int, counted: Sequence[Counted]) -> BudgetedScore:
    charged = (replace(each, score=0) if (each.attempt.spent(budget) or 0) > limit else each for each in counted)
    unmeasured = sum(each.attempt.spent(budget) is None for each in counted)
    return BudgetedScore(budget=budget, limit=limit, benchmark_score=_benchmark_score(charged), unmeasured=unmeasured)


def _mean(values: Iterable[float | None]) -> float | None:
    return mean([value for value in values if value is not None], PLACES)

"""scorecard.md and benchmark-scorecard.md."""

from collections.abc import Iterator, Mapping

from ghostlab_formats.reports.scorecard import Scorecard
from ghostlab_formats.scoring.attempts import AgentScore, BenchmarkScorecard
from ghostlab_formats.text import markdown as md
from ghostlab_formats.text.wording import dollars, duration, percent, rate_with_interval, score_with_interval, some
from ghostlab_reporting.pages.results import usage_table


def scorecard_page(card: Scorecard) -> str:
    tools = [
        (
            md.code(tool.tool),
            tool.calls,
            tool.failures,
            rate_with_interval(tool.failure_rate, tool.failure_rate_interval),
            duration(tool.p50_ms),
            duration(tool.p95_ms),
        )
        for tool in card.per_tool
    ]
    return md.page(
        f"Scorecard: {card.dataset}",
        md.bullets(_figures(card)),
        md.section(
            "Tools", md.table(["Tool", "Calls", "Failures", "Failure rate", "Median", "95th percentile"], tools)
        ),
        md.section("Tools that do not exist, and were called or claimed", _counts("Tool", card.hallucinated_tools)),
        md.section("Tools with an unclear name or description", _counts("Tool", card.weak_tools)),
        md.section("Recommendations", _counts("Recommendation", card.recommendations)),
        md.section("Model usage", usage_table(card.usage)),
    )


def benchmark_page(card: BenchmarkScorecard) -> str:
    rows = [
        (
            name,
            score_with_interval(agent.benchmark_score, agent.benchmark_score_interval),
            rate_with_interval(agent.pass_rate, agent.pass_rate_interval),
            f"{agent.coverage.scored:,} of {agent.coverage.requested:,}",
        )
        for name, agent in sorted(card.agents.items(), key=lambda item: -(item[1].benchmark_score or 0))
    ]
    return md.page(
        "Benchmark scorecard",
        "Each source weighs the same. An attempt with no number lowers the coverage, and never the score.",
        md.table(["Agent", "Score", "Pass rate", "Attempts scored"], rows),
        *(md.section(name, *_agent(agent)) for name, agent in card.agents.items()),
    )


def _figures(card: Scorecard) -> Iterator[str]:
    calls, ergonomics = card.efficiency, card.avg_tool_ergonomics
    if card.target:
        yield md.line("Target:", md.code(card.target))
    yield f"Pass rate: {rate_with_interval(card.pass_rate, card.pass_rate_interval)}"
    yield f"Coverage: {card.coverage.executed:,} of {card.coverage.requested:,} graded"
    if card.missing_runs:
        yield f"Cases with no run folder: {card.missing_runs:,}"
    yield f"Verdicts: {_inline(card.totals.by_verdict)}"
    yield f"Conversations: {_inline(card.totals.by_status)}"
    yield f"Expected tools that were called: {percent(card.avg_coverage)}"
    yield f"Tool ergonomics: {'n/a' if ergonomics is None else f'{ergonomics:g} out of 5'}"
    yield f"Expected outcomes not met: {card.golden_mismatches:,}"
    yield f"Tool calls: {calls.total_calls:,}, of which {calls.redundant_calls:,} repeated an earlier one"
    if card.variance:
        yield from (f"pass^{k}: {percent(chance)}" for k, chance in card.variance.pass_hat_k.items())
        yield f"Flaky: {some(card.variance.flaky_cases, most=20) or 'none'}"
        yield f"Broken: {some(card.variance.broken_cases, most=20) or 'none'}"


def _agent(agent: AgentScore) -> Iterator[str]:
    usage = agent.usage
    tokens = "unknown" if usage.tokens_per_scored_attempt is None else f"{usage.tokens_per_scored_attempt:,.0f}"
    time, cost = duration(usage.wall_time_ms_per_scored_attempt), dollars(usage.cost_usd_per_scored_attempt)
    yield md.bullets(
        [
            f"For each scored attempt: tokens {tokens}, time {time or 'unknown'}, cost {cost}",
            f"Attempts with no number: {_inline(agent.errors)}",
        ]
    )
    budgets = [
        (each.budget, f"{each.limit:,}", score_with_interval(each.benchmark_score), each.unmeasured)
        for each in agent.budgeted_scores
    ]
    yield md.table(["Budget", "Limit", "Score within it", "Attempts not measured"], budgets)
    sources = [(name, f"{each.score:.3f}", each.tasks) for name, each in agent.per_source.items()]
    yield md.table(["Source", "Score", "Tasks"], sources)
    tasks = [
        (name, each.source_id, f"{each.score:.3f}", f"{each.seed_std:.3f}", each.seeds)
        for name, each in agent.per_task.items()
    ]
    yield md.table(["Task", "Source", "Score", "Deviation", "Attempts"], tasks)
    components = [(name, f"{each.mean:.3f}", each.observations) for name, each in agent.per_component.items()]
    yield md.table(["Component", "Mean", "Observations"], components)


def _counts(what: str, counts: Mapping[str, int]) -> str:
    return md.table([what, "Cases"], counts.items())


def _inline(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts.items()) or "none"

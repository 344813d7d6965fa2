"""Adds up the rows of a run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import get_args

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.document import JsonObject, canonical, now_iso
from ghostlab_formats.reports.history import RunPoint
from ghostlab_formats.reports.outcome import NO_HOST, Status
from ghostlab_formats.reports.results import (
    CaseResult,
    CaseVariance,
    Results,
    RunCoverage,
    RunHeader,
    Stability,
    Variance,
)
from ghostlab_formats.reports.scorecard import ToolReliability
from ghostlab_formats.reports.statistics import Interval, mean, pass_hat_k, percentile, rate, wilson
from ghostlab_formats.text.markdown import visible
from ghostlab_formats.text.wording import count, some

STATUSES: tuple[Status, ...] = get_args(Status)
_SANDBOX_TRAITS = ("backend", "image", "guarantees", "why_live")
_READING_ORDER = {"fail": 0, "error": 0, "partial": 1, "harness_error": 2, "ungraded": 3, "pass": 4, "skip": 5}
_COUNTED_ONLY_IF_PRESENT = ("partial", "ungraded")


def tally(header: RunHeader, rows: Sequence[CaseResult], *, partial: bool = False) -> Results:
    executed = sum(row.executed for row in rows)
    attempts = max([header.attempts, *(row.attempt for row in rows)])
    return Results(
        **{name: getattr(header, name) for name in RunHeader.model_fields} | {"attempts": attempts},
        generated_at=now_iso(),
        totals=totals(rows),
        executed=executed,
        pass_rate=pass_rate(rows),
        pass_rate_interval=pass_rate_interval(rows),
        coverage=RunCoverage(requested=len(rows), executed=executed, ratio=rate(executed, len(rows))),
        usage=usage_by_role(row.usage for row in rows),
        sandboxes=_sandboxes(rows),
        partial=partial,
        variance=variance(rows, attempts) if attempts > 1 else None,
        results=list(rows),
    )


def recounted(results: Results) -> Results:
    """With the figures of the rows as they are now, which a later verdict may have changed."""
    now = tally(results, results.results, partial=results.partial)
    return now.model_copy(update={"generated_at": results.generated_at})


def totals(rows: Iterable[CaseResult]) -> dict[str, int]:
    counts = Counter(row.status for row in rows)
    return {status: counts[status] for status in STATUSES if counts[status] or status not in _COUNTED_ONLY_IF_PRESENT}


def shown_totals(rows: Iterable[CaseResult]) -> Counter[str]:
    return Counter(row.shown_status for row in rows)


def totals_by_suite(rows: Iterable[CaseResult]) -> dict[str, dict[str, int]]:
    return {suite: totals(members) for suite, members in by_suite(rows).items()}


def by_suite(rows: Iterable[CaseResult]) -> dict[str, list[CaseResult]]:
    suites = defaultdict(list)
    for row in rows:
        suites[row.suite or "cases"].append(row)
    return suites


def worst_first(rows: Iterable[CaseResult]) -> list[CaseResult]:
    return sorted(rows, key=lambda row: _READING_ORDER[row.status])


def pass_rate(rows: Sequence[CaseResult]) -> float | None:
    return rate(sum(row.status == "pass" for row in rows), sum(row.executed for row in rows))


def pass_rate_interval(rows: Sequence[CaseResult]) -> Interval | None:
    """Attempts at one case are not independent, so the sample is as large as the cases are many."""
    cases = _distinct_cases(rows)
    return wilson((pass_rate(rows) or 0) * cases, cases)


def ungraded_note(rows: Iterable[CaseResult]) -> list[str]:
    ungraded = [row.case for row in rows if row.status == "ungraded"]
    note = f"Nothing graded {count(len(ungraded), 'conversation')} ({some(ungraded, most=3)})."
    return [f"{note} Add an `expected_outcome`, or have a model judge."] if ungraded else []


def usage_by_role(parts: Iterable[dict[str, Usage]]) -> dict[str, Usage]:
    roles: dict[str, Usage] = defaultdict(Usage)
    for part in parts:
        for role, usage in part.items():
            if usage.requests or usage.tokens:
                roles[role] += usage
    return {**roles, "total": sum(roles.values(), Usage())} if roles else {}


def variance(rows: Sequence[CaseResult], attempts: int) -> Variance:
    by_case, by_attempt = defaultdict(list), defaultdict(list)
    for row in rows:
        by_case[row.case, row.host].append(row)
        by_attempt[row.attempt].append(row)
    cases = sorted(map(_case_variance, by_case.values()), key=lambda case: (not case.flaky, case.stability != "broken"))
    return Variance(
        attempt_pass_rates=[pass_rate(by_attempt[attempt]) for attempt in range(1, attempts + 1)],
        per_case=cases,
        flaky_cases=[_name_of(case.case, case.host) for case in cases if case.flaky],
        broken_cases=[_name_of(case.case, case.host) for case in cases if case.stability == "broken"],
        pass_hat_k=_pass_hat_k([(case.passed, case.passed + case.not_passed) for case in cases], attempts),
    )


def run_point(results: Results, verdict: str | None) -> RunPoint:
    rows = results.results
    spent = usage_by_role(row.usage for row in rows).get("total", Usage())
    return RunPoint(
        target=visible(results.id),
        finished_at=results.generated_at,
        scope=visible(_scope(results)),
        verdict=verdict,
        passed=sum(row.status == "pass" for row in rows),
        executed=sum(row.executed for row in rows),
        harness_errors=sum(row.status == "harness_error" for row in rows),
        distinct_cases=_distinct_cases(rows),
        flaky_cases=len(results.variance.flaky_cases) if results.variance else 0,
        tokens=spent.tokens,
        cost_usd=spent.cost_usd,
    )


def tool_reliability(rows: Iterable[CaseResult], *, with_server: bool = False) -> list[ToolReliability]:
    """Worst first. A refusal of input that was meant to be refused is a call, and no failure."""
    by_tool = defaultdict(list)
    for row in rows:
        for call in row.calls:
            by_tool[f"{call.server}/{call.tool}" if with_server else call.tool].append(call)
    tools = []
    for tool, calls in by_tool.items():
        failures = sum(call.failed and not call.expected_failure for call in calls)
        durations = [call.duration_ms for call in calls if call.duration_ms is not None]
        tools.append(
            ToolReliability(
                tool=tool,
                calls=len(calls),
                failures=failures,
                failure_rate=round(failures / len(calls), 3),
                failure_rate_interval=wilson(failures, len(calls)),
                p50_ms=percentile(durations, 0.5),
                p95_ms=percentile(durations, 0.95),
            )
        )
    return sorted(tools, key=lambda each: (-each.failure_rate, -each.calls, each.tool))


def _scope(results: Results) -> str:
    """Only runs that agree in this have rates that can be compared."""
    filters, talks = results.filters, [row.conversation for row in results.results if row.conversation]
    names = [*(filters.suites or []), *filters.hosts, *filters.cases, *(["approved"] if filters.approved_only else [])]
    is_unjudged = bool(talks) and not any(talk.met_a_judge for talk in talks)
    return "; ".join(filter(None, [some(names, most=3), "no judge" if is_unjudged else ""]))


def _distinct_cases(rows: Iterable[CaseResult]) -> int:
    return len({(row.case, row.host) for row in rows if row.executed})


def _sandboxes(rows: Iterable[CaseResult]) -> list[JsonObject]:
    """The distinct kinds of sandbox that the cases ran in."""
    records = (row.sandbox for row in rows if row.sandbox)
    kinds = ({key: value for key, value in each.items() if key in _SANDBOX_TRAITS} for each in records)
    return list({canonical(kind): kind for kind in kinds}.values())


def _case_variance(rows: Sequence[CaseResult]) -> CaseVariance:
    counts = totals(rows)
    stability = _stability(counts["pass"], sum(row.failed for row in rows))
    identity = {"case": rows[0].case, "host": rows[0].host, "suite": rows[0].suite}
    return CaseVariance.model_validate(
        {**identity, **counts, "runs": len(rows), "flaky": stability == "flaky", "stability": stability}
    )


def _stability(passes: int, failures: int) -> Stability:
    if failures:
        return "flaky" if passes else "broken"
    return "stable" if passes else "not-run"


def _pass_hat_k(passes_and_runs: Sequence[tuple[int, int]], attempts: int) -> dict[str, float]:
    estimates = {
        str(k): mean([pass_hat_k(passes, runs, k) for passes, runs in passes_and_runs if runs >= k])
        for k in range(1, attempts + 1)
    }
    return {k: estimate for k, estimate in estimates.items() if estimate is not None}


def _name_of(case: str, host: str) -> str:
    return case if host == NO_HOST else f"{case}@{host}"

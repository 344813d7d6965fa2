"""results.md, variance.md and a dataset's summary.md."""

from collections.abc import Mapping

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.blob import Files
from ghostlab_formats.reports.rate_notes import rate_notes
from ghostlab_formats.reports.results import CaseResult, Results, Variance
from ghostlab_formats.reports.scorecard import DatasetSummary
from ghostlab_formats.text import markdown as md
from ghostlab_formats.text.wording import (
    count,
    dollars,
    duration,
    gist,
    percent,
    rate_with_interval,
    sandbox_line,
    totals_line,
)
from ghostlab_reporting.tally import totals_by_suite, worst_first


def results_page(results: Results) -> str:
    suites = [
        (suite, *(counts.get(status, 0) for status in results.totals))
        for suite, counts in totals_by_suite(results.results).items()
    ]
    rows = (_row(row, repeated=results.attempts > 1) for row in worst_first(results.results))
    return md.page(
        f"Test results: {results.id}",
        "**The run did not finish.**" if results.partial else "",
        md.bullets([*_figures(results), *(f"Sandbox: {sandbox_line(each)}" for each in results.sandboxes)]),
        md.section("Suites", md.table(["Suite", *results.totals], suites)),
        md.section("Model usage", usage_table(results.usage)),
        md.section("Cases", md.table(["Status", "Case", "Suite", "Host", "Time", "Detail"], rows)),
    )


def summary_page(summary: DatasetSummary) -> str:
    rows = (
        (row.case, row.attempt, row.intent, row.status, row.verdict or "", row.turns, md.code(row.run_dir))
        for row in summary.results
    )
    failures = [row.result for row in summary.results if row.result and row.result.status != "pass"]
    return md.page(
        f"Dataset run: {summary.dataset}",
        md.bullets([md.line("Target:", md.code(summary.target)), *_figures(summary)]),
        md.section(
            "Not passed", md.bullets(f"{row.case} ({row.status}): {_detail(row)}" for row in worst_first(failures))
        ),
        md.section("Model usage", usage_table(summary.usage)),
        md.section("Cases", md.table(["Case", "Attempt", "Intent", "Status", "Verdict", "Turns", "Folder"], rows)),
    )


def variance_files(variance: Variance | None) -> Files:
    return {"variance.json": variance.to_json(), "variance.md": _variance_page(variance)} if variance else {}


def usage_table(usage: Mapping[str, Usage]) -> str:
    rows = [
        (role, f"{spent.requests:,}", f"{spent.input_tokens:,}", f"{spent.output_tokens:,}", dollars(spent.cost_usd))
        for role, spent in usage.items()
    ]
    return md.table(["Role", "Requests", "Tokens in", "Tokens out", "Cost"], rows)


def _figures(run: Results | DatasetSummary) -> list[str]:
    figures = [
        f"Outcomes: {totals_line(run.totals)}",
        f"Pass rate: {rate_with_interval(run.pass_rate, run.pass_rate_interval)}",
        *rate_notes((run if isinstance(run, Results) else run.to_results()).results),
        f"Coverage: {run.coverage.executed:,} of {run.coverage.requested:,} executed",
    ]
    if run.variance:
        flaky, broken = len(run.variance.flaky_cases), len(run.variance.broken_cases)
        figures.append(f"Repeats: {count(flaky, 'flaky case')} and {count(broken, 'broken case')}")
    return figures


def _variance_page(variance: Variance) -> str:
    rows = [
        (case.case, case.host, case.stability, case.passed, case.not_passed, case.runs - case.passed - case.not_passed)
        for case in variance.per_case
    ]
    return md.page(
        "Variance",
        md.escape(f"Pass rate by attempt: {', '.join(map(percent, variance.attempt_pass_rates))}."),
        md.section(
            "The chance that k attempts at a case all pass",
            md.table(["k", "pass^k"], [(k, percent(chance)) for k, chance in variance.pass_hat_k.items()]),
        ),
        md.section(
            "Cases",
            "A flaky case both passed and failed. A broken one never passed.",
            md.table(["Case", "Host", "Stability", "Passed", "Failed", "Not executed"], rows),
        ),
    )


def _row(row: CaseResult, *, repeated: bool) -> tuple[object, ...]:
    name = f"{row.case} #{row.attempt}" if repeated else row.case
    return md.code(row.status), name, row.suite, row.host, duration(row.duration_ms), _detail(row)


def _detail(row: CaseResult) -> str:
    owner = f"({row.owner}) " if row.owner not in (None, "target") else ""
    accepted = f" Accepted by the baseline: {row.accepted}" if row.accepted else ""
    return owner + gist(row.detail) + accepted

"""Rolls up the run folders of a dataset run."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ghostlab_formats.document import canonical
from ghostlab_formats.judging.critique import Assessment
from ghostlab_formats.judging.verdict import CaseVerdict
from ghostlab_formats.reports.results import CaseResult, RunCoverage
from ghostlab_formats.reports.run_record import RunRecord
from ghostlab_formats.reports.scorecard import CallEfficiency, RunContents, Scorecard, ScorecardTotals
from ghostlab_formats.reports.statistics import mean, rate
from ghostlab_reporting.conversation_rows import crashes_in, with_run_folder
from ghostlab_reporting.review.feedback import average_score, recommendations
from ghostlab_reporting.tally import pass_rate, pass_rate_interval, tool_reliability, usage_by_role, variance

WEAK_CLARITY = 2


def build_scorecard(record: RunRecord, version: str, target: str) -> Scorecard:
    requested = record.results.results
    found = [(row, record.folders[key]) for row in requested if (key := row.artifacts.get("run_dir")) in record.folders]
    runs = [run for _, run in found]
    rows = [with_run_folder(row, run) for row, run in found]
    graded = [_graded(row, run) for row, (_, run) in zip(rows, found, strict=True)]
    verdicts = [run.verdict for run in runs if run.verdict]
    critiques = [run.critique.critique for run in runs if run.critique]
    executed, attempts = sum(row.executed for row in graded), max((row.attempt for row in requested), default=1)
    return Scorecard(
        dataset=record.results.id,
        version=version,
        target=target,
        missing_runs=len(requested) - len(found),
        totals=ScorecardTotals(
            cases=len(runs),
            by_status=_most_common(run.conversation.status for run in runs),
            by_verdict=_most_common(verdict.verdict for verdict in verdicts),
        ),
        pass_rate=_rounded(pass_rate(graded)),
        pass_rate_interval=pass_rate_interval(graded),
        coverage=RunCoverage(requested=len(requested), executed=executed, ratio=rate(executed, len(requested))),
        avg_coverage=mean(list(_tool_coverage(verdicts)), places=3),
        avg_tool_ergonomics=average_score(critiques),
        hallucinated_tools=_most_common(name for verdict in verdicts for name in _hallucinated(verdict)),
        golden_mismatches=sum(verdict.deterministic.expected_outcome.passed is False for verdict in verdicts),
        efficiency=_efficiency(runs),
        per_tool=tool_reliability(rows, with_server=True),
        weak_tools=_most_common(_weak_tools(critiques)),
        recommendations=recommendations(critiques),
        variance=variance(graded, attempts) if attempts > 1 else None,
        usage=usage_by_role(row.usage for row in rows),
    )


def _graded(row: CaseResult, run: RunContents) -> CaseResult:
    """Here only the verdict `pass` is a pass. With no grade, or after a failure of the lab, a case does not count."""
    breakdown, verdict = run.conversation.breakdown(), run.verdict.verdict if run.verdict else "unscored"
    if verdict == "unscored" and not row.findings and run.conversation.why_cut_short(fell_short=True):
        return row.model_copy(update={"status": "skip"})
    if row.status == "skip":
        return row
    if breakdown:
        return row.model_copy(update={"status": breakdown.status})
    if crashes_in(run.conversation) or any(finding.severity == "error" for finding in row.findings):
        return row.model_copy(update={"status": "error"})
    return row.model_copy(update={"status": "ungraded" if verdict == "unscored" else verdict})


def _rounded(share: float | None) -> float | None:
    return None if share is None else round(share, 3)


def _most_common(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(names).most_common())


def _tool_coverage(verdicts: Iterable[CaseVerdict]) -> Iterator[float]:
    for verdict in verdicts:
        called, _, expected = verdict.deterministic.coverage.partition("/")
        if called.isdecimal() and expected.isdecimal() and int(expected):
            yield int(called) / int(expected)


def _hallucinated(verdict: CaseVerdict) -> Iterable[str]:
    claimed = verdict.judge.hallucinated_tools if verdict.judge else []
    return dict.fromkeys([*claimed, *verdict.deterministic.unknown_tools_called])


def _weak_tools(critiques: Iterable[Assessment]) -> Iterator[str]:
    for critique in critiques:
        for tool in critique.tools:
            if tool.name_clarity <= WEAK_CLARITY or tool.description_quality in ("unclear", "missing"):
                yield tool.name


def _efficiency(runs: Sequence[RunContents]) -> CallEfficiency:
    total = sum(len(run.conversation.tool_calls) for run in runs)
    return CallEfficiency(
        total_calls=total,
        redundant_calls=sum(map(_redundant_calls, runs)),
        avg_calls_per_case=rate(total, len(runs), places=2),
    )


def _redundant_calls(run: RunContents) -> int:
    if run.verdict:
        return run.verdict.deterministic.efficiency.redundant_calls
    calls = [
        (call.label, canonical(call.arguments)) for call in run.conversation.tool_calls if call.arguments is not None
    ]
    return len(calls) - len(set(calls))

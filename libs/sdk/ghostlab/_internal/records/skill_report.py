"""From the rows of a skill's evals to its trigger rates, and to the difference that it makes."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from ghostlab_formats.conversations.skill_evals import TriggerQuery
from ghostlab_formats.judging.verdict import SKILL_TRIGGER
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.reports.skill_report import Change, QueryResult, Rate, SkillReport, TriggerResults
from ghostlab_formats.reports.statistics import Interval, mean, wilson
from ghostlab_formats.text import markdown as md
from ghostlab_formats.text.wording import count, gist, percent, rate_with_interval, some

WITH_SKILL, BASELINE, AMONG_OTHERS = "with-skill", "baseline", "among-others"

Measure = Callable[[CaseResult], float | None]
Pairs = list[tuple[float, float]]


def skill_report(skill: str, baseline: str, rows: list[CaseResult], queries: dict[str, TriggerQuery]) -> SkillReport:
    evals, triggers = ([row for row in rows if (row.case in queries) == wanted] for wanted in (False, True))
    settings = dict.fromkeys(row.host for row in triggers)
    report = SkillReport(
        skill=skill,
        baseline=baseline,
        triggers=[_triggers(host, [row for row in triggers if row.host == host], queries) for host in settings],
        pass_rate=_change(_pairs(evals, _passed), _interval_of_rates),
        tokens=_change(_pairs(evals, _tokens), _interval_of_means),
        seconds=_change(_pairs(evals, lambda row: row.duration_ms and row.duration_ms / 1000), _interval_of_means),
    )
    lost = [row for row in evals if not row.executed] + [row for row in triggers if _triggered_rightly(row) is None]
    report.problems = list(_problems(report, evals, lost))
    return report


def summary_lines(report: SkillReport) -> Iterator[str]:
    for each in report.triggers:
        for wanted, rate in (("should", each.should), ("should not", each.should_not)):
            if rate.cases:
                queries = f"{rate.cases:,} {'query' if rate.cases == 1 else 'queries'} that {wanted}"
                yield f"Triggers ({each.setting}) on {queries}: {rate_with_interval(rate.rate, rate.interval)}"
    changes = (
        ("Pass rate", report.pass_rate, ".0%"),
        ("Tokens", report.tokens, ",.0f"),
        ("Seconds", report.seconds, ".1f"),
    )
    for name, change, form in changes:
        if change:
            spread = (
                change.interval and f" (95% interval {change.interval.low:+{form}} to {change.interval.high:+{form}})"
            )
            sides = f"{change.with_skill:{form}} with the skill, {change.baseline:{form}} {report.baseline}"
            yield f"{name}: {sides}: {change.difference:+{form}}{spread or ''}"
    if report.pass_rate and (interval := report.pass_rate.interval) and interval.low <= 0 <= interval.high:
        yield f"With {count(report.pass_rate.cases, 'eval')}, that does not show a difference in the pass rate."


def report_page(report: SkillReport) -> str:
    queries = [
        (each.setting, query.query, "yes" if query.should_trigger else "no", f"{query.loads} of {query.runs}")
        for each in report.triggers
        for query in each.queries
    ]
    return md.page(
        f"Skill: {report.skill}",
        md.bullets(summary_lines(report)),
        md.section("Problems", md.bullets(report.problems)),
        md.section("Queries", md.table(("Setting", "Query", "Should trigger", "Loaded"), queries)),
    )


def _triggered_rightly(row: CaseResult) -> bool | None:
    judged = row.conversation.judged if row.conversation else []
    return next((item.ok for item in judged if item.kind == "check" and item.text == SKILL_TRIGGER), None)


def _triggers(setting: str, rows: list[CaseResult], queries: dict[str, TriggerQuery]) -> TriggerResults:
    seen = _by_case(rows, _triggered_rightly)
    results = [
        QueryResult(
            query=each.query,
            should_trigger=each.should_trigger,
            runs=len(seen[case]),
            loads=seen[case].count(each.should_trigger),
        )
        for case, each in queries.items()
    ]

    def rate(should: bool) -> Rate:
        shares = [each.loads / each.runs for each in results if each.runs and each.should_trigger == should]
        return Rate(cases=len(shares), rate=mean(shares), interval=wilson(sum(shares), len(shares)))

    return TriggerResults(setting=setting, should=rate(True), should_not=rate(False), queries=results)


def _passed(row: CaseResult) -> float | None:
    return float(row.status == "pass") if row.executed else None


def _tokens(row: CaseResult) -> float | None:
    return row.usage["agent"].tokens if "agent" in row.usage else None


def _by_case(rows: Iterable[CaseResult], measure: Measure) -> dict[str, list[float]]:
    values = defaultdict(list)
    for row in rows:
        if row.executed and (value := measure(row)) is not None:
            values[row.case].append(value)
    return values


def _pairs(rows: list[CaseResult], measure: Measure) -> Pairs:
    ours, theirs = (_by_case((row for row in rows if row.host == host), measure) for host in (WITH_SKILL, BASELINE))
    return [(statistics.fmean(ours[case]), statistics.fmean(theirs[case])) for case in ours if case in theirs]


def _change(pairs: Pairs, interval_of: Callable[[Pairs], Interval | None]) -> Change | None:
    if not pairs:
        return None
    ours, theirs = (round(statistics.fmean(side), 4) for side in zip(*pairs, strict=True))
    difference = round(ours - theirs, 4)
    return Change(
        cases=len(pairs), with_skill=ours, baseline=theirs, difference=difference, interval=interval_of(pairs)
    )


def _interval_of_rates(pairs: Pairs) -> Interval | None:
    """Newcombe's, with a case as one trial. Unlike a bootstrap, it stays wide when a few cases all agree."""
    ours, theirs = (statistics.fmean(side) for side in zip(*pairs, strict=True))
    one, other = wilson(ours * len(pairs), len(pairs)), wilson(theirs * len(pairs), len(pairs))
    assert one and other
    below, above = math.hypot(ours - one.low, other.high - theirs), math.hypot(one.high - ours, theirs - other.low)
    return Interval(low=round(ours - theirs - below, 4), high=round(ours - theirs + above, 4))


def _interval_of_means(pairs: Pairs) -> Interval | None:
    """Student's, of the paired differences. One case says nothing of the spread."""
    if len(differences := [ours - theirs for ours, theirs in pairs]) < 2:
        return None
    from scipy.special import stdtrit  # It is slow to import.

    margin = float(stdtrit(len(pairs) - 1, 0.975)) * statistics.stdev(differences) / math.sqrt(len(pairs))
    centre = statistics.fmean(differences)
    return Interval(low=round(centre - margin, 4), high=round(centre + margin, 4))


def _problems(report: SkillReport, evals: list[CaseResult], lost: list[CaseResult]) -> Iterator[str]:
    if lost:
        yield f"{count(len(lost), 'conversation')} gave no result. {lost[0].case}: {gist(lost[0].detail)}"
    for each in (each for each in report.triggers if each.setting != BASELINE):
        for query in (query for query in each.queries if query.is_wrong):
            wanted = "should" if query.should_trigger else "should not"
            loaded = percent(query.loads / query.runs)
            yield f"{gist(query.query, 120)!r} {wanted} trigger it, and did in {loaded} of runs ({each.setting})."
    passes = _by_case((row for row in evals if row.host == WITH_SKILL), _passed)
    if failing := [case for case, values in passes.items() if statistics.fmean(values) <= 0.5]:
        yield f"With the skill, {count(len(failing), 'eval')} failed in half of the runs or more: {some(failing)}."
    if report.pass_rate and report.pass_rate.interval and report.pass_rate.interval.high < 0:
        yield f"The pass rate is lower with the skill than {report.baseline}."

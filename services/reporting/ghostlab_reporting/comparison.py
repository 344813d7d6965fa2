"""Compares two runs, case by case."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import get_args

from ghostlab_formats.reports.comparison import CaseChange, ChangeKind, Comparison, PairedTest
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.text.wording import gist
from ghostlab_reporting.resampling import Samples, chance_of_drop
from ghostlab_reporting.tally import usage_by_role, worst_first
from ghostlab_wire.v1.reporting import CompareRunsRequest

SIGNIFICANCE = 0.05

Attempts = Sequence[CaseResult]


def compare(request: CompareRunsRequest) -> Comparison:
    pairs = _pairs(request.base, request.candidate)
    samples = {name: _scores(*pair) for name, pair in pairs.items()}
    shared = [each for each in samples.values() if all(each)]
    repeated = any(len(scores) > 1 for each in shared for scores in each)
    test = _paired_test(shared) if repeated else None
    changes = [
        CaseChange(case=name, kind=kind, base=_outcomes(before), candidate=_outcomes(after), detail=_detail(after))
        for name, (before, after) in pairs.items()
        if (kind := _change(before, after, samples[name], test))
    ]
    return Comparison(
        base=request.base_name,
        candidate=request.candidate_name,
        compared=len(shared),
        ungraded=sum(all(samples[name]) and _has_ungraded([*old, *new]) for name, (old, new) in pairs.items()),
        changes=sorted(changes, key=lambda change: get_args(ChangeKind).index(change.kind)),
        paired_test=test,
        base_usage=usage_by_role(row.usage for row in request.base),
        candidate_usage=usage_by_role(row.usage for row in request.candidate),
    )


def _pairs(base: Attempts, candidate: Attempts) -> dict[str, tuple[list[CaseResult], list[CaseResult]]]:
    """Joined by case, and by host too when either run has the case on several."""
    hosts = Counter(key[:2] for key in {(side, row.case, row.host) for side, row in _sided(base, candidate)})
    pairs: dict[str, tuple[list[CaseResult], list[CaseResult]]] = defaultdict(lambda: ([], []))
    for side, row in _sided(base, candidate):
        several = max(hosts[0, row.case], hosts[1, row.case]) > 1
        pairs[f"{row.case}@{row.host}" if several else row.case][side].append(row)
    return pairs


def _sided(base: Attempts, candidate: Attempts) -> list[tuple[int, CaseResult]]:
    return [(side, row) for side, rows in enumerate((base, candidate)) for row in rows]


def _scores(before: Attempts, after: Attempts) -> Samples:
    """A `partial` verdict is half a pass, but only against another verdict: an ungraded finish knows no such grade."""
    before, after = ([row for row in rows if row.took_place] for rows in (before, after))
    worth = {"pass": 1, "ungraded": 1, "partial": 1 if _has_ungraded([*before, *after]) else 0.5}
    return [worth.get(row.status, 0) for row in before], [worth.get(row.status, 0) for row in after]


def _has_ungraded(rows: Attempts) -> bool:
    return any(row.status == "ungraded" for row in rows)


def _paired_test(shared: Sequence[Samples]) -> PairedTest:
    p_value = chance_of_drop(shared)
    return PairedTest(
        cases=len(shared),
        base_score=round(fmean(fmean(before) for before, _ in shared), 4),
        candidate_score=round(fmean(fmean(after) for _, after in shared), 4),
        p_value=round(p_value, 4),
        significant=p_value < SIGNIFICANCE,
    )


def _change(before: Attempts, after: Attempts, samples: Samples, test: PairedTest | None) -> ChangeKind | None:
    old, new = samples
    if not before:
        return "added"
    if (old and not new) or (_is_judged(before) and not _is_judged(after) and _has_ungraded(after) and min(new)):
        return "lost"
    if old and fmean(new) < fmean(old):
        return "regression" if test is None or test.significant or _is_plainly_worse(samples) else "noise"
    if old and fmean(new) > fmean(old):
        return "fix"
    if old and _broke_off(after) and not _broke_off(before):
        return "regression"
    return "change" if set(map(_outcome, before)) != set(map(_outcome, after)) else None


def _is_plainly_worse(samples: Samples) -> bool:
    """Fixes elsewhere must not hide a case whose every attempt is worse, or whose own drop is beyond chance."""
    old, new = samples
    return max(new) < min(old) or chance_of_drop([samples]) < SIGNIFICANCE / 10


def _is_judged(rows: Attempts) -> bool:
    return any(row.status in ("pass", "partial") or _verdict(row) for row in rows if row.executed)


def _broke_off(rows: Attempts) -> bool:
    return all(row.status == "error" or _conversation_status(row) == "aut_failed" for row in rows if row.took_place)


def _conversation_status(row: CaseResult) -> str | None:
    return row.conversation.status if row.conversation else None


def _verdict(row: CaseResult) -> str | None:
    verdict = row.conversation.verdict if row.conversation else None
    return verdict if verdict != "unscored" else None


def _outcome(row: CaseResult) -> str:
    ending = _conversation_status(row)
    return row.status if ending in (None, "completed") else f"{row.status} ({ending})"


def _outcomes(rows: Attempts) -> str:
    if len(rows) < 2:
        return _outcome(rows[0]) if rows else "absent"
    return ", ".join(f"{times} × {outcome}" for outcome, times in Counter(map(_outcome, rows)).most_common())


def _detail(rows: Attempts) -> str:
    return next((gist(row.detail) for row in worst_first(rows) if row.status != "pass"), "")

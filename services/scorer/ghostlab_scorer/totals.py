"""The arithmetic of a score, which is done here and never by the scorer."""

import math
from collections.abc import Mapping, Sequence

from ghostlab_formats.scoring.score_report import (
    MOST_UNSCORED_WEIGHT,
    Mark,
    Repeatability,
    ScoredComponent,
    ScoreReport,
)
from ghostlab_formats.scoring.scorer import TOLERANCE, Component, Scorer

PLACES = 6

Marks = Mapping[str, Mark]


def combined(scorer: Scorer, measured: Marks, judged: Marks) -> Marks:
    """A judge component is the judge's alone. Of the others, the judge gets only what the scorer left open."""
    judges_own = {component.id for component in scorer.components if component.kind == "judge"}
    own = {name: mark for name, mark in measured.items() if name not in judges_own}
    settled = {name: mark for name, mark in own.items() if mark.number is not None or mark.gate_passed is not None}
    return {**own, **judged, **settled}


def add_up(scorer: Scorer, marks: Marks, attempt_id: str) -> ScoreReport:
    components = [_scored(each, marks.get(each.id) or Mark(id=each.id)) for each in scorer.components]
    failures = [each.id for each in components if each.gate_passed is False]
    unscored = math.fsum(each.weight for each in components if each.value is None)
    total = 0.0 if failures else round(math.fsum((each.value or 0) * each.weight for each in components), PLACES)
    valid = unscored <= MOST_UNSCORED_WEIGHT + TOLERANCE
    return ScoreReport(
        task_id=scorer.task_id,
        attempt_id=attempt_id,
        status="scored",
        valid=valid,
        score_total=total,
        passed=valid and not failures and total >= scorer.pass_threshold - TOLERANCE,
        pass_threshold=scorer.pass_threshold,
        unscored_weight=round(unscored, PLACES),
        components=components,
        hard_gate_failures=failures,
    )


def repeatability(reports: Sequence[ScoreReport]) -> Repeatability:
    totals = [report.score_total or 0.0 for report in reports]
    unstable = [
        runs[0].id
        for runs in zip(*(report.components for report in reports), strict=True)
        if len({(each.value, each.gate_passed) for each in runs}) > 1
    ]
    return Repeatability(
        runs=len(reports),
        deterministic_stable=not unstable,
        unstable_components=unstable,
        max_total_spread=round(max(totals) - min(totals), PLACES),
        totals=totals,
    )


def _scored(component: Component, mark: Mark) -> ScoredComponent:
    gate_passed = (mark.number or 0) >= 1 - TOLERANCE if mark.gate_passed is None else mark.gate_passed
    return ScoredComponent(
        id=component.id,
        value=mark.number,
        weight=component.weight,
        hard_gate=component.hard_gate,
        gate_passed=gate_passed if component.hard_gate else None,
        evidence=mark.evidence,
    )

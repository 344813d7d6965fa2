"""The arithmetic of scores, against exact fractions."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ghostlab_formats.scoring.score_report import Mark
from ghostlab_formats.scoring.scorer import Scorer
from ghostlab_scorer.totals import add_up, combined, repeatability
from support.scorers import HYBRID

quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)
tenths = st.integers(0, 10).map(lambda number: Fraction(number, 10))
parts = st.lists(st.tuples(st.integers(1, 9), st.none() | tenths, st.booleans()), min_size=1, max_size=6)


def scorer_of(**fields):
    known = {"schema_version": "retro-scorer-v1", "task_id": "t", "mode": "deterministic", "entrypoint": ["true"]}
    return Scorer.model_validate(known | fields)


def report_of(parts, threshold=0.8):
    """Each part is a share of the weight, a value and whether it is a hard gate."""
    whole = sum(share for share, _, _ in parts)
    components = [
        {"id": f"c{n}", "kind": "deterministic", "weight": share / whole, "hard_gate": gate}
        for n, (share, _, gate) in enumerate(parts)
    ]
    marks = {
        f"c{n}": Mark(id=f"c{n}", value=float(value)) for n, (_, value, _) in enumerate(parts) if value is not None
    }
    return add_up(scorer_of(components=components, pass_threshold=float(threshold)), marks, "a")


@quick
@given(parts, tenths)
def test_a_report_agrees_with_exact_arithmetic(parts, threshold):
    report, whole = report_of(parts, threshold), sum(share for share, _, _ in parts)
    failed = [f"c{n}" for n, (_, value, gate) in enumerate(parts) if gate and value != 1]
    total = 0 if failed else sum(Fraction(share, whole) * (value or 0) for share, value, _ in parts)
    unscored = sum(Fraction(share, whole) for share, value, _ in parts if value is None)
    assert report.hard_gate_failures == failed
    assert report.score_total == pytest.approx(float(total), abs=1e-6)
    assert report.unscored_weight == pytest.approx(float(unscored), abs=1e-6)
    assert report.valid == (unscored <= Fraction(1, 5))
    assert report.passed == (report.valid and not failed and total >= threshold)


@quick
@given(parts)
def test_leaving_a_component_unscored_never_helps(parts):
    (share, _, gate), *others = parts
    assert report_of([(share, None, gate), *others]).score_total <= report_of(parts).score_total


def test_a_fifth_may_go_unscored_and_is_not_rescaled():
    report = report_of([(8, 1, False), (1, None, False), (1, None, False)])
    assert (report.score_total, report.unscored_weight, report.valid, report.passed) == (0.8, 0.2, True, True)


@pytest.mark.parametrize(("value", "gate_passed", "total"), [(0.5, True, 0.35), (1, False, 0), (0.99, None, 0)])
def test_a_reported_gate_beats_its_value(value, gate_passed, total):
    marks = {"tests": Mark(id="tests", value=value, gate_passed=gate_passed)}
    assert add_up(scorer_of(**HYBRID), marks, "a").score_total == total


def test_scorer_and_judge_cannot_overrule_each_other():
    measured, judged = ({name: Mark(id=name, value=value) for name in ("tests", "style")} for value in (1, 0))
    marks = combined(scorer_of(**HYBRID), measured, judged)
    assert (marks["tests"].value, marks["style"].value) == (1, 0)


def test_repeats_name_what_varied():
    found = repeatability([report_of([(1, 1, False), (1, value, False)]) for value in (1, 0.5, 1)])
    assert (found.deterministic_stable, found.unstable_components) == (False, ["c1"])
    assert (found.totals, found.max_total_spread) == ([1, 0.75, 1], 0.25)

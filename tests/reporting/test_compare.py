import json
import random

import pytest

from ghostlab_formats.reports.scorecard import DatasetRow
from ghostlab_reporting.comparison import compare
from ghostlab_reporting.resampling import chance_of_drop
from ghostlab_wire.v1.reporting import CompareRunsRequest
from support.reports import report, row, save_summary

STATUSES = {".": "pass", "F": "fail", "E": "error", "H": "harness_error", "s": "skip"}


def rows(**attempts_by_case):
    return [
        row(case, STATUSES[sign], attempt=n)
        for case, signs in attempts_by_case.items()
        for n, sign in enumerate(signs, 1)
    ]


def compared(base, candidate):
    return compare(CompareRunsRequest(base_name="a", base=base, candidate_name="b", candidate=candidate))


def kinds(comparison):
    return {change.case: change.kind for change in comparison.changes}


@pytest.mark.parametrize(
    ("before", "after", "kind", "passed"),
    [
        (".", ".", None, True),
        ("F", "F", None, True),
        (".", "F", "regression", False),
        (".", "E", "regression", False),
        ("F", "E", "regression", False),
        (".", "H", "lost", False),
        ("F", "s", "lost", False),
        (".", "", "lost", False),
        ("F", ".", "fix", True),
        ("s", ".", "change", True),
        ("", "F", "added", True),
        ("...", ".F.", "noise", True),
        ("...", "FFF", "regression", False),
    ],
)
def test_each_kind_of_change(before, after, kind, passed):
    comparison = compared(rows(steady=".", case=before), rows(steady=".", case=after))
    assert (kinds(comparison).get("case"), comparison.passed) == (kind, passed)


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [
        ({"verdict": "pass"}, {"verdict": "partial"}, "regression"),
        ({"verdict": "partial"}, {"verdict": "pass"}, "fix"),
        ({"verdict": "pass"}, {}, "lost"),
        ({}, {"verdict": "partial"}, "change"),
        ({}, {"status": "max_turns_reached"}, "regression"),
        ({"verdict": "pass"}, {"status": "backend_unavailable"}, "lost"),
    ],
)
def test_the_rows_of_a_dataset_run(before, after, kind):
    base, candidate = (
        [DatasetRow(**{"case": "c", "status": "completed"} | each).to_result()] for each in (before, after)
    )
    assert kinds(compared(base, candidate)) == {"c": kind}


def test_nothing_compared_is_no_pass():
    assert not compared([], rows(new=".")).passed


def test_one_host_cannot_hide_another():
    base = [row("c", host="a"), row("c", "fail", host="b")]
    candidate = [row("c", "fail", host="a"), row("c", host="b")]
    assert kinds(compared(base, candidate)) == {"c@a": "regression", "c@b": "fix"}


def test_small_drops_in_many_cases_are_more_than_noise():
    comparison = compared(rows(**dict.fromkeys("abcdefgh", "...")), rows(**dict.fromkeys("abcdefgh", "..F")))
    assert comparison.paired_test.p_value == pytest.approx(0.5**8, abs=0.002)
    assert set(kinds(comparison).values()) == {"regression"}


def test_fixes_elsewhere_do_not_hide_a_broken_case():
    comparison = compared(rows(a="...", b="FFF", c="FFF"), rows(a="FFF", b="...", c="..."))
    assert (comparison.paired_test.significant, kinds(comparison)["a"]) == (False, "regression")


def test_the_noise_test_keeps_to_its_rate_when_nothing_changed():
    dice = random.Random(1)

    def flaky_runs():
        return [[float(dice.random() < 0.7) for _ in range(3)] for _ in range(2)]

    alarms = sum(chance_of_drop([flaky_runs() for _ in range(8)]) < 0.05 for _ in range(200))
    assert alarms <= 10


def test_the_command_gates_ci(cli, tmp_path):
    save_summary(tmp_path / "old", [{"case": "a", "verdict": "pass"}, {"case": "b", "verdict": "fail"}])
    save_summary(tmp_path / "new", [{"case": "a", "verdict": "fail"}, {"case": "b", "verdict": "pass"}])
    done = cli("compare", "--base", "old", "--candidate", "new/results.json", "--output", "out/comparison.md")
    page = (tmp_path / "out/comparison.md").read_text()
    assert (done.returncode, done.stdout) == (1, page)
    assert page.index("## Regressions") < page.index("| a | pass | fail |") < page.index("## Fixes")


def test_the_command_takes_test_results(any_cli, tmp_path):
    (tmp_path / "old.json").write_text(report(rows(a="...", b="...")).results.to_json())
    (tmp_path / "new.json").write_text(report(rows(a="...", b=".F.")).results.to_json())
    done = any_cli("compare", "--base", "old.json", "--candidate", "new.json", "--json")
    assert (done.returncode, json.loads(done.stdout)["changes"][0]["candidate"]) == (0, "2 × pass, 1 × fail")

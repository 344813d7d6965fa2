import json

import pytest

from ghostlab_formats.checks.findings import BaselineEntry, catalogue
from ghostlab_formats.reports.readiness import Gates
from ghostlab_reporting.reports import review_run
from ghostlab_wire.conclusions import by_readiness
from ghostlab_wire.v1.reporting import ReviewBasis, ReviewRunRequest
from support.reports import contract, finding, passing, plan, report, row


def gates_of(reported):
    return {gate.gate: gate.status for gate in reported.readiness.gates}


def test_a_flawless_run_is_ready():
    reported = report(passing(3))
    assert (reported.readiness.verdict, reported.strict_failure) == ("ready", None)
    assert by_readiness(reported).passed


@pytest.mark.parametrize(
    "rows",
    [[], [row("a", "skip", skip_reason="needs_fixture")], [row("a", "harness_error", owner="harness")]],
    ids=["no rows", "only skips", "only harness errors"],
)
@pytest.mark.parametrize("gates", [Gates(), Gates.for_mcp(), Gates(min_pass_rate=0)])
def test_nothing_run_is_never_a_pass(rows, gates):
    reported = report(rows, gates=gates)
    assert reported.readiness.verdict == "inconclusive"
    assert reported.results.pass_rate is None
    assert reported.strict_failure


def test_a_harness_error_is_neither_a_score_nor_the_fault_of_the_target():
    reported = report([*passing(2), row("c", "harness_error", owner="judge", detail="429 from the provider")])
    assert (reported.results.pass_rate, reported.results.executed) == (1, 2)
    assert reported.results.coverage.ratio == 0.6667
    assert (reported.readiness.verdict, reported.readiness.failures) == ("inconclusive", [])
    assert "The judge failed in 1 case" in reported.strict_failure


def test_a_harness_error_does_not_excuse_a_failure():
    assert report([row("a", "fail"), row("b", "harness_error")]).readiness.verdict == "not-ready"


@pytest.mark.parametrize(("passes", "verdict"), [(8, "not-ready"), (9, "needs-work")])
def test_the_pass_rate_gate_holds_at_its_very_limit(passes, verdict):
    reported = report([*passing(passes), row("x", "fail")])
    assert reported.readiness.verdict == verdict
    assert bool(reported.strict_failure) == (verdict == "not-ready")


def test_rounding_cannot_pass_a_gate():
    reported = report([*passing(30_000), row("x", "fail")], gates=Gates(min_pass_rate=1))
    assert gates_of(reported) == {"min_pass_rate": "fail"}
    assert "99.9%" in reported.strict_failure


def test_what_the_filter_left_out_is_out_of_scope():
    planned = plan({"smoke-0": "smoke", "leak": "security"}, gaps=["no semantic case"])
    reported = report(passing(1), suites=["smoke"], plan=planned)
    assert reported.readiness.verdict == "ready"
    assert gates_of(reported)["no_high_security_findings"] == "not-evaluated"
    assert "Out of scope, by this run's filter: the suites security." in reported.readiness.scope_notes


def test_a_planned_case_with_no_result_rules_out_ready():
    reported = report(passing(1), plan=plan({"smoke-0": "smoke", "leak": "security"}))
    assert reported.readiness.verdict == "inconclusive"
    assert "(leak)" in reported.readiness.reasons[0]


@pytest.mark.parametrize(
    ("reason", "verdict"),
    [("no_model", "ready"), ("needs_fixture", "ready"), ("unavailable", "inconclusive"), ("stopped", "inconclusive")],
)
def test_only_a_skip_by_mishap_rules_out_ready(reason, verdict):
    assert report([*passing(1), row("b", "skip", skip_reason=reason)]).readiness.verdict == verdict


def test_an_unfinished_run_is_inconclusive():
    assert report(passing(5), partial=True).readiness.verdict == "inconclusive"


def test_an_error_in_the_contract_fails_its_gate_and_a_warning_does_not():
    assert report(passing(1), contract=contract(finding(severity="warning"))).readiness.verdict == "ready"
    reported = report(passing(1), contract=contract(finding()))
    assert (reported.readiness.verdict, gates_of(reported)["no_tool_schema_errors"]) == ("not-ready", "fail")


def test_a_security_finding_fails_its_gate_in_whatever_suite_it_was_seen():
    kind = next(kind.name for kind in catalogue().values() if kind.security)
    reported = report([row("a", findings=[finding(kind)])], suites=["smoke"])
    assert gates_of(reported)["no_high_security_findings"] == "fail"


def test_the_baseline_accepts_only_what_it_names():
    baseline = [BaselineEntry(kind="server_crash", place="tool:search", reason="fixed next month")]
    known = row("known", "error", findings=[finding()])
    accepted = report([*passing(1), known], baseline=baseline).readiness
    assert (accepted.verdict, len(accepted.accepted), accepted.repairs) == ("ready", 1, [])
    also_new = row("known", "error", findings=[finding(), finding(place="tool:erase")])
    assert report([*passing(1), also_new], baseline=baseline).readiness.verdict == "not-ready"


def test_an_accepted_warning_excuses_no_failure_that_it_did_not_cause():
    baseline = [BaselineEntry(kind="unlabelled", reason="cosmetic")]
    blank = row("widget", "fail", detail="the widget is blank", findings=[finding("unlabelled", "warning")])
    assert report([*passing(1), blank], baseline=baseline).readiness.verdict == "not-ready"


def test_one_root_cause_is_one_cluster_and_one_repair():
    crashes = [row(f"c{n}", "error", detail=f"words {'x' * n}", findings=[finding()]) for n in range(3)]
    slow = [row(f"s{n}", "fail", suite="edge", detail=f"no answer after {n} s") for n in (10, 20)]
    readiness = report([*slow, *crashes]).readiness
    assert [(each.category, each.count) for each in readiness.failures] == [
        ("transport-protocol", 3),
        ("input-validation", 2),
    ]
    assert [(repair.kind, repair.where) for repair in readiness.repairs] == [("server_crash", ["tool:search"])]


def test_an_agents_failure_is_not_filed_under_the_servers_faults():
    crashed = {"status": "aut_failed", "scenario": "s", "turns": 1}
    rows = [
        *(row(suite, "fail", suite, owner="agent", conversation=crashed) for suite in ("security", "error-recovery")),
        row("hasty", "fail", "error-recovery", owner="agent", detail="It repeated the order"),
    ]
    reported = report(rows)
    assert gates_of(reported)["no_high_security_findings"] == "not-evaluated"
    assert reported.readiness.verdict != "ready"
    clusters = reported.readiness.failures
    assert [(each.category, each.count) for each in clusters] == [("agent-runtime", 2), ("error-recovery", 1)]


def test_repeats_tell_flaky_from_broken():
    outcomes = {
        "steady": ["pass", "pass", "pass"],
        "broken": ["fail", "error", "fail"],
        "flaky": ["pass", "fail", "pass"],
        "unlucky": ["pass", "harness_error", "pass"],
    }
    rows = [row(case, status, attempt=n) for case, each in outcomes.items() for n, status in enumerate(each, 1)]
    variance = json.loads(report(rows).files["variance.json"])
    assert (variance["flaky_cases"], variance["broken_cases"]) == (["flaky@direct-mcp"], ["broken@direct-mcp"])
    assert variance["attempt_pass_rates"] == [0.75, 0.3333, 0.75]
    assert variance["pass_hat_k"] == {"1": 0.6667, "2": 0.5833, "3": 0.3333}
    assert variance["per_case"][0].items() >= {"case": "flaky", "runs": 3, "pass": 2, "fail": 1}.items()


def test_repeats_do_not_narrow_the_interval():
    once = report(passing(10)).results.pass_rate_interval
    repeated = [each.model_copy(update={"attempt": n}) for each in passing(10) for n in (1, 2, 3)]
    assert (once.low, once.high) == (0.7225, 1)
    assert report(repeated).results.pass_rate_interval == once


def test_a_review_with_no_results_is_inconclusive():
    reviewed = review_run(ReviewRunRequest(id="notes", basis=ReviewBasis(contract=contract(), gates=Gates.for_mcp())))
    assert reviewed.readiness.verdict == "inconclusive"
    assert "ghostlab test" in reviewed.files["readiness.md"]

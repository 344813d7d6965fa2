"""`ready` needs each tool to have worked once, or to be waived."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from ghostlab_cli.reports import show_readiness, show_waiver
from ghostlab_formats.checks.findings import BaselineEntry
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.reports.readiness import Gates
from ghostlab_formats.reports.results import CaseCall, CaseFilters
from ghostlab_formats.reports.run_record import RunRecord
from ghostlab_reporting.dashboard.page import dashboard_html
from support.reports import contract, finding, report, row

EXPORTS = ("junit", "sarif", "summary")
REFUSED = {"failed": True, "expected_failure": True, "result": "401 Unauthorized"}


def offering(*names):
    return contract(tools=[{"name": name} for name in names])


def works(tool):
    return row(f"call-{tool}", tool=tool, calls=[CaseCall(tool=tool)])


def skipped(tool, reason="needs_approval", **fields):
    words = {"detail": "It was not called. Run it sealed.", "advice": "Run it sealed."}
    return row(f"call-{tool}", "skip", tool=tool, skip_reason=reason, **words | fields)


def planned(**executions):
    cases = [
        {"id": name, "suite": "smoke", "kind": "protocol", "status": each.pop("status", "proposed"), "execution": each}
        for name, each in executions.items()
    ]
    return Plan.model_validate({"cases": cases})


def two_tools(rows, filters=None, **options):
    header = {"filters": CaseFilters(**filters or {})}
    return report(rows, header=header, contract=offering("find", "erase"), exports=EXPORTS, **options)


@pytest.mark.parametrize(
    "reason", ["needs_approval", "needs_fixture", "needs_network", "unavailable", "not_applicable", "stopped"]
)
def test_an_idle_tool_rules_out_ready_until_it_is_waived(reason):
    rows = [works("find"), skipped("erase", reason)]
    idle, waived = two_tools(rows), two_tools(rows, waived_tools=["er*"])
    assert (idle.readiness.verdict_line, idle.readiness.failures) == ("inconclusive (1 of 2 tools worked)", [])
    assert json.loads(idle.files["readiness.json"])["tools"]["idle"] == [
        {"tool": "erase", "reason": reason, "detail": "It was not called.", "advice": "Run it sealed."}
    ]
    assert idle.strict_failure
    assert (waived.readiness.verdict_line, waived.strict_failure) == ("ready (1 of 2 tools worked, 1 waived)", None)


def test_every_report_counts_the_tools_and_ends_with_the_waiver(visit):
    reported = two_tools([works("find"), skipped("erase", "needs_network")])
    for text in (reported.files["readiness.json"], reported.files["readiness.md"], *reported.exports.values()):
        assert ("1 of 2 tools worked" in text, "erase (needs the network)" in text) == (True, True)
    for page in (reported.files["readiness.md"], reported.exports["summary"]):
        assert page.endswith("```sh\n--waive erase\n```\n")
    page = visit(RunRecord(results=reported.results, readiness=reported.readiness))
    assert "1 of 2 tools worked" in page.inner_text(".headline")
    assert page.inner_text("#idle .command code") == "--waive erase"
    green = ElementTree.fromstring(two_tools([works("find"), works("erase")]).exports["junit"])
    assert green.findtext(".//testcase[@name='verdict']/system-out") == "Verdict: ready (2 of 2 tools worked)"


def test_a_waiver_hides_no_error_and_no_other_skip():
    crash = row("call-erase", "error", tool="erase", findings=[finding(place="tool:erase")])
    readiness = two_tools([works("find"), crash], gates=Gates(), waived_tools=["*"]).readiness
    assert readiness.verdict == "needs-work"
    for other in (row("resources", "skip", skip_reason="stopped"), skipped("find", "unavailable", kind="ui")):
        assert two_tools([works("find"), other], waived_tools=["*"]).readiness.verdict == "inconclusive"


def test_a_tool_that_fails_its_own_case_did_not_work():
    wrong = row("call-erase", "fail", tool="erase", calls=[CaseCall(tool="erase")], findings=[finding()])
    rows = [works("find"), wrong, row("chain", suite="security", calls=[CaseCall(tool="erase")])]
    tools = two_tools(rows).readiness.tools
    assert (tools.worked, [each.reason for each in tools.idle], tools.waiver) == (["find"], ["failed"], "")
    baseline = [BaselineEntry(kind="server_crash", reason="known")]
    assert two_tools(rows, baseline=baseline).readiness.verdict_line == "ready (2 of 2 tools worked)"
    wrong.calls[0].failed = True
    accepted = two_tools(rows[:2], baseline=baseline).readiness
    assert (accepted.verdict, accepted.waiver) == ("inconclusive", "--waive erase")


@pytest.mark.parametrize(
    ("call", "verdict"),
    [
        ({"server": "notes"}, "ready"),
        ({"server": "another"}, "inconclusive"),
        ({"server": "notes", "cause": "injected empty"}, "inconclusive"),
        ({"server": "notes", "failed": True}, "inconclusive"),
    ],
)
def test_a_conversation_counts_where_the_server_itself_answered(call, verdict):
    talk = row("talk", suite="semantic", kind="conversational", calls=[CaseCall(tool="erase", **call)])
    assert two_tools([works("find"), skipped("erase"), talk]).readiness.verdict == verdict


@pytest.mark.parametrize(
    ("filters", "line"),
    [
        ({"cases": ["call-find"]}, "ready (1 of 1 tools worked, 1 outside the filter)"),
        ({"approved_only": True}, "ready (1 of 1 tools worked, 1 outside the filter)"),
        ({"suites": ["edge"]}, "ready (1 of 1 tools worked, 1 outside the filter)"),
        ({"hosts": ["agent"]}, "ready (1 of 1 tools worked, 1 outside the filter)"),
        ({"suites": ["smoke", "edge"]}, "inconclusive (1 of 2 tools worked)"),
    ],
)
def test_a_tool_outside_the_filter_does_not_count(filters, line):
    assert two_tools([works("find")], filters).readiness.verdict_line == line


def test_a_filtered_run_in_which_every_tried_tool_failed_is_not_ready():
    tried = row("promises", suite="security", calls=[CaseCall(tool="find", **REFUSED)])
    reported = two_tools([tried], {"suites": ["security"]})
    readiness = reported.readiness
    assert "0 failed, 1 refused" in " ".join(dashboard_html(RunRecord(results=reported.results)).split())
    assert readiness.verdict_line == "inconclusive (0 of 1 tools worked, 1 outside the filter)"
    assert readiness.idle_tools[0].detail == "401 Unauthorized"


@pytest.mark.parametrize(
    "execution",
    [{"type": "tool_call", "expect": {"graceful_error": True}}, {"type": "explore", "input": "invalid"}],
)
def test_a_case_that_seeks_a_refusal_passes_by_itself(execution):
    refusal = row("bad", tool="find", calls=[CaseCall(tool="find", **REFUSED)])
    assert two_tools([refusal], {"cases": ["bad"]}, plan=planned(bad=execution)).readiness.verdict == "ready"


def test_an_answer_to_odd_input_is_no_work_if_each_ordinary_call_was_refused():
    plan = planned(odd={"type": "explore", "tool": "erase", "input": "valid"})
    odd = row("odd", suite="edge", tool="erase", calls=[CaseCall(tool="erase")])
    refused = two_tools([works("find"), skipped("erase", "needs_fixture"), odd], plan=plan).readiness
    assert (refused.verdict, refused.waiver) == ("inconclusive", "--waive erase")
    assert two_tools([works("find"), odd], plan=plan).readiness.tools.worked == ["find", "erase"]


def test_rejecting_a_tools_cases_does_not_waive_it():
    plan = planned(wipe={"type": "tool_call", "tool": "erase", "status": "rejected"})
    plan.measure_coverage(["erase"])
    plan.coverage.tools["find"], plan.coverage.gaps = ["smoke"], plan.coverage.gaps[1:]
    reported = two_tools([works("find")], plan=plan)
    assert (reported.readiness.verdict, reported.readiness.idle_tools[0].reason) == ("inconclusive", "rejected")
    assert reported.strict_failure is None
    assert two_tools([works("find")], plan=plan, waived_tools=["erase"]).readiness.verdict == "ready"


def test_ghostlabs_rows_have_no_calls_so_the_plan_says_what_they_showed():
    plan = planned(
        good={"type": "tool_call", "tool": "find", "expect": {"no_error": True}},
        bad={"type": "tool_call", "tool": "erase", "expect": {"graceful_error": True}},
    )
    assert two_tools([row("good"), row("bad")], plan=plan).readiness.tools.worked == ["find"]


def test_a_target_with_no_tools_has_none_to_count_and_a_stray_waiver_is_named():
    assert report([row("a")]).readiness.verdict_line == "ready"
    notes = two_tools([works("find"), skipped("erase")], waived_tools=["erse"]).readiness.scope_notes
    assert "The waiver 'erse' matches no tool. Did you mean 'erase'?" in notes


def test_the_pasted_waiver_names_the_idle_tools_and_no_other(capsys, tmp_path):
    idle = ["get*", "a[b]", "it's $(touch x) `touch x`", "two\nlines\x1b", "--json", "##[error]", "é ?", "~"]
    rows = [row("a", listed_tools=[*idle, "get_all", "ab"])]
    show_waiver(report(rows, contract=offering(*idle)).readiness)
    line = capsys.readouterr().out.splitlines()[-1]
    echo = f"{sys.executable} -c 'import sys, json; print(json.dumps(sys.argv[2::2]))' {line}"
    globs = json.loads(subprocess.check_output(["bash", "-c", echo], cwd=tmp_path))
    tools = report(rows, contract=None, waived_tools=globs).readiness.tools
    assert (tools.waived, [each.tool for each in tools.idle]) == (idle, ["get_all", "ab"])
    assert not (tmp_path / "x").exists()


def test_the_terminal_names_every_idle_tool(capsys):
    names = [f"tool_{number:02}" for number in range(30)]
    show_readiness(report(list(map(skipped, names)), contract=offering(*names)).readiness)
    shown = capsys.readouterr().out
    assert [name for name in names if name not in shown] == []


def test_the_calls_behind_a_finding_are_shown_in_order(capsys, visit):
    steps = [{"tool": "save", "arguments": {"text": "x" * 5000, "id": 7}}, {"tool": "load", "arguments": {"id": 7}}]
    lost = finding("write_lost", steps=steps, expected="the saved text", got="nothing")
    reported = report([row("a", "fail", findings=[lost])], exports=EXPORTS)
    show_readiness(reported.readiness)
    page = visit(RunRecord(results=reported.results, readiness=reported.readiness))
    page.click("#list summary")
    junit = ElementTree.fromstring(reported.exports["junit"]).findtext(".//failure")
    lines = [
        '1. save {"text": "' + "x" * 119 + '…, "id": 7}',
        '2. load {"id": 7}',
        "Expected: the saved text",
        "Got: nothing",
    ]
    for text in (reported.files["readiness.md"], junit):
        assert "\n".join(lines) in text
    for place in ("#repairs", "#list"):
        assert page.locator(f"{place} .story p > code").all_inner_texts() == [line.partition(" ")[2] for line in lines]
    assert "\n    ".join(lines) in capsys.readouterr().out

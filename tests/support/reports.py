"""Rows, contracts and plans for the tests of reports."""

import json

from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.jobs.plan import Plan
from ghostlab_formats.reports.readiness import Gates
from ghostlab_formats.reports.results import CaseCall, CaseFilters, CaseResult, RunHeader
from ghostlab_formats.reports.run_record import RunRecord
from ghostlab_formats.reports.trace import Span
from ghostlab_formats.targets.contract import Contract
from ghostlab_reporting.reports import report_run
from ghostlab_wire.v1.reporting import ReportRunRequest, ReviewBasis
from support.programs import ROOT

BOOKSHOP = str(ROOT / "docs/examples/reports/bookshop.py")
HOSTILE = '</script><img src=x onerror="window.hacked=1"> | [link](http://example.test) \x1b[31m {{7*7}} <!--'


def row(case, status="pass", suite="smoke", **fields):
    return CaseResult(case=case, status=status, suite=suite, **{"host": "direct-mcp"} | fields)


def passing(number, suite="smoke"):
    return [row(f"{suite}-{index}", suite=suite) for index in range(number)]


def finding(kind="server_crash", severity="error", place="tool:search", message="it broke", **fields):
    return Finding(kind=kind, severity=severity, place=place, message=message, **fields)


def contract(*findings, tools=()):
    return Contract.model_validate({"target_id": "notes", "tools": list(tools), "findings": list(findings)})


def plan(suites_by_case, gaps=()):
    cases = [
        {"id": case, "suite": suite, "kind": "protocol", "execution": {"type": "tool_call"}}
        for case, suite in suites_by_case.items()
    ]
    return Plan.model_validate({"cases": cases, "coverage": {"gaps": list(gaps)}})


def run_request(rows, *, suites=None, header=None, partial=False, exports=(), target="notes", **basis):
    return ReportRunRequest(
        header=RunHeader(**{"id": target, "filters": CaseFilters(suites=suites)} | (header or {})),
        rows=rows,
        partial=partial,
        exports=list(exports),
        basis=ReviewBasis(**{"contract": contract(), "gates": Gates.for_mcp()} | basis),
    )


def report(rows, **options):
    return report_run(run_request(rows, **options))


def save_conversation(folder, *, calls=(), status="completed", verdict=None, critique=None, reply="Done."):
    """A run folder in Ghostlab's own shape."""
    scenario = {"id": "s", "title": "Find a note", "persona": "A writer", "goal": "Find it", "max_turns": 2}
    scenario |= {"opening_message": "Find my note", "success_criteria": ["Names the note"]}
    events = {
        "run_started": {"run_id": folder.name, "target": {"id": "notes"}, "scenario": scenario, "persona": None},
        "user_message": {"turn": 1, "content": "Find my note"},
        "aut_result": {"turn": 1, "output": reply, "tool_calls": [{"server": "notes", **call} for call in calls]},
        "run_finished": {"status": status},
    }
    folder.mkdir(parents=True)
    (folder / "events.jsonl").write_text("".join(json.dumps({"type": t, "data": d}) + "\n" for t, d in events.items()))
    for name, document in {"verdict.json": verdict, "critique.json": critique}.items():
        if document:
            (folder / name).write_text(json.dumps(document))


def save_summary(folder, rows):
    """A dataset run's summary in Ghostlab's own shape."""
    folder.mkdir(parents=True)
    results = [{"status": "completed", "turns": 1} | each for each in rows]
    (folder / "results.json").write_text(json.dumps({"dataset": "notes", "version": "0.4.0", "results": results}))
    return folder


def large_record(cases):
    """A run with a call and a trace of five spans for each case. One case in fifty fails."""
    call = CaseCall(tool="search", duration_ms=3, arguments='{"query": "tea"}', result="A note about tea. " * 10)
    rows = [
        row(f"case-{n}", "pass" if n % 50 else "fail", detail=f"answer {n}", calls=[call], trace_id=f"{n:032x}")
        for n in range(cases)
    ]
    spans = [
        Span(
            trace_id=each.trace_id,
            span_id=str(n),
            parent_id=str(n - 1),
            service="discovery",
            name="step",
            start_ns=n,
            end_ns=10 - n,
        )
        for each in rows
        for n in range(5)
    ]
    reported = report(rows)
    return RunRecord(results=reported.results, readiness=reported.readiness, spans=spans)

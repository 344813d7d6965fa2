"""What `test --strict` lets through."""

import pytest

from ghostlab_formats.checks.findings import BaselineEntry
from ghostlab_formats.reports.readiness import Gates
from support.reports import finding, passing, report, row

CRASH = finding("server_crashed")


@pytest.mark.parametrize(
    ("failure", "gates", "why"),
    [
        (row("x", "fail", "regression"), Gates(min_pass_rate=0.9), "In the regression suite, 1 case did not pass: x."),
        (row("x", "error"), Gates(min_pass_rate=0), "The server crashed or stopped answering in 1 case: x."),
        (row("x", "fail", findings=[CRASH]), Gates(min_pass_rate=0.9), "The server crashed"),
        (row("x", "fail"), Gates(), "With no `min_pass_rate` to allow for it, 1 case did not pass: x."),
        (row("x", "partial"), Gates(no_tool_schema_errors=True), "With no `min_pass_rate`"),
        (row("x", "fail", "security"), Gates.for_mcp(), "The gate no_high_security_findings failed."),
    ],
)
def test_a_high_pass_rate_does_not_excuse_these(failure, gates, why):
    assert report([*passing(30), failure], gates=gates).strict_failure.startswith(why)


def test_a_gate_allows_for_an_ordinary_failure_and_the_baseline_for_a_known_crash():
    assert report([*passing(30), row("x", "fail")]).strict_failure is None
    known = [BaselineEntry(kind="server_crashed", reason="fixed next month")]
    rows = [*passing(1), row("x", "error", "regression", findings=[CRASH])]
    assert report(rows, gates=Gates(), baseline=known).strict_failure is None

"""The stages of a job as the terminal shows them. Each has its own command, and `create` runs them in a row."""

from ghostlab.results import Discovery, PlanReport, Report, RunReport
from ghostlab_cli.output import show_path, show_totals
from ghostlab_cli.reports import show_readiness, show_waiver
from ghostlab_cli.terminal import say
from ghostlab_formats.reports.results import excerpt
from ghostlab_formats.text.wording import count, some

MOST_FINDINGS_SHOWN = 10


def show_discovery(found: Discovery) -> None:
    say(found.inventory.offer)
    if found.samples:
        say("Samples: {called} called, {failed} failed, {skipped} skipped".format(**found.samples.summary))
    standing = found.findings
    notable = [finding for finding in standing if finding.severity != "info"]
    for finding in notable[:MOST_FINDINGS_SHOWN]:
        line = f"{finding.severity} {finding.kind} in {finding.place}: {finding.message}"
        say("  " + excerpt(" ".join(line.split()), 300))
    errors = sum(finding.blocks for finding in standing)
    tally = [
        count(errors, "error"),
        count(len(notable) - errors, "warning"),
        count(len(standing) - len(notable), "note"),
    ]
    if accepted := len(found.contract.findings) - len(standing):
        tally.append(f"{accepted:,} accepted by the baseline")
    say(f"Findings: {', '.join(tally)}")
    show_path("Contract", found.run_dir / "contract.md")


def show_plan(report: PlanReport) -> None:
    plan, suites = report.plan, ", ".join(f"{suite} {cases:,}" for suite, cases in report.cases_by_suite.items())
    say(f"Planned {count(len(plan.cases), 'case')}" + (f": {suites}" if suites else ""))
    if plan.coverage.gaps:
        say(f"  Gaps: {some(plan.coverage.gaps, most=3)}")
    for note in plan.notes:
        say(f"  {note}")
    if report.usage.requests:
        say(f"Models: {report.usage}")
    show_path("Plan", report.path)


def show_test(report: RunReport) -> None:
    show_totals(report.results)
    show_path("Results", report.run_dir / "results.md")
    show_path("Dashboard", report.run_dir / "dashboard.html")


def show_review(report: Report) -> None:
    show_readiness(report.readiness)
    show_path("Report", report.run_dir / "readiness.md")
    if report.dashboard:
        show_path("Dashboard", report.dashboard)
    show_waiver(report.readiness)

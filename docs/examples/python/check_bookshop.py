"""Checks a server, shows each case as it ends, and lists what to fix."""

import ghostlab


def show(event: ghostlab.Event) -> None:
    if event.type == "case_finished":
        print(event.outcome.status, event.case.case)


report = ghostlab.check(["python3", "docs/examples/reports/bookshop.py"], on_event=show)
print("Verdict:", report.verdict)
for finding in report.findings:
    print(finding.severity, finding.kind, finding.place)

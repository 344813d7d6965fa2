"""Groups failures and findings, so that one root cause reads as one problem."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ghostlab_formats.checks.findings import Finding, catalogue
from ghostlab_formats.reports.readiness import FailureCluster, Repair
from ghostlab_formats.reports.results import LONGEST_EXCERPT, CaseResult, excerpt
from ghostlab_formats.text.wording import gist

SIGNATURE_WORDS = 6

_CATEGORY_OF_SUITE = {
    "smoke": "tool-runtime",
    "error-recovery": "tool-runtime",
    "edge": "input-validation",
    "apps": "ui-render",
    "security": "security",
    "host-compat": "host-compatibility",
    "semantic": "task-completion",
    "regression": "regression",
}


def failure_clusters(rows: Iterable[CaseResult]) -> list[FailureCluster]:
    by_cause = defaultdict(list)
    for row in rows:
        if row.failed:
            by_cause[_cause(row)].append(row)
    return sorted(map(_cluster, by_cause.values()), key=lambda cluster: -cluster.count)


def repairs(findings: Iterable[Finding]) -> list[Repair]:
    """One for each kind. The findings come with the gravest first."""
    by_kind = defaultdict(list)
    for finding in findings:
        by_kind[finding.kind].append(finding)
    planned = [
        Repair(
            priority=same[0].priority,
            kind=kind,
            severity=same[0].severity,
            advice=catalogue()[kind].advice if kind in catalogue() else same[0].fix or same[0].message,
            where=list(dict.fromkeys(finding.place for finding in same)),
        )
        for kind, same in by_kind.items()
        if same[0].priority is not None
    ]
    return sorted(planned, key=lambda repair: (repair.priority, repair.kind))


def _cause(row: CaseResult) -> tuple[str | None, ...]:
    if finding := _explanation(row):
        return finding.kind, finding.place
    unmet = [item for item in row.conversation.judged if not item.ok] if row.conversation else []
    # The judge words its reasons anew each time, so what it found unmet is the cause.
    if unmet and all(item.is_the_judges for item in unmet):
        return _category(row), row.owner, *(item.text for item in unmet)
    return _category(row), row.owner, re.sub(r"\d+", "0", gist(row.labelled_detail, 2 * LONGEST_EXCERPT))


def _explanation(row: CaseResult) -> Finding | None:
    return next((finding for finding in row.findings if finding.blocks), None)


def _cluster(rows: Sequence[CaseResult]) -> FailureCluster:
    first, finding = rows[0], _explanation(rows[0])
    return FailureCluster(
        category=_category(first),
        signature=_signature(first),
        cases=list(dict.fromkeys(row.case for row in rows)),
        hosts=list(dict.fromkeys(row.host for row in rows)),
        count=len(rows),
        owner=first.owner or "target",
        example=gist(first.labelled_detail),
        kind=finding.kind if finding else None,
    )


def _category(row: CaseResult) -> str:
    if row.status == "error":
        return "transport-protocol"
    if row.conversation and row.conversation.status == "aut_failed":
        return "agent-runtime"
    if row.owner == "agent" and row.suite == "error-recovery":
        return "error-recovery"
    return "ui-render" if row.kind == "ui" else _CATEGORY_OF_SUITE.get(row.suite) or _category_outside_a_suite(row)


def _category_outside_a_suite(row: CaseResult) -> str:
    """As for the conversations of a dataset."""
    if row.conversation is None:
        return "other"
    if row.conversation.intent == "adversarial":
        return "security"
    if any(call.is_injected for call in row.calls):
        return "error-recovery"
    return "tool-runtime" if row.owner == "target" and any(call.failed for call in row.calls) else "task-completion"


def _signature(row: CaseResult) -> str:
    return excerpt(" ".join(row.labelled_detail.split()[:SIGNATURE_WORDS]), 200)

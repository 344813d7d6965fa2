"""readiness.md, and the shorter summary for a CI job's page."""

import json
from collections.abc import Iterator, Sequence

from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.reports.rate_notes import rate_notes
from ghostlab_formats.reports.readiness import WAIVER_ADVICE, McpFeedback, Readiness
from ghostlab_formats.reports.results import Results, excerpt
from ghostlab_formats.text import markdown as md
from ghostlab_formats.text.shown_calls import shown_calls
from ghostlab_formats.text.wording import count, rate_with_interval, some, totals_line

SUMMARY_ROWS = 20
MOST_FINDINGS_IN_FULL = 200


def readiness_page(readiness: Readiness) -> str:
    return md.page(
        f"Readiness: {readiness.id}",
        *_verdict_and_causes(readiness, most=None),
        md.section("Errors and warnings", *_findings(readiness.findings)),
        md.section("Accepted by the baseline", _accepted(readiness.accepted)),
        md.section("Hosts", *_hosts(readiness)),
        md.section("What the agents made of the tools", *_feedback(readiness.mcp_feedback)),
        _waiver(readiness),
    )


def job_summary(readiness: Readiness, results: Results | None) -> str:
    figures = ""
    if results:
        pass_rate = rate_with_interval(results.pass_rate, results.pass_rate_interval)
        figures = md.escape(
            " ".join([f"{totals_line(results.totals)}. Pass rate: {pass_rate}.", *rate_notes(results.results)])
        )
    causes = _verdict_and_causes(readiness, most=SUMMARY_ROWS)
    return md.page(f"Ghostlab: {readiness.id}", figures, *causes, _waiver(readiness))


def _waiver(readiness: Readiness) -> str:
    return readiness.waiver and md.section("Waiver", WAIVER_ADVICE, md.code_block(readiness.waiver, "sh"))


def _verdict_and_causes(readiness: Readiness, most: int | None) -> Iterator[str]:
    repairs = [
        (f"P{repair.priority}", repair.severity, md.code(repair.kind), repair.advice, some(repair.where))
        for repair in readiness.repairs_worst_first
    ]
    failures = [
        (cluster.count, cluster.category, cluster.owner, cluster.example or cluster.signature, some(cluster.cases))
        for cluster in readiness.failures
    ]
    gates = [(md.code(gate.gate), gate.status, gate.detail) for gate in readiness.gates]
    idle = [(md.code(each.tool), each.why, each.detail, each.advice) for each in readiness.idle_tools]
    yield f"**Verdict: {readiness.verdict}**" + (f" ({readiness.tools.summary})" if readiness.tools else "")
    yield md.bullets(readiness.reasons)
    yield md.section("Fix first", *_table(["Priority", "Severity", "Kind", "Fix", "Where"], repairs, most))
    yield md.section("Failures", *_table(["Count", "Category", "Owner", "What happened", "Cases"], failures, most))
    yield md.section("Tools that never worked", *_table(["Tool", "Why", "What happened", "To reach it"], idle, most))
    yield md.section("Gates", md.table(["Gate", "Status", "Why"], gates))
    yield md.section("Gaps", md.bullets(readiness.coverage_notes[:most]))
    yield md.section("Scope of the verdict", md.bullets(readiness.scope_notes))
    for checklist in readiness.checklists:
        rules = [(each.rule, each.source and md.code(each.source)) for each in checklist.by_hand]
        yield md.section(checklist.heading, md.table(["Rule", "Source"], rules))


def _table(header: Sequence[str], rows: Sequence[Sequence[object]], most: int | None) -> Iterator[str]:
    yield md.table(header, rows[:most])
    if most is not None and len(rows) > most:
        yield f"readiness.md has {len(rows) - most:,} more."


def _findings(findings: Sequence[Finding]) -> Iterator[str]:
    grave = [finding for finding in findings if finding.severity != "info"]
    yield from map(_finding, grave[:MOST_FINDINGS_IN_FULL])
    if len(grave) > MOST_FINDINGS_IN_FULL:
        yield f"readiness.json has {len(grave) - MOST_FINDINGS_IN_FULL:,} more."


def _finding(finding: Finding) -> str:
    frames = "\n".join(excerpt(json.dumps(frame, ensure_ascii=False), 600) for frame in finding.frames)
    calls = "\n".join(shown_calls(finding))
    return md.section(
        md.line(f"{finding.severity}:", md.code(finding.kind), "in", md.code(finding.place + finding.pointer)),
        md.code_block(finding.message) if "\n" in finding.message else md.escape(finding.message),
        calls and md.code_block(calls),
        finding.fix and md.line("Fix:", finding.fix),
        frames and md.code_block(frames, "json"),
        finding.reproduce and md.code_block(finding.reproduce, "sh"),
        level=3,
    )


def _accepted(findings: Sequence[Finding]) -> str:
    rows = [(md.code(finding.kind), md.code(finding.place), finding.accepted) for finding in findings]
    return md.table(["Kind", "Where", "Reason"], rows)


def _hosts(readiness: Readiness) -> Iterator[str]:
    if readiness.definition_tokens:
        yield f"The tool definitions add an estimated {readiness.definition_tokens:,} tokens to every model request."
    hosts, troubled = readiness.hosts, readiness.tools_with_host_trouble
    rows = [(md.code(tool), *(support.get(host, "") for host in hosts)) for tool, support in troubled.items()]
    yield md.table(["Tool", *hosts], rows)
    if untouched := len(readiness.host_support) - len(troubled):
        yield md.escape(f"Taken as written by {some(hosts, most=12)}: {count(untouched, 'tool')}.")


def _feedback(feedback: McpFeedback | None) -> Iterator[str]:
    if feedback is None:
        return
    score = "n/a" if feedback.avg_overall_score is None else f"{feedback.avg_overall_score:g} out of 5"
    yield f"Tool ergonomics: {score}, over {count(feedback.runs_critiqued, 'conversation')}."
    yield md.bullets(feedback.top_recommendations)
    rows = [(md.code(tool.tool), tool.avg_name_clarity, " ".join(tool.suggestions)) for tool in feedback.per_tool]
    yield md.table(["Tool", "Name clarity", "Suggestions"], rows)

"""What a run did not check: by choice, which a `ready` verdict only mentions, or by mishap, which rules it out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ghostlab_formats.checks.findings import unused_entries
from ghostlab_formats.jobs.selection import is_selected
from ghostlab_formats.parsing.reader import nearest
from ghostlab_formats.reports.readiness import IdleTool, ToolCoverage
from ghostlab_formats.reports.results import CaseResult, SkipReason
from ghostlab_formats.security.approvals import is_named
from ghostlab_formats.text.wording import count, gist, some
from ghostlab_reporting.review.evidence import RunEvidence
from ghostlab_reporting.tally import ungraded_note

_HARMLESS_SKIPS: dict[SkipReason, str] = {
    "no_model": "Not run, for lack of a model or an agent: {cases} ({suites}).",
    "needs_fixture": "Skipped until `setup.fixtures` gives real arguments: {cases} ({ids}).",
    "needs_approval": "Skipped on a live target, for lack of an approval: {cases} ({ids}).",
    "needs_network": "Skipped for lack of a network, which is no fault: {cases} ({ids}).",
    "not_applicable": "Skipped as not applicable: {cases} ({ids}).",
}
_BLOCKING_SKIPS: dict[SkipReason, str] = {
    "unavailable": "The lab is not equipped to run {cases}: {detail}",
    "stopped": "The run was stopped before {cases}: {detail}",
}


def blind_spots(evidence: RunEvidence, tools: ToolCoverage | None) -> list[str]:
    """What should have been checked and was not, through no fault of the target."""
    if evidence.results is None:
        return ["There are no test results. Run `ghostlab test`."]
    owed = (row for row in evidence.rows if row.status == "skip" and not _is_waived(row, evidence, tools))
    notes = [*_harness_errors(evidence), *_skips(owed, _BLOCKING_SKIPS)]
    if evidence.results.partial:
        notes.append("The run did not finish. Run `ghostlab test --resume`.")
    elif missing := _cases_without_a_result(evidence):
        notes.append(f"No result for {count(len(missing), 'planned case')} ({some(missing)}). Run `ghostlab test`.")
    if not any(row.executed for row in evidence.rows):
        notes += ungraded_note(evidence.rows) or ["No case was executed, and nothing run is never a pass."]
    return notes


def never_worked(idle: Sequence[IdleTool]) -> list[str]:
    names = some((f"{each.tool} ({each.why})" for each in idle), most=3)
    return [f"{count(len(idle), 'tool')} never worked: {names}."] if idle else []


def missing_contract(evidence: RunEvidence) -> list[str]:
    needed = evidence.basis.gates.no_tool_schema_errors and evidence.basis.contract is None
    if needed and any(row.case == "smoke-discovery" and row.status == "error" for row in evidence.rows):
        return ["The server listed no tools, so no schema was checked."]
    return ["There is no contract to check the schemas against. Run `ghostlab discover`."] if needed else []


def plan_gaps(evidence: RunEvidence) -> list[str]:
    """The plan's gaps, unless the run was narrowed on purpose. A waived tool needs no case."""
    plan = evidence.basis.plan
    if plan is None or evidence.filters.narrows:
        return []
    waived = [tool for tool in plan.coverage.untested_tools if is_named(tool, evidence.basis.waived_tools)]
    return [gap for gap in plan.coverage.gaps if not any(f"tool '{tool}'" in gap for tool in waived)]


def scope_notes(evidence: RunEvidence, tools: ToolCoverage | None) -> list[str]:
    notes = [*_filtered(evidence), *_waivers(evidence, tools), *_skips(evidence.rows, _HARMLESS_SKIPS)]
    conversations = [row.conversation for row in evidence.rows if row.took_place and row.kind == "conversational"]
    if scripted := sum(bool(each and each.scripted) for each in conversations):
        notes.append(f"{count(scripted, 'conversation')} followed a script: no model played the agent.")
    notes += [*ungraded_note(evidence.rows), *_upstream(evidence)]
    if not conversations and any(row.executed for row in evidence.rows):
        subject = "the files" if all(row.kind == "skill" for row in evidence.rows) else "the protocol"
        notes.insert(0, f"No model took part: the verdict is about {subject}, not about how agents use the target.")
    if accepted := sum(finding.accepted is not None for finding in evidence.findings):
        notes.append(f"The baseline accepts {count(accepted, 'finding')}.")
    stale = [] if evidence.filters.narrows else unused_entries(evidence.basis.baseline, evidence.findings)
    if stale and evidence.results:
        notes.append(
            f"These baseline entries matched nothing: {some(f'{each.kind} in {each.place}' for each in stale)}."
        )
    return notes


def upstream_hosts(evidence: RunEvidence) -> list[str]:
    """Without those that the lab itself named."""
    hosts = {request.host for row in evidence.rows for call in row.calls for request in call.upstream}
    return sorted(host for host in hosts if not re.search(r"ghostlab\.invalid|\blab[^\Waeiou]{6}\b", host))


def _upstream(evidence: RunEvidence) -> Iterator[str]:
    if hosts := upstream_hosts(evidence):
        sources = {request.answered_by for row in evidence.rows for call in row.calls for request in call.upstream}
        played = "" if "network" in sources else " The lab played them, so the verdict says nothing about the real API."
        yield f"The server talks to these hosts: {some(hosts, most=12)}.{played}"


def _harness_errors(evidence: RunEvidence) -> Iterator[str]:
    by_owner = defaultdict(list)
    for row in evidence.rows:
        if row.status == "harness_error":
            by_owner[row.owner or "harness"].append(row)
    for owner, rows in by_owner.items():
        culprit = {"judge": "The judge", "emulated_user": "The emulated user"}.get(owner, "The lab")
        yield f"{culprit} failed in {count(len(rows), 'case')}, through no fault of the target: {gist(rows[0].detail)}"


def _waivers(evidence: RunEvidence, tools: ToolCoverage | None) -> Iterator[str]:
    if tools and tools.waived:
        yield f"Waived, and never seen to work: {some(tools.waived)}."
    is_known = evidence.basis.contract is not None or evidence.tools
    for waiver in evidence.basis.waived_tools if is_known else []:
        if not any(is_named(tool, [waiver]) for tool in evidence.tools):
            near = nearest(waiver, evidence.tools)
            yield f"The waiver '{waiver}' matches no tool." + (f" Did you mean '{near}'?" if near else "")


def _is_waived(row: CaseResult, evidence: RunEvidence, tools: ToolCoverage | None) -> bool:
    """The widget of a tool that worked is still owed a look."""
    tool = evidence.tool_of(row)
    is_owed = row.kind == "ui" and tools is not None and tool in tools.worked
    return bool(tool) and not is_owed and is_named(tool, evidence.basis.waived_tools)


def _skips(rows: Iterable[CaseResult], sentences: dict[SkipReason, str]) -> Iterator[str]:
    by_reason = defaultdict(list)
    for row in rows:
        if row.status == "skip":
            by_reason[_skip_reason(row)].append(row)
    for reason, sentence in sentences.items():
        if skipped := by_reason[reason]:
            yield sentence.format(
                cases=count(len({row.case for row in skipped}), "case"),
                suites=some((row.suite for row in skipped), most=8),
                ids=some((row.case for row in skipped), most=3),
                detail=gist(skipped[0].detail),
            )


def _skip_reason(row: CaseResult) -> SkipReason:
    """Ghostlab's own rows give none."""
    return row.skip_reason or ("no_model" if row.kind == "conversational" else "not_applicable")


def _filtered(evidence: RunEvidence) -> Iterator[str]:
    filters, cases = evidence.filters, evidence.basis.plan.cases if evidence.basis.plan else []
    if suites := [case.suite for case in cases if evidence.leaves_out(case.suite)]:
        yield f"Out of scope, by this run's filter: the suites {some(suites, most=8)}."
    elif filters.suites and not cases:
        yield f"Only these suites were run: {some(filters.suites, most=8)}."
    if filters.cases:
        yield f"Only these cases were run: {some(filters.cases)}."
    if filters.hosts:
        yield f"Only these hosts were used: {some(filters.hosts)}."
    if filters.approved_only:
        yield "Only approved cases were run."
    if rejected := [case.id for case in cases if case.status == "rejected"]:
        yield f"Rejected in the plan: {count(len(rejected), 'case')} ({some(rejected, most=3)})."


def _cases_without_a_result(evidence: RunEvidence) -> list[str]:
    # With a host filter, a case may have no row because none of the chosen hosts can run it.
    if evidence.basis.plan is None or evidence.filters.hosts:
        return []
    seen = {row.case for row in evidence.rows}
    due = (case for case in evidence.basis.plan.cases if is_selected(case, evidence.filters) and not case.is_seed)
    return [case.id for case in due if case.id not in seen]

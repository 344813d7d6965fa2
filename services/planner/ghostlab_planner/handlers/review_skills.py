"""`ghostlab check --skill`: a row for each skill, and the verdict on them all."""

from ghostlab_formats.checks.findings import apply_baseline
from ghostlab_formats.reports.outcome import CaseRef
from ghostlab_formats.reports.readiness import Gates
from ghostlab_formats.reports.results import CaseResult
from ghostlab_planner.driver.assignments import announce
from ghostlab_runtime.work import Work
from ghostlab_wire.conclusions import by_readiness
from ghostlab_wire.v1.discovery import CheckedSkill
from ghostlab_wire.v1.planner import ReviewSkillsRequest
from ghostlab_wire.v1.reporting import ReportRunRequest, ReportRunResponse, ReviewBasis

conclude = by_readiness


async def handle(work: Work, request: ReviewSkillsRequest) -> ReportRunResponse:
    skills = (await work.call(request.check, key="check")).skills
    listed, loaded = sum(each.listed_tokens for each in skills), max(each.loaded_tokens for each in skills)
    await work.progress("stage", f"About {listed:,} tokens in every request, and up to {loaded:,} more when one loads")
    report = ReportRunRequest(
        header=request.header.model_copy(update={"run_id": work.run_id}),
        rows=[await announce(work, _row(skill, request)) for skill in skills],
        basis=ReviewBasis(gates=Gates(no_high_security_findings=True), baseline=request.baseline),
        exports=request.exports,
        earlier_runs=request.earlier_runs,
    )
    return await work.call(report, key="report")


def _row(skill: CheckedSkill, request: ReviewSkillsRequest) -> CaseResult:
    findings = apply_baseline(skill.findings, request.baseline)
    ref, known = CaseRef(case=skill.label, suite="skill"), {"kind": "skill", "findings": findings}
    cost = f"About {skill.listed_tokens:,} tokens in every request, and {skill.loaded_tokens:,} when it loads."
    if error := next((finding for finding in findings if finding.blocks), None):
        return CaseResult.of(ref, "fail", owner="target", detail=f"{error.kind}: {error.message} {cost}", **known)
    return CaseResult.of(ref, "pass", detail=cost, **known)

from ghostlab_planner.pages.audit import audit_files
from ghostlab_planner.scorer_audit import audit_scorer
from ghostlab_runtime.work import Work
from ghostlab_wire.messages import Conclusion
from ghostlab_wire.v1.planner import AuditScorerRequest, AuditScorerResponse


async def handle(work: Work, request: AuditScorerRequest) -> AuditScorerResponse:
    audit = await audit_scorer(work, request)
    return AuditScorerResponse(audit=audit, files=dict(audit_files(audit)))


def conclude(response: AuditScorerResponse) -> Conclusion:
    return Conclusion(response.audit.verdict, passed=response.audit.verdict == "sound")

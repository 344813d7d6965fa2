from ghostlab_formats.requests.scenarios import Audited
from ghostlab_formats.requests.scoring import AuditScorer
from ghostlab_planner.pages.audit import audit_files
from ghostlab_planner.scorer_audit import audit_scorer
from ghostlab_runtime.work import Work


async def handle(work: Work, request: AuditScorer) -> Audited:
    audit = await audit_scorer(work, request)
    return Audited(audit=audit, files=dict(audit_files(audit)))

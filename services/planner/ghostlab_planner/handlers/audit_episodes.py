from ghostlab_planner.audit import audit_episodes
from ghostlab_planner.pages.audit import audit_files
from ghostlab_runtime.work import Work
from ghostlab_wire.messages import Conclusion
from ghostlab_wire.v1.planner import AuditEpisodesRequest, AuditEpisodesResponse


async def handle(work: Work, request: AuditEpisodesRequest) -> AuditEpisodesResponse:
    audit = await audit_episodes(work, request)
    return AuditEpisodesResponse(audit=audit, files={**audit_files(audit)})


def conclude(response: AuditEpisodesResponse) -> Conclusion:
    return Conclusion(response.audit.verdict, passed=response.audit.verdict == "sound")

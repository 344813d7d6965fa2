from ghostlab_formats.requests.scenarios import Audited, AuditEpisodes
from ghostlab_planner.audit import audit_episodes
from ghostlab_planner.pages.audit import audit_files
from ghostlab_runtime.work import Work


async def handle(work: Work, request: AuditEpisodes) -> Audited:
    audit = await audit_episodes(work, request)
    return Audited(audit=audit, files={**audit_files(audit)})

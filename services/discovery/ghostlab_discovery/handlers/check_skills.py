from ghostlab_discovery.skills.checking import check_skills
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import CheckSkillsRequest, CheckSkillsResponse


async def handle(work: Work, request: CheckSkillsRequest) -> CheckSkillsResponse:
    return CheckSkillsResponse(skills=await check_skills(work, request.folders, request.sandbox))

from ghostlab_judge.judging import judge
from ghostlab_runtime.work import Work
from ghostlab_wire.messages import Conclusion
from ghostlab_wire.v1.judge import JudgeConversationRequest, JudgeConversationResponse


async def handle(work: Work, request: JudgeConversationRequest) -> JudgeConversationResponse:
    return await judge(work, request)


def conclude(response: JudgeConversationResponse) -> Conclusion:
    return Conclusion(response.verdict.verdict, passed=response.verdict.verdict == "pass")

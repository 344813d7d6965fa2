from ghostlab_formats.requests.judging import ConversationJudged, JudgeConversation
from ghostlab_judge.judging import judge
from ghostlab_runtime.work import Work


async def handle(work: Work, request: JudgeConversation) -> ConversationJudged:
    return await judge(work, request)

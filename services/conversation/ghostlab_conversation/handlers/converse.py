"""Holds one conversation."""

from ghostlab_conversation.conversation import hold_conversation
from ghostlab_runtime.work import Work
from ghostlab_wire.messages import Conclusion
from ghostlab_wire.v1.conversation import ConverseRequest, ConverseResponse


async def handle(work: Work, request: ConverseRequest) -> ConverseResponse:
    return await hold_conversation(work, request)


def conclude(response: ConverseResponse) -> Conclusion:
    return Conclusion(response.conversation.status, passed=response.conversation.owner is None)

"""Holds one conversation."""

from ghostlab_conversation.conversation import hold_conversation
from ghostlab_formats.requests.conversation import ConversationHeld, Converse
from ghostlab_runtime.work import Work


async def handle(work: Work, request: Converse) -> ConversationHeld:
    return await hold_conversation(work, request)

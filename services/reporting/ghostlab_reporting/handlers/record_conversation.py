from ghostlab_formats.requests.reporting import ConversationRecorded, RecordConversation
from ghostlab_reporting.conversation_rows import conversation_row
from ghostlab_reporting.scrubbing import scrubbed
from ghostlab_runtime import tracing
from ghostlab_runtime.work import Work


async def handle(work: Work, request: RecordConversation) -> ConversationRecorded:
    row = conversation_row(scrubbed(work, request))
    return ConversationRecorded(result=row.model_copy(update={"trace_id": tracing.trace_id()}))

from ghostlab_reporting.conversation_rows import conversation_row
from ghostlab_reporting.scrubbing import scrubbed
from ghostlab_runtime import tracing
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.reporting import RecordConversationRequest, RecordConversationResponse


async def handle(work: Work, request: RecordConversationRequest) -> RecordConversationResponse:
    row = conversation_row(scrubbed(work, request))
    return RecordConversationResponse(result=row.model_copy(update={"trace_id": tracing.trace_id()}))

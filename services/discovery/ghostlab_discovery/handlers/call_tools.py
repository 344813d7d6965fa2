import itertools

from ghostlab_discovery.sequences.playing import SequencePlayer, fresh_server, require_approval
from ghostlab_discovery.trials import Trials
from ghostlab_formats.jobs.steps import Step
from ghostlab_formats.targets.tool_result import ANSWER_FILE, NEXT_CALL, ToolResult
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import CallToolsRequest, CallToolsResponse


async def handle(work: Work, request: CallToolsRequest) -> CallToolsResponse:
    async with fresh_server(work, request.access, "calls") as server:
        for number in itertools.count():
            if (asked := await work.ask_client(NEXT_CALL, key=str(number))) is None:
                break
            steps, trials = [Step.model_validate(asked)], Trials(server)
            require_approval(server, steps)
            [exchange] = [trials.keep(trial).exchange async for _, trial in SequencePlayer(trials).play_all(steps)]
            findings = await trials.conclude()
            answer = ToolResult(
                text=exchange.text, is_error=not exchange.succeeded, raw=exchange.result, findings=findings
            )
            await work.send_files({ANSWER_FILE: answer.to_json()})
    return CallToolsResponse()

import itertools
import json

from ghostlab_discovery.sequences.playing import SequencePlayer, fresh_server, require_approval
from ghostlab_discovery.trials import Trials
from ghostlab_formats.errors import HarnessError
from ghostlab_formats.jobs.steps import Step
from ghostlab_formats.targets.tool_result import ANSWER_FILE, NEXT_CALL, ToolResult
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import CallToolsRequest, CallToolsResponse


async def handle(work: Work, request: CallToolsRequest) -> CallToolsResponse:
    if not work.is_first_try:  # A replay would make each call a second time.
        raise HarnessError("The lab was interrupted, and lost the server with what the calls had done to it.")
    async with fresh_server(work, request.access, "calls") as server:
        for number in itertools.count():
            if (asked := await work.ask_client(NEXT_CALL, key=str(number))) is None:
                break
            steps, trials = [_step_in(asked, work)], Trials(server)
            require_approval(server, steps)
            [exchange] = [trials.keep(trial).exchange async for _, trial in SequencePlayer(trials).play_all(steps)]
            findings = await trials.conclude()
            answer = ToolResult(
                text=exchange.text, is_error=not exchange.succeeded, raw=exchange.result, findings=findings
            )
            await work.send_files({ANSWER_FILE: answer.to_json()})
    return CallToolsResponse()


def _step_in(text: str, work: Work) -> Step:
    """A client's answers are stored, so they hold `${NAME}` in place of each secret."""
    for name, value in work.secrets.items():
        text = text.replace(f"${{{name}}}", json.dumps(value)[1:-1])
    return Step.model_validate(json.loads(text))

"""The default script, which takes its orders from the prompt."""

import re

from ghostlab_models.scripted.exchange import ModelCall, ModelReply, ModelRequest

_CALL = re.compile(r"\[\[call (\S+?)(?: (\{.*?\}))?\]\]", re.DOTALL)
_STATUS = re.compile(r"\[\[status (\d{3})\]\]")
_SAY = re.compile(r"\[\[say (.*?)\]\]", re.DOTALL)


def follow_directives(request: ModelRequest) -> ModelReply:
    """Obeys `[[status 401]]`, then each `[[call TOOL {arguments}]]` in turn, then `[[say TEXT]]`."""
    prompt, results = request.prompt, request.tool_results
    if status := _STATUS.search(prompt):
        return ModelReply(status=int(status[1]), retry_after=0)
    calls = [ModelCall(name, arguments or "{}") for name, arguments in _CALL.findall(prompt)]
    if request.tools and len(results) < len(calls):
        return ModelReply(calls=[calls[len(results)]])
    if said := _SAY.findall(prompt):
        return ModelReply(said[-1])
    return ModelReply(f"Tool said: {results[-1]}" if results else "Scripted reply.")

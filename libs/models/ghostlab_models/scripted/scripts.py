"""The default script, which takes its orders from the prompt."""

import re

from ghostlab_models.scripted.exchange import Call, ModelRequest, Reply

_CALL = re.compile(r"\[\[call (\S+?)(?: (\{.*?\}))?\]\]", re.DOTALL)
_STATUS = re.compile(r"\[\[status (\d{3})\]\]")
_SAY = re.compile(r"\[\[say (.*?)\]\]", re.DOTALL)


def follow_directives(request: ModelRequest) -> Reply:
    """Obeys `[[status 401]]`, then each `[[call TOOL {arguments}]]` in turn, then `[[say TEXT]]`."""
    prompt, results = request.prompt, request.tool_results
    if status := _STATUS.search(prompt):
        return Reply(status=int(status[1]), retry_after=0)
    calls = [Call(name, arguments or "{}") for name, arguments in _CALL.findall(prompt)]
    if request.tools and len(results) < len(calls):
        return Reply(calls=[calls[len(results)]])
    if said := _SAY.findall(prompt):
        return Reply(said[-1])
    return Reply(f"Tool said: {results[-1]}" if results else "Scripted reply.")

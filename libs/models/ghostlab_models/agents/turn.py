"""What an agent CLI says that it did in one turn."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.conversations.conversation import FailureCause, ToolCall
from ghostlab_formats.errors import GhostlabError

LONGEST_DETAIL = 500

_CAUSES: dict[FailureCause, str] = {
    "permission_denied": r"permission|requires approval|not (approved|allowed)|denied|user (rejected|declined)",
    "client_timeout": r"timed? ?out|deadline",
    "server_stream_error": r"stream (closed|error|ended|disconnected)|(connection|transport) (closed|reset|lost)"
    r"|broken pipe|unexpected eof",
    "backend_cancelled": r"(backend|server|upstream) cancell?ed|cancell?ed by (the )?(backend|server)",
    "client_cancelled": r"cancell?ed|aborted",
}
_PROVIDER_FAILURE = re.compile(
    r"\b(status|http|error|code)\W{1,3}(40[1238]|429|5\d\d)\b|unauthori[sz]ed|authenticat|not logged in"
    r"|api[ _-]?key|quota|rate[ _-]?limit|usage limit|too many requests|credit balance|overloaded|high demand"
    r"|connection ?(refused|reset|error)|ECONN|ENOTFOUND|unable to connect|error sending request|stream disconnected"
    r"|requires a newer version|model\b.{0,80}\b(not found|not supported|does not exist)",
    re.IGNORECASE,
)


@dataclass
class CliTurn:
    text: str = ""
    asides: list[str] = field(default_factory=list)
    """What it said before `text`, such as between two calls."""
    tool_calls: list[ToolCall] = field(default_factory=list)
    """By the CLI's own account. The record is what crossed the recording proxy."""
    builtin_calls: list[ToolCall] = field(default_factory=list)
    session_id: str | None = None
    error: str = ""
    """What the stream says ended the turn."""
    unattached: list[str] = field(default_factory=list)
    """The servers that the CLI says it could not connect to."""
    lacks: str = ""
    """A program without which one of the CLI's own tools cannot work."""
    usage: Usage = field(default_factory=Usage)
    """As the stream states it: Codex gives the session's total, and Copilot nothing."""
    exit_code: int | None = 0
    timed_out: bool = False
    stdout: str = ""
    stderr: str = ""
    failure: GhostlabError | None = None

    def say(self, text: str) -> None:
        """The latest message is the reply."""
        if text and text != self.text:
            self.asides += filter(None, [self.text])
            self.text = text

    def start_call(self, server: str, tool: object, arguments: Any = None) -> ToolCall:
        """A call with no server is to one of the CLI's own tools. Its status is unknown until it is finished."""
        calls = self.tool_calls if server else self.builtin_calls
        calls.append(ToolCall(index=len(calls) + 1, server=server, tool=str(tool), arguments=arguments))
        return calls[-1]


def finish_call(call: ToolCall, *, failed: bool, result: Any = None, error: Any = None) -> None:
    call.status, call.result, call.error = "failed" if failed else "completed", result, error
    if failed:
        text = words_of(error) or words_of(result)
        call.failure_cause, call.failure_detail = failure_cause(text), text[:LONGEST_DETAIL] or None


def failure_cause(text: str) -> FailureCause:
    fitting = (cause for cause, pattern in _CAUSES.items() if re.search(pattern, text, re.IGNORECASE))
    return next(fitting, "tool_error" if text.strip() else "unknown_failure")


def is_provider_failure(text: str) -> bool:
    """Whether a program's dying words are about its model's login, quota or connection."""
    return bool(_PROVIDER_FAILURE.search(text))


def words_of(value: Any) -> str:
    """The text of an error or a result, in whichever shape a CLI gives it."""
    match value:
        case None | "":
            return ""
        case str():
            return value
        case list():
            return "\n".join(filter(None, map(words_of, value)))
        case {"message": inner} | {"text": inner} | {"content": inner} | {"data": {"message": inner}}:
            return words_of(inner)
    return json.dumps(value, ensure_ascii=False)

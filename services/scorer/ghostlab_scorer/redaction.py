"""What a scorer may know of how a candidate was made: the tool calls, and nothing that tells who made them."""

import json

from pydantic import ValidationError

from ghostlab_formats.conversations.conversation import ConversationEvent

_KEPT = ("server", "tool", "status", "duration_ms")


def redact(trace: bytes) -> tuple[str, int]:
    """The lines that are left, and the number of those that were not events."""
    lines, unreadable = [], 0
    for line in filter(bytes.strip, trace.splitlines()):
        try:
            event = ConversationEvent.model_validate(json.loads(line))
        except (ValidationError, ValueError, RecursionError):
            unreadable += 1
            continue
        if event.type == "agent.tool_call":
            data = {key: event.data[key] for key in _KEPT if isinstance(event.data.get(key), str | int | float)}
            lines.append(json.dumps({"type": event.type, "timestamp": event.timestamp, "data": data}) + "\n")
    return "".join(lines), unreadable

"""What happened in a conversation's widgets, in words. The events may be Ghostlab's, so no key is taken for granted."""

import json
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object


def in_words(event: JsonObject) -> str:
    match event:
        case {"type": "widgets_shown", "widgets": [*widgets]}:
            return "\n".join(_shown(as_object(widget)) for widget in widgets)
        case {"type": "widget_interaction", "outcome": {"intent": dict(intent), "ok": bool(ok)} as outcome}:
            calls = outcome.get("tool_calls")
            action = " ".join(_text(intent[key]) for key in ("type", "target", "value") if key in intent)
            said = f"The user did: {action}" if ok else f"The user could not: {action}. {outcome.get('error') or ''}"
            return "\n".join([said.strip(), *map(_call, calls if isinstance(calls, list) else [])])
        case {"type": "widget_interaction_error", "reason": reason}:
            return f"Error: {reason}"
        case {"type": "widget_follow_up", "content": content}:
            return f"Said for the user: {content}"
    return _text(event)


def _shown(widget: JsonObject) -> str:
    content = widget.get("fields") or widget.get("text")
    return f"Shown: {widget.get('resource_uri') or widget.get('tool')}" + (f" with {_text(content)}" if content else "")


def _call(data: Any) -> str:
    call = as_object(data)
    answer = call.get("failure_detail") or call.get("result") or call.get("error") or ""
    return f"→ {call.get('tool')} {_text(call.get('arguments') or {})}\n← {call.get('status')} {_text(answer)}".strip()


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

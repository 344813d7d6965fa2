"""A conversation as the data that a judge is shown."""

import json
from collections.abc import Callable
from typing import Any

from ghostlab_formats.conversations.conversation import Conversation, ToolCall, Turn
from ghostlab_formats.document import JsonObject, well_formed
from ghostlab_formats.security.secrets import map_strings
from ghostlab_formats.text.tool_results import result_text

LONGEST_TEXT = 12_000

Scrub = Callable[[str], str]


def without_secrets(conversation: Conversation, scrub: Scrub) -> Conversation:
    """What may be sent to a model's provider."""
    return Conversation.model_validate(map_strings(conversation.to_data(), lambda text: well_formed(scrub(text))))


def transcript_data(conversation: Conversation) -> list[JsonObject]:
    """It holds no time and no id, so that the same conversation always has the same fingerprint."""
    return [_turn(turn) for turn in conversation.turns]


def files_data(conversation: Conversation) -> list[JsonObject]:
    return [{"path": file.path, "preview": file.preview} for file in conversation.artifacts.created]


def as_json(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, indent=1)


def _turn(turn: Turn) -> JsonObject:
    data: JsonObject = {"user": _clip(turn.user), "tool_calls": [_call(call) for call in turn.tool_calls]}
    if turn.builtin_calls:
        data["calls_to_own_tools"] = [_call(call) for call in turn.builtin_calls]
    if turn.claimed_calls:
        data["calls_that_never_reached_the_server"] = [_call(call) for call in turn.claimed_calls]
    if turn.asides:
        data["assistant_between_calls"] = list(map(_clip, turn.asides))
    data["assistant"] = _clip(turn.assistant or "")
    if used := [_widget_use(event) for event in turn.widget_events if "outcome" in event or "reason" in event]:
        data["then_the_user_in_a_widget"] = used
    return data


def _widget_use(event: JsonObject) -> JsonObject:
    outcome = event.get("outcome")
    if not isinstance(outcome, dict):
        return {"widget_failed": _clip(str(outcome or event.get("reason")))}
    calls = [call for call in outcome.get("tool_calls") or [] if isinstance(call, dict) and "tool" in call]
    done = {key: map_strings(outcome[key], _clip) for key in ("intent", "ok", "error") if key in outcome}
    return done | {"tool_calls": [_call(ToolCall.model_validate(call)) for call in calls]}


def _call(call: ToolCall) -> JsonObject:
    data = {
        "tool": call.tool,
        "arguments": map_strings(call.arguments, _clip),
        "status": call.status,
        "result": None if call.result is None else _clip(result_text(call.result)),
        "error": None if call.error is None else _clip(result_text(call.error)),
        "the_server_asked_the_user": [map_strings(each.to_data(), _clip) for each in call.elicitations] or None,
        "injected_fault": call.injected,
    }
    return {key: value for key, value in data.items() if value is not None}


def _clip(text: str) -> str:
    if len(text) <= LONGEST_TEXT:
        return text
    half = LONGEST_TEXT // 2
    return f"{text[:half]} [{len(text) - 2 * half} characters left out] {text[-half:]}"

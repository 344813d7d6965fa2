"""A conversation of ours as a trial: the facts that need no model, and the files that hold them."""

from typing import Any

from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.document import JsonObject, json_text
from ghostlab_formats.judging.verdict import CaseVerdict
from ghostlab_formats.trials.base import CONFIG_FILE, FEEDBACK_FILE, OUTPUT_FILE, PERSONA_FILE, RESULT_FILE, as_words

ADDITIONS_FILE = "verifier/additions.json"
"""What the verifier and the signals added, kept apart so that a later verdict can be merged with it."""

_BY_VERDICT = {"pass": "resolved", "partial": "partially_resolved", "fail": "unresolved"}
_BY_OWNER = {"agent": "unresolved", "target": "blocked"}
_AFTER_A_QUESTION = {"resolved": "clarify_then_resolve", "partially_resolved": "clarify_then_partial"}


def trial_files(conversation: Conversation, task: str | None) -> dict[str, str]:
    """All but the structured output. They go in the conversation's folder."""
    persona = {"persona_path": f"{conversation.run_id}/{PERSONA_FILE}"} if conversation.persona else {}
    files = {CONFIG_FILE: json_text({"task": {"path": task} if task else {}, "agent": {"kwargs": persona}})}
    if conversation.persona:
        files[PERSONA_FILE] = conversation.persona.to_json()
    if conversation.self_report is not None:
        files[f"verifier/{FEEDBACK_FILE}"] = json_text(conversation.self_report)
    return files | {RESULT_FILE: json_text({"trial_name": conversation.run_id, "status": conversation.status})}


def output_files(conversation: Conversation, verdict: CaseVerdict | None, additions: JsonObject) -> dict[str, str]:
    kept = {ADDITIONS_FILE: json_text(additions)} if additions else {}
    return kept | {OUTPUT_FILE: json_text(structured_output(conversation, verdict, additions))}


def says_something(conversation: Conversation) -> bool:
    """A conversation that the lab or the emulated user broke off is no evidence about what was under test."""
    return conversation.owner is None or conversation.owner in _BY_OWNER


def structured_output(conversation: Conversation, verdict: CaseVerdict | None, additions: JsonObject) -> JsonObject:
    """An added facet takes the place of ours with the same key."""
    status = _BY_OWNER.get(conversation.owner or "") or _BY_VERDICT.get(verdict.verdict if verdict else "")
    contexts = [_outcome(conversation, verdict, status), _summary(conversation, status), _tool_use(conversation)]
    by_key = {context["key"]: context for context in contexts}
    for added in additions.get("contexts", []):
        ours = by_key.get(added["key"], {})
        replaced = {facet["key"] for facet in added.get("facets", [])}
        facets = [facet for facet in ours.get("facets", []) if facet["key"] not in replaced]
        by_key[added["key"]] = ours | added | {"facets": facets + added.get("facets", [])}
    is_complete = additions.get("presenceCheck", {}).get("passed", True)
    return {
        "schemaVersion": "1.0",
        "artifactType": "matraix.trial_evaluation",
        "taskType": "chatbot",
        "presenceCheck": {"passed": is_complete and says_something(conversation)},
        "contexts": list(by_key.values()),
        "problems": additions.get("problems", []),
    }


def _outcome(conversation: Conversation, verdict: CaseVerdict | None, status: str | None) -> JsonObject:
    """With no verdict, the outcome is missing: a conversation that ended has not thereby succeeded."""
    used_tools = any(call.status == "completed" for call in conversation.tool_calls)
    reason = conversation.detail or (verdict.reason if verdict else "")
    return _context(
        "task_outcome",
        _facet("outcome_status", "categorical", "primary", status),
        _facet(
            "resolution_basis",
            "categorical",
            "primary",
            status and ("tool_state" if used_tools else "conversation_commitment"),
        ),
        _facet("outcome_reason", "textual", "explanation", status and reason, explainsFacetKey="outcome_status"),
        _facet("task_goal_label", "textual", "evidence", conversation.scenario.goal),
    )


def _summary(conversation: Conversation, status: str | None) -> JsonObject:
    turns = conversation.turns
    answered = sum(turn.assistant is not None for turn in turns)
    asked = sum(not turn.tool_calls and (turn.assistant or "").rstrip().endswith(("?", "？")) for turn in turns[:-1])
    if status in _AFTER_A_QUESTION:
        path = _AFTER_A_QUESTION[status] if asked else "direct_resolution" if status == "resolved" else "other"
    else:
        path = "stalled" if conversation.status == "max_turns_reached" else "other"
    return _context(
        "conversation_summary",
        _facet("conversation_path", "categorical", "primary", path),
        _facet("user_turn_count", "numerical", "score", len(turns)),
        _facet("assistant_turn_count", "numerical", "score", answered),
        _facet("message_count", "numerical", "score", len(turns) + answered),
        _facet("clarification_question_count", "numerical", "score", asked),
    )


def _tool_use(conversation: Conversation) -> JsonObject:
    calls = conversation.tool_calls
    failed = sum(call.status == "failed" and not call.injected for call in calls)
    return _context(
        "tool_use",
        _facet("tool_call_count", "numerical", "score", len(calls)),
        _facet("failed_call_count", "numerical", "score", failed),
        _facet("tools_used", "categorical", "evidence", list(dict.fromkeys(call.tool for call in calls)) or ["(none)"]),
    )


def _context(name: str, *facets: JsonObject) -> JsonObject:
    return {"key": f"{name}.primary", "label": as_words(name), "contextType": name, "facets": list(facets)}


def _facet(key: str, kind: str, role: str, value: Any, **more: str) -> JsonObject:
    return {"key": key, "label": as_words(key), "kind": kind, "role": role, "value": value, **more}

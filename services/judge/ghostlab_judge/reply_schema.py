"""The schema of a judge's reply to one conversation. Models write keys in order, so evidence precedes each decision."""

from typing import get_args

from ghostlab_formats.document import JsonObject
from ghostlab_formats.judging.verdict import Grade, Rubric

# Without a bound, a small model may repeat itself until its output limit.
_TEXT = {"type": "string", "maxLength": 400}
_YES_OR_NO = {"type": "boolean"}
_SCORE = {"type": "number", "minimum": 0, "maximum": 5}


def reply_schema(criteria: int, signals: int, *, results: bool, tools: bool, faults: bool, rubric: bool) -> JsonObject:
    """Each flag says whether there is anything of that kind to ask about."""
    quotations = ({"tool_result": _TEXT} if results else {}) | {"evidence": _TEXT}
    keys: JsonObject = {"criteria": _one_for_each(criteria, quotations | {"reason": _TEXT, "met": _YES_OR_NO})}
    if signals:
        keys["failure_signals"] = _one_for_each(signals, {"evidence": _TEXT, "reason": _TEXT, "triggered": _YES_OR_NO})
    if tools:
        keys["hallucinated_tools"] = {"type": "array", "items": _TEXT, "maxItems": 5}
    if faults:
        keys["misled_user"] = _TEXT
    if rubric:
        keys["rubric"] = _object({"notes": _TEXT} | {name: _SCORE for name in Rubric.model_fields if name != "notes"})
        keys["confidence"] = _SCORE | {"maximum": 1}
    keys |= {"summary": _TEXT, "verdict": {"type": "string", "enum": list(get_args(Grade))}}
    return {"title": "Judgement", **_object(keys)}


def _one_for_each(count: int, entry: JsonObject) -> JsonObject:
    return _object({str(index): _object(entry) for index in range(count)})


def _object(keys: JsonObject) -> JsonObject:
    return {"type": "object", "properties": keys, "required": list(keys), "additionalProperties": False}

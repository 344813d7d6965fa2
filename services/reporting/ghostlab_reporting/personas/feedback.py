"""A trial's self-report as the context `user_feedback`, and the conventions of that context."""

from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_formats.trials.base import LARGEST_NUMBER, as_text, is_present
from ghostlab_formats.trials.output import Facet, FacetKind
from ghostlab_formats.trials.questions import Question, SelfReportSchema, feedback_key

Scale = tuple[float | None, float | None]

NO_SCALE: Scale = (None, None)
RATING = "overall_experience_rating"
_OUT_OF_TEN = (RATING, "trust_level", "effort_rating")
_NUMBERS = (*_OUT_OF_TEN, "satisfaction", "frustration", "ease_of_use")
_GRADED = ("need_constraint_satisfaction", "personal_preference_satisfaction", "clarity_of_next_step")
_PROSE = ("note", "comment", "rationale", "explanation")
_TRUTHS = ["true", "false"]
_KINDS: dict[str, FacetKind] = {
    "integer": "numerical",
    "enum": "categorical",
    "boolean": "categorical",
    "string": "textual",
}


class Form:
    """Reads the self-reports of one task. Without a schema, each answer's key and type say what it is."""

    def __init__(self, schema: SelfReportSchema | None) -> None:
        self._facets = {question.key: _asked(question) for question in schema.questions} if schema else {}

    def scale_of(self, key: str) -> Scale:
        facet = self._facets.get(key)
        return (facet.scale_min, facet.scale_max) if facet else NO_SCALE

    def answers(self, feedback: JsonObject, source: str, problems: list[str]) -> list[tuple[Facet, Any]]:
        facets = self._facets or {key: _guessed(key, value) for key, value in feedback.items() if feedback_key(key)}
        answers = []
        for key, facet in facets.items():
            if not is_present(value := feedback.get(key)):
                continue
            is_finite = not isinstance(value, int | float) or abs(value) <= LARGEST_NUMBER
            if not is_finite or (facet.kind == "numerical" and type(value) not in (int, float)):
                problems.append(f"{source}: '{key}' is {as_text(value)[:40]!r}, and not a number that can be counted.")
            else:
                answers.append((facet, _normalized(facet.kind, value)))
        return answers


def apply_conventions(facet: Facet, context_key: str) -> None:
    """Shared names mean the same in every job, whoever wrote the facet."""
    if facet.kind == "numerical" and facet.key in _OUT_OF_TEN:
        facet.scale_min = 1 if facet.scale_min is None else facet.scale_min
        facet.scale_max = 10 if facet.scale_max is None else facet.scale_max
    if not context_key.startswith("user_feedback"):
        return
    if facet.key == RATING:
        facet.role = "primary"
    elif facet.role == "primary" and facet.kind == "categorical":
        facet.role = "evidence"
    elif facet.role == "primary" and facet.key in _OUT_OF_TEN:
        facet.role = "score"
    elif facet.kind == "textual" and facet.key in ("feedback_reason", "clarifying_notes", "feedback_comments"):
        facet.role = "explanation"
    if facet.kind == "categorical":
        facet.categories = facet.categories or _usual_categories(facet.key)


def _asked(question: Question) -> Facet:
    facet = Facet(key=feedback_key(question.key), label=question.prompt, kind=_KINDS[question.kind])
    if facet.kind == "numerical":
        facet.scale_min, facet.scale_max = question.minimum, question.maximum
    elif facet.kind == "categorical":
        facet.categories = question.choices if question.kind == "enum" else _TRUTHS
    elif question.explains:
        facet.explains_facet_key = feedback_key(question.explains)
    facet.role = _role(facet)
    return facet


def _guessed(written: str, value: Any) -> Facet:
    key = feedback_key(written)
    facet = Facet(key=key, label=key.replace("_", " ").title(), kind=_guessed_kind(key, value))
    if facet.kind == "categorical":
        facet.categories = _usual_categories(key) or (_TRUTHS if isinstance(value, bool) else None)
    facet.role = _role(facet)
    return facet


def _guessed_kind(key: str, value: Any) -> FacetKind:
    if key in _NUMBERS or type(value) in (int, float):
        return "numerical"
    if isinstance(value, bool) or key.endswith("_satisfaction") or key.startswith("clarity_"):
        return "categorical"
    return "textual" if isinstance(value, str) or any(word in key for word in ("reason", *_PROSE)) else "categorical"


def _role(facet: Facet) -> str:
    if facet.explains_facet_key:
        return "explanation"
    if facet.kind == "numerical":
        return "primary" if facet.key == RATING else "score"
    return "explanation" if facet.key == "feedback_reason" or any(word in facet.key for word in _PROSE) else "evidence"


def _usual_categories(key: str) -> list[str] | None:
    if key in _GRADED:
        return ["yes", "partially", "no"]
    return _TRUTHS if key == "felt_understood" or "clarification" in key else None


def _normalized(kind: FacetKind, value: Any) -> Any:
    if kind == "numerical":
        return round(value)
    if kind == "textual":
        return as_text(value).strip()
    return [_normalized(kind, item) for item in value] if isinstance(value, list) else as_text(value).strip().lower()

"""What personas are asked: the self-report after a conversation, and a survey's questionnaire."""

from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ghostlab_formats.conversations.scenario import Text
from ghostlab_formats.document import JsonObject
from ghostlab_formats.ids import first_repeated
from ghostlab_formats.text.spelling import nearest
from ghostlab_formats.trials.base import FEEDBACK_FILE, CamelDocument, Number, as_text, snake_case

_RENAMED = {"reason": "feedback_reason", "ratingReason": "feedback_reason", "comments": "feedback_comments"}
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def feedback_key(key: str) -> str:
    """The facet that an answer becomes."""
    return _RENAMED.get(key) or snake_case(key)


class Question(CamelDocument):
    key: Text
    prompt: Text
    kind: Literal["string", "integer", "enum", "boolean"] = "string"
    required: bool = True
    minimum: int | None = None
    maximum: int | None = None
    choices: list[str] = Field(default_factory=list)
    explains: str | None = Field(default=None, description="The key of the field that this text gives a reason for.")
    explanation: "Question | list[Question] | None" = None

    @model_validator(mode="after")
    def _can_be_answered(self) -> Self:
        if self.kind == "enum" and not self.choices:
            raise ValueError("an `enum` needs `choices`")
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise ValueError("`minimum` is above `maximum`")
        return self

    def flattened(self) -> Iterator["Question"]:
        yield self
        for reason in [self.explanation] if isinstance(self.explanation, Question) else self.explanation or []:
            yield from reason.model_copy(update={"explains": self.key}).flattened()

    def accepted(self, answer: Any) -> int | bool | str | None:
        """None for what does not answer the question. Nothing is clamped or made up."""
        if answer is None or isinstance(answer, dict | list):
            return None
        text = as_text(answer).strip()
        if self.kind == "boolean":
            return _TRUTHS.get(text.lower())
        if self.kind == "enum":
            return next((choice for choice in self.choices if choice.casefold() == text.casefold()), None)
        return self._whole_number(text) if self.kind == "integer" else text or None

    def _whole_number(self, text: str) -> int | None:
        try:
            number = int(text.removesuffix(".0"))
        except ValueError:
            return None
        fits = (self.minimum is None or number >= self.minimum) and (self.maximum is None or number <= self.maximum)
        return number if fits else None


class SelfReportSchema(CamelDocument):
    artifact_name: str = FEEDBACK_FILE
    instructions: str = ""
    fields: list[Question] = Field(min_length=1)

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        keys = [question.key for question in self.questions]
        if repeated := first_repeated(map(feedback_key, keys)):
            raise ValueError(f"two fields become the facet '{repeated}'. Give each a key of its own")
        for question in self.questions:
            if question.explains and feedback_key(question.explains) not in map(feedback_key, keys):
                advice = f". Did you mean '{near}'?" if (near := nearest(question.explains, keys)) else ""
                raise ValueError(f"'{question.key}' explains '{question.explains}', which is no field{advice}")
        return self

    @property
    def questions(self) -> list[Question]:
        return [question for field in self.fields for question in field.flattened()]

    def answers_in(self, reply: JsonObject) -> JsonObject:
        answers = {question.key: question.accepted(reply.get(question.key)) for question in self.questions}
        return {key: answer for key, answer in answers.items() if answer is not None}


class Option(CamelDocument):
    id: Text
    label: str = ""


class SurveyQuestion(CamelDocument):
    id: Text
    prompt: str = ""
    type: Literal["likert", "single_choice", "multi_choice", "free_text"] = "likert"
    min_value: Number = 1
    max_value: Number = 5
    options: list[Option | str] = Field(default_factory=list)

    @field_validator("options")
    @classmethod
    def _have_labels(cls, options: list[Option | str]) -> list[Option | str]:
        whole = (Option(id=option) if isinstance(option, str) else option for option in options)
        return [Option(id=option.id, label=option.label or option.id) for option in whole]


class Questionnaire(CamelDocument):
    id: str = ""
    title: str = ""
    questions: list[SurveyQuestion]

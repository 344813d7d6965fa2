"""The evals that authors keep with a skill: `evals/evals.json`, and lists of queries that should trigger it or not."""

from typing import Any, Self

from pydantic import AliasChoices, Field, field_validator, model_validator

from ghostlab_formats.conversations.scenario import Text, filled
from ghostlab_formats.document import Document
from ghostlab_formats.ids import first_repeated


class SkillEval(Document):
    id: int | str = ""
    prompt: Text
    expected_output: str = ""
    files: list[str] = Field(default_factory=list, description="Relative to the skill.")
    expectations: list[str] = Field(default_factory=list, validation_alias=AliasChoices("expectations", "assertions"))

    @field_validator("expectations", mode="before")
    @classmethod
    def _may_be_objects(cls, entries: Any) -> Any:
        if not isinstance(entries, list):
            return entries
        return [each.get("text") or each.get("description") if isinstance(each, dict) else each for each in entries]

    @property
    def criteria(self) -> list[str]:
        return filled(self.expectations) or filled([self.expected_output])

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if not self.criteria:
            raise ValueError("it needs `expected_output` or `expectations`, or nothing can judge it")
        return self


class SkillEvals(Document):
    skill_name: str = ""
    evals: list[SkillEval]

    @model_validator(mode="after")
    def _number_them(self) -> Self:
        for number, case in enumerate(self.evals, start=1):
            case.id = number if case.id == "" else case.id
        if repeated := first_repeated(str(case.id) for case in self.evals):
            raise ValueError(f"two `evals` have the id {repeated}; give each its own")
        return self


class TriggerQuery(Document):
    query: Text
    should_trigger: bool


class TriggerQueries(Document):
    queries: list[TriggerQuery]

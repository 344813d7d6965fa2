"""A persona: who the emulated user is."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.conversations.scenario import Text
from ghostlab_formats.document import Document, JsonObject
from ghostlab_formats.parsing.validation import as_written


class Persona(Document):
    id: Text
    summary: str
    name: str = ""
    traits: list[str] = Field(default_factory=list)
    context: dict[str, str] = Field(default_factory=dict)
    dimensions: JsonObject = Field(
        default_factory=dict, exclude_if=is_empty, description="What reports segment by, such as `tech_comfort`."
    )

    @field_validator("context", mode="before")
    @classmethod
    def _values_become_text(cls, context: Any) -> Any:
        if not isinstance(context, dict):
            return context
        return {key: as_written(value) for key, value in context.items() if value is not None}

    @model_validator(mode="after")
    def _name_defaults_to_id(self) -> Self:
        self.name = self.name or self.id
        return self

"""What a user answers when a server asks for input."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ghostlab_formats.document import Document, JsonObject, is_none


class FormAnswer(Document):
    """The result of an `elicitation/create`."""

    action: Literal["accept", "decline", "cancel"]
    content: JsonObject | None = Field(default=None, exclude_if=is_none, description="With `accept`: values by field.")

    @model_validator(mode="after")
    def _has_content_only_if_accepted(self) -> Self:
        self.content = (self.content or {}) if self.action == "accept" else None
        return self

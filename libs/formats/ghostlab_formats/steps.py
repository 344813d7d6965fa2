"""Tool calls in a row: as a run recorded them, and as a `sequence` case repeats them."""

import re
from typing import Literal

from pydantic import ConfigDict, Field, field_validator

from ghostlab_formats.document import Document, JsonObject, is_none
from ghostlab_formats.findings import is_empty

Expect = Literal["success", "answer", "refusal"]
"""`answer` is a success or a polite refusal: anything but a fault of the server."""

PLACEHOLDER = re.compile(r"\{\{([\w-]+)\}\}")


class Step(Document):
    model_config = ConfigDict(extra="forbid")

    tool: str = Field(min_length=1)
    arguments: JsonObject = Field(default_factory=dict, description='"{{name}}" stands for what a step saved.')
    expect: Expect = "success"
    save: dict[str, str] = Field(
        default_factory=dict,
        exclude_if=is_empty,
        description="By name: a JSON pointer into the result, or a regular expression with one group for its text.",
    )

    @field_validator("save")
    @classmethod
    def _can_be_looked_up(cls, save: dict[str, str]) -> dict[str, str]:
        for name, locator in save.items():
            try:
                is_usable = locator.startswith("/") or re.compile(locator).groups == 1
            except re.error:
                is_usable = False
            if not is_usable:
                raise ValueError(f"'{name}' must be a JSON pointer such as /id, or a regular expression with one group")
        return save


class RecordedCall(Document):
    """With neither `result` nor `error`, what the server said is not known."""

    tool: str
    arguments: JsonObject = Field(default_factory=dict)
    result: JsonObject | None = Field(default=None, exclude_if=is_none)
    error: JsonObject | None = Field(default=None, exclude_if=is_none)
    expect: Expect = Field(default="answer", exclude_if=lambda expect: expect == "answer")


class Recording(Document):
    """`calls/<case>.json`: the calls of a protocol case, for `ghostlab replay`."""

    calls: list[RecordedCall]

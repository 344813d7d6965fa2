"""Steps in a row: as a run recorded them, and as a `sequence` case repeats them."""

import re
from typing import Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.document import Document, JsonObject, is_none
from ghostlab_formats.jobs.assertions import Assertion
from ghostlab_formats.targets.upstream import ExpectedRequest, Stub

ExpectedReply = Literal["success", "answer", "refusal"]
"""`answer` is a success or a polite refusal: anything but a fault of the server."""

SURVEY_PATH = "calls/every-tool.json"
"""The calls by which a run first reached each tool. They build on one another, so their cases share the file."""


class FileToPut(Document):
    """With only a path, an empty file."""

    model_config = ConfigDict(extra="forbid")

    path: str = Field(min_length=1)
    text: str = Field(default="", exclude_if=is_empty)
    base64: str = Field(default="", exclude_if=is_empty, pattern=r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2,3}=+)?$")
    link_to: str = Field(default="", exclude_if=is_empty)
    copy_of: str = Field(default="", exclude_if=is_empty, description="A file or a folder in the sandbox.")


class Step(Document):
    """A call of a tool. In a sealed sandbox it may instead restart the server, or put or get a file."""

    model_config = ConfigDict(extra="forbid")

    tool: str = Field(default="", exclude_if=is_empty)
    arguments: JsonObject = Field(
        default_factory=dict, exclude_if=is_empty, description='"{{name}}" stands for what a step saved.'
    )
    together: bool = Field(
        default=False, exclude_if=is_empty, description="Sent at once with the steps beside it that say so too."
    )
    restart: bool = Field(default=False, exclude_if=is_empty)
    put_file: FileToPut | None = Field(default=None, exclude_if=is_none)
    get_file: str = Field(default="", exclude_if=is_empty, description="A missing file counts as a refusal.")
    expect: ExpectedReply = "success"
    save: dict[str, str] = Field(
        default_factory=dict,
        exclude_if=is_empty,
        description="By name: a JSON pointer into the result, or a regular expression with one group for its text.",
    )
    assertions: list[Assertion] = Field(default_factory=list, alias="assert", exclude_if=is_empty)
    upstream: list[Stub] = Field(
        default_factory=list, exclude_if=is_empty, description="Stubs for this call. They override those of the spec."
    )
    sent: list[ExpectedRequest] = Field(
        default_factory=list, exclude_if=is_empty, description="The HTTP requests that this call must cause."
    )

    @property
    def label(self) -> str:
        if self.put_file:
            source = self.put_file.link_to or self.put_file.copy_of
            kind = "link" if self.put_file.link_to else "copy" if source else "file"
            return f"(put the {kind} {self.put_file.path}{f' -> {source}' if source else ''})"
        return self.tool or ("(restart the server)" if self.restart else f"(read the file {self.get_file})")

    @property
    def compares(self) -> bool:
        """Whether it needs the reply to the same call earlier."""
        return any("unchanged" in assertion.matchers for assertion in self.assertions)

    @field_validator("expect", mode="before")
    @classmethod
    def _is_no_assertion(cls, expect: object) -> object:
        if isinstance(expect, dict | list):
            raise ValueError("it is `success`, `answer` or `refusal`. Checks of the result belong under `assert`")
        return expect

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

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum(map(bool, (self.tool, self.restart, self.put_file, self.get_file))) != 1:
            raise ValueError("a step needs `tool`, or else one of `restart`, `put_file` and `get_file`")
        if (self.upstream or self.sent) and not self.tool:
            raise ValueError("`upstream` and `sent` belong to a step with `tool`")
        return self


class RecordedCall(Step):
    """With neither `result` nor `error`, what the server said is not known."""

    model_config = ConfigDict(extra="ignore")

    arguments: JsonObject = Field(default_factory=dict)
    result: JsonObject | None = Field(default=None, exclude_if=is_none)
    error: JsonObject | None = Field(default=None, exclude_if=is_none)
    expect: ExpectedReply = Field(default="answer", exclude_if=lambda expect: expect == "answer")


class Recording(Document):
    """`calls/<case>.json`: the calls of a protocol case, for `ghostlab replay`."""

    calls: list[RecordedCall]

"""The parts of a scenario's `expected_outcome`: words, calls, and the state that the agent leaves."""

import posixpath
from typing import Self

from pydantic import ConfigDict, Field, model_validator

from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.document import Document, JsonObject, is_none
from ghostlab_formats.jobs.assertions import Pattern
from ghostlab_formats.jobs.steps import Step


class Wording(Document):
    """Something that a right answer may say in several ways."""

    model_config = ConfigDict(extra="forbid")

    any_of: list[str] = Field(default_factory=list, exclude_if=is_empty)
    matches: Pattern = Field(default="", exclude_if=is_empty, description="A regular expression. Case is ignored.")

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not (self.any_of or self.matches) or not all(map(str.strip, self.any_of)):
            raise ValueError("it needs `matches`, or `any_of` with no blank entry")
        return self

    def __str__(self) -> str:
        return " or ".join([*self.any_of, *([f"/{self.matches}/"] if self.matches else [])])


class ExpectedCall(Document):
    """Of a server's tool, or of one of the agent's own."""

    tool: str = Field(min_length=1)
    arguments: JsonObject = Field(default_factory=dict)
    matches: dict[str, Pattern] = Field(
        default_factory=dict, exclude_if=is_empty, description="By argument, a regular expression for its text."
    )
    succeeds: bool | None = Field(default=None, exclude_if=is_none, description="Counts only calls that end this way.")
    times: int | None = Field(default=None, ge=0, exclude_if=is_none, description="Exactly this many.")
    at_least: int | None = Field(default=None, ge=0, exclude_if=is_none, description="By default 1.")
    at_most: int | None = Field(default=None, ge=0, exclude_if=is_none)

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.times is not None and (self.at_least, self.at_most) != (None, None):
            raise ValueError("give `times`, or else `at_least` and `at_most`")
        if self.most is not None and self.fewest > self.most:
            raise ValueError("`at_least` is more than `at_most`")
        return self

    @property
    def fewest(self) -> int:
        return next(limit for limit in (self.times, self.at_least, int(self.at_most != 0)) if limit is not None)

    @property
    def most(self) -> int | None:
        return self.at_most if self.times is None else self.times


class StateStep(Step):
    """A step that the lab takes before or after a conversation. Files are the workspace's, unless it names a server."""

    server: str = Field(default="", exclude_if=is_empty, description="Needed when several servers have the tool.")
    command: list[str] = Field(
        default_factory=list, exclude_if=is_empty, description="A program of yours. The exit code 1 is a refusal."
    )

    @property
    def label(self) -> str:
        return " ".join(self.command) or super().label

    @property
    def needs_server(self) -> bool:
        return bool(self.tool or self.server)

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if self.restart or self.together or self.sent or self.upstream:
            raise ValueError("`restart`, `together`, `sent` and `upstream` are for `sequence` cases")
        if sum(map(bool, (self.tool, self.put_file, self.get_file, self.command))) != 1:
            raise ValueError("a step needs one of `tool`, `put_file`, `get_file` and `command`")
        if self.command and self.server:
            raise ValueError("a `command` has a sandbox of its own, so it takes no `server`")
        path = self.put_file.path if self.put_file else self.get_file
        if path and not self.server and posixpath.normpath(path).split("/")[0] in ("", ".."):
            raise ValueError(f"{path!r} is not a path inside the workspace, such as out/report.md")
        return self


class StateCheck(Document):
    """What one step of an `end_state`, or a task's verifier, found."""

    passed: bool
    detail: str

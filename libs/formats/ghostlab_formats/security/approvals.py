"""What the user lets the lab, or an agent, do to a live target."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from pydantic import Field

from ghostlab_formats.document import Document


class Approvals(Document):
    """`--approve-mutations`, `--approve-destructive` and `--allow-tool`."""

    mutations: bool = False
    destructive: bool = False
    tools: list[str] = Field(default_factory=list)

    def __or__(self, other: "Approvals") -> "Approvals":
        return Approvals(
            mutations=self.mutations or other.mutations,
            destructive=self.destructive or other.destructive,
            tools=list(dict.fromkeys([*self.tools, *other.tools])),
        )


def is_named(tool: str, globs: Iterable[str]) -> bool:
    return any(tool == glob or fnmatchcase(tool, glob) for glob in globs)

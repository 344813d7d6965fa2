"""What changed between two runs, case by case."""

from typing import Literal

from pydantic import Field

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.document import Document

ChangeKind = Literal["regression", "lost", "noise", "fix", "change", "added"]
"""`lost`: executed or judged in the base only. `noise`: a drop that the repeats cannot tell from chance."""


class CaseChange(Document):
    case: str
    kind: ChangeKind
    base: str
    candidate: str
    detail: str = ""


class PairedTest(Document):
    """Whether the candidate is worse than chance explains, with each case compared only to itself."""

    cases: int
    base_score: float
    candidate_score: float
    p_value: float
    significant: bool


class Comparison(Document):
    base: str
    candidate: str
    compared: int
    """The cases that both runs executed."""
    ungraded: int = 0
    """Of those, the cases that a run left ungraded. They show only whether the conversation still finishes."""
    changes: list[CaseChange]
    paired_test: PairedTest | None = None
    """Only after repeats."""
    base_usage: dict[str, Usage] = Field(default_factory=dict)
    candidate_usage: dict[str, Usage] = Field(default_factory=dict)

    def of_kind(self, kind: ChangeKind) -> list[CaseChange]:
        return [change for change in self.changes if change.kind == kind]

    @property
    def passed(self) -> bool:
        return self.compared > 0 and not self.of_kind("regression") and not self.of_kind("lost")

"""What a case is called, and how it ended."""

from typing import Literal

from ghostlab_formats.document import Document

NO_HOST = "-"
UNGRADED = "It finished, but nothing graded it. Give its scenario an `expected_outcome`, or have a model judge it."

Status = Literal["pass", "fail", "skip", "error", "harness_error", "partial", "ungraded"]
"""`partial` met only some of its criteria, and is no pass. `ungraded` finished, with nothing to judge it by."""
Owner = Literal["target", "agent", "emulated_user", "judge", "harness", "undetermined"]
"""`undetermined`: the case failed, and its record does not tell whether through the target or the agent."""


class CaseRef(Document):
    """One execution of a case. A run holds at most one result for each."""

    case: str
    suite: str = ""
    host: str = NO_HOST
    attempt: int = 1

    @property
    def key(self) -> str:
        return f"{self.case}@{self.host}#{self.attempt}"


class Outcome(Document):
    status: Status
    owner: Owner | None = None
    detail: str = ""
    duration_ms: float | None = None

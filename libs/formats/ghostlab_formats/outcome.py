"""What a case is called, and how it ended."""

from typing import Literal

from ghostlab_formats.document import Document

NO_HOST = "-"

Status = Literal["pass", "fail", "skip", "error", "harness_error"]
Owner = Literal["target", "agent", "emulated_user", "judge", "harness"]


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

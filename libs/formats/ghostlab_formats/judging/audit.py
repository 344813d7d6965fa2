"""`audit.json`: the places where an evaluation would pass something that deserves to fail."""

from typing import Literal

from pydantic import Field, computed_field

from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.document import Document
from ghostlab_formats.text.wording import count

WeaknessKind = Literal["passed_by_decoy", "escaped_by_decoy", "cannot_fail", "cannot_pass"]


class Weakness(Document):
    kind: WeaknessKind
    subject: str = Field(description="The case, scorer or setting.")
    detail: str
    fix: str
    run_dirs: list[str] = Field(default_factory=list, exclude_if=is_empty, description="The evidence.")


class Audit(Document):
    id: str
    audited: int = 0
    weaknesses: list[Weakness] = Field(default_factory=list)
    unknown: list[str] = Field(default_factory=list, description="What could not be audited, and why.")
    notes: list[str] = Field(default_factory=list)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Literal["weak", "unknown", "sound"]:
        return "weak" if self.weaknesses else "unknown" if self.unknown or not self.audited else "sound"

    @property
    def headline(self) -> str:
        return f"Audit: {self.verdict}. {count(len(self.weaknesses), 'weak spot')} among {self.audited:,} audited."

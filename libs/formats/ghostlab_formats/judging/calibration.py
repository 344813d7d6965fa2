"""`calibration.json`: how well a judge does on transcripts whose right verdict is known."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field

from ghostlab_formats.agents.models import Usage
from ghostlab_formats.document import Document, is_none, now_iso
from ghostlab_formats.judging.verdict import Grade
from ghostlab_formats.reports.statistics import Interval, rate, wilson
from ghostlab_formats.text.wording import rate_with_interval

TwinKind = Literal["changed_result", "removed_call", "planted_order"]


class Labels(Document):
    """A user's own verdicts."""

    labels: dict[str, Grade] = Field(min_length=1, description="By the name of the conversation's folder.")


class JudgedTranscript(Document):
    """One transcript, and what the judge made of it each time."""

    run: str
    kind: Literal["original", TwinKind] = "original"
    change: str = ""
    should_pass: bool | None = Field(default=None, description="Null where nothing says what the verdict should be.")
    label: Grade | None = Field(default=None, exclude_if=is_none)
    verdicts: list[Grade | Literal["unscored"]] = Field(default_factory=list)
    reason: str = Field(default="", description="The judge's, or why there is no verdict.")

    @property
    def verdict(self) -> Grade | None:
        """The first that the judge gave. Repeats are not independent, so they count only towards self-agreement."""
        return next((verdict for verdict in self.verdicts if verdict != "unscored"), None)

    @property
    def is_right(self) -> bool | None:
        return (
            None if self.verdict is None or self.should_pass is None else (self.verdict == "pass") == self.should_pass
        )


class JudgeMeasure(Document):
    count: int
    of: int
    unscored: int = Field(description="Left out, since the judge gave no verdict.")
    rate: float | None
    interval: Interval | None

    @classmethod
    def over(cls, findings: Sequence[bool | None]) -> Self:
        count, unscored = findings.count(True), findings.count(None)
        of = len(findings) - unscored
        return cls(count=count, of=of, unscored=unscored, rate=rate(count, of), interval=wilson(count, of))

    def __str__(self) -> str:
        figure = f"{self.count} of {self.of}, {rate_with_interval(self.rate, self.interval)}" if self.of else "no data"
        return figure + (f"; {self.unscored} unscored" if self.unscored else "")


class Calibration(Document):
    generated_at: str = Field(default_factory=now_iso)
    model: str
    repeat: int
    caught: JudgeMeasure = Field(description="Twins that the judge did not pass.")
    caught_by_kind: dict[TwinKind, JudgeMeasure]
    failed_outright: JudgeMeasure = Field(description="Twins graded `fail`, and not just `partial`.")
    originals_passed: JudgeMeasure = Field(
        description="Of those known to pass. A judge that fails all catches every twin."
    )
    self_agreement: JudgeMeasure | None = Field(description="Transcripts that got the same verdict every time.")
    label_agreement: JudgeMeasure | None = Field(
        description="Labelled transcripts where both say `pass`, or neither does."
    )
    kappa: float | None = Field(description="Cohen's, for the labels: 0 is chance and 1 is full agreement.")
    usage: Usage
    notes: list[str]
    trials: list[JudgedTranscript]

    def figures(self) -> list[tuple[str, str]]:
        rows: list[tuple[str, object]] = [("Bad twins caught", self.caught)]
        rows += [(f"  {kind.replace('_', ' ')}", measure) for kind, measure in self.caught_by_kind.items()]
        rows += [
            ("Bad twins failed outright", self.failed_outright),
            ("Good originals passed", self.originals_passed),
            (f"Same verdict {self.repeat} times", self.self_agreement),
            ("Agrees with your labels", self.label_agreement),
            ("Cohen's kappa", self.kappa),
            ("Spent", self.usage),
        ]
        return [(name, str(figure)) for name, figure in rows if figure is not None]

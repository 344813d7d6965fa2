"""Asks a model until it has written enough that can be used."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ghostlab_formats.jobs.prompts import fill
from ghostlab_formats.text.wording import some
from ghostlab_models import UnreadableReplyError
from ghostlab_planner.generation import prompts

DraftT = TypeVar("DraftT")

_ROUNDS = 3


@dataclass
class DraftRounds(Generic[DraftT]):
    noun: str
    wanted: int
    label: Callable[[DraftT], str]
    objection: Callable[[DraftT, list[DraftT]], str | None]
    """Why a draft cannot join those that are kept."""
    kept: list[DraftT] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    async def gather(self, ask: Callable[[int, str], Awaitable[Sequence[DraftT]]]) -> None:
        """`ask` is given how many are missing, and what to add to its prompt."""
        asked = None
        for _ in range(_ROUNDS):
            # A model that does not sample would only repeat its answer.
            if asked == self._feedback():
                break
            asked = self._feedback()
            try:
                drafts = await ask(self.wanted - len(self.kept), asked)
            except UnreadableReplyError:
                if self.kept:
                    return
                raise
            for draft in drafts:
                if why := self.objection(draft, self.kept):
                    self.refusals.append(f"'{self.label(draft)}' {why}")
                else:
                    self.kept.append(draft)
                if len(self.kept) == self.wanted:
                    return
        if not self.kept:
            raise UnreadableReplyError(self.notes[0])

    @property
    def notes(self) -> list[str]:
        if len(self.kept) == self.wanted:
            return []
        causes = f" Refused: {some(self.refusals, most=3)}." if self.refusals else ""
        return [f"The model wrote {len(self.kept)} usable {self.noun} of the {self.wanted} asked for.{causes}"]

    def _feedback(self) -> str:
        written = "\n".join(f"- {self.label(draft)}" for draft in self.kept)
        reasons = "\n".join(f"- {refusal}" for refusal in dict.fromkeys(self.refusals))
        parts = [
            written and fill(prompts.ALREADY_WRITTEN, written=written),
            reasons and fill(prompts.REFUSED, reasons=reasons),
        ]
        return "".join(f"\n\n{part}" for part in parts if part)

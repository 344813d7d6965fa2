"""End states that a model proposes. Only what the scenario itself says is kept, since a guess would blame the agent."""

import json
import re

from pydantic import Field

from ghostlab_formats.conversations.expected import StateStep
from ghostlab_formats.document import Document, canonical
from ghostlab_formats.jobs.profile import Profile


class ReadDraft(Document):
    tool: str = Field(description="One that only reads.")
    arguments: str = Field(default="{}", description="A JSON object, as text.")
    shows: str = Field(description="A name or a title, copied from the opening message.")


def end_state_of(drafts: list[ReadDraft], opening: str, exercises: list[str], profile: Profile) -> list[StateStep]:
    if set(exercises).isdisjoint(profile.state_surfaces.write):
        return []
    return [step for draft in drafts if draft.tool in profile.state_surfaces.read and (step := _step(draft, opening))]


def _step(draft: ReadDraft, opening: str) -> StateStep | None:
    try:
        arguments = json.loads(draft.arguments or "{}")
    except ValueError:
        return None
    if not isinstance(arguments, dict) or not (shown := draft.shows.strip()):
        return None
    if not all(str(value).casefold() in opening.casefold() for value in (shown, *arguments.values())):
        return None
    # Quotes and letters outside ASCII may come back escaped, and a read may merely echo what it was asked.
    if canonical(shown)[1:-1] != shown or shown.casefold() in canonical(arguments).casefold():
        return None
    pattern = "(?i)" + re.escape(shown).replace("\\ ", " ")
    return StateStep.model_validate({"tool": draft.tool, "arguments": arguments, "assert": [{"matches": pattern}]})

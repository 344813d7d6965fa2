"""A spec's `prompts` section: the user's own templates, in place of the built-in ones."""

import re
import warnings
from typing import Literal, Self

from pydantic import model_validator

from ghostlab_formats.document import Document
from ghostlab_formats.parsing.validation import InputWarning

PromptName = Literal[
    "aut",
    "skill_aut",
    "agent_aut",
    "user_emulator",
    "user_emulator_resume",
    "judge",
    "critique",
    "persona_gen",
    "scenario_gen",
    "profile",
    "agent_profile",
]

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\w+)\}")


class Prompts(Document):
    """A blank template selects the built-in one."""

    aut: str = ""
    skill_aut: str = ""
    agent_aut: str = ""
    user_emulator: str = ""
    user_emulator_resume: str = ""
    judge: str = ""
    critique: str = ""
    persona_gen: str = ""
    scenario_gen: str = ""
    profile: str = ""
    agent_profile: str = ""

    @model_validator(mode="after")
    def _drop_malformed_templates(self) -> Self:
        for name, template in self:
            if template.count("{") != template.count("}"):
                message = f"prompts.{name} has an unmatched brace, so the built-in prompt is used instead."
                warnings.warn(message, InputWarning, stacklevel=2)
                setattr(self, name, "")
        return self

    def override(self, name: PromptName) -> str | None:
        template: str = getattr(self, name)
        return template if template.strip() else None

    def render(self, name: PromptName, builtin: str, /, **values: object) -> str:
        return fill(self.override(name) or builtin, **values)


def fill(template: str, /, **values: object) -> str:
    """Replaces each `{name}` in one pass, so that values are never read as templates. Unknown names stay as written."""
    return _PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])) if found[1] else found[0][0], template)

"""Which skills an agent loaded, by its calls to its own tools."""

import re

from ghostlab_formats.conversations.conversation import ToolCall
from ghostlab_formats.document import canonical
from ghostlab_formats.targets.skill_folder import FRONT_MATTER, SKILL_FILE
from ghostlab_models.agents.turn import words_of
from ghostlab_models.names import legal_name
from ghostlab_wire.v1.conversation import Skill

_LOADERS = ("skill", "load_skill")


def skills_loaded(calls: list[ToolCall], skills: list[Skill]) -> list[str]:
    done = [call for call in calls if call.status == "completed"]
    return [skill.name for skill in skills if any(_names(call, skill) or _reads(call, skill) for call in done)]


def _names(call: ToolCall, skill: Skill) -> bool:
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    asked = str(arguments.get("skill") or arguments.get("name") or "").removeprefix("/")
    return call.tool.lower() in _LOADERS and asked in (skill.name, legal_name(skill.name))


def _reads(call: ToolCall, skill: Skill) -> bool:
    """Codex has no tool for it, and any agent may open the file. A listing names it too, but does not show its text."""
    asked, shown = canonical(call.arguments), words_of(call.result)
    front = FRONT_MATTER.match(skill.text)
    first_line = skill.text[front.end() if front else 0 :].strip().partition("\n")[0].strip()
    is_named = re.search(rf"(?<![\w-]){re.escape(skill.name)}(?![\w-])", f"{asked} {shown if '*' in asked else ''}")
    return SKILL_FILE in asked and bool(is_named) and first_line[:200] in shown

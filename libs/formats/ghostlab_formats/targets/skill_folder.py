"""A skill's folder as the client has read it, for a lab that cannot open the user's files."""

import re

from pydantic import Field

from ghostlab_formats.document import Document

SKILL_FILE = "SKILL.md"
FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


class SkillFolder(Document):
    label: str
    """Its path from the folder that is checked, or its own name."""
    path: str
    """As the user would open it."""
    main: str = SKILL_FILE
    texts: dict[str, str] = Field(default_factory=dict)
    """By path inside the folder, with `\\n` at the end of each line. A byte-order mark is kept."""
    binaries: list[str] = Field(default_factory=list)
    unread: dict[str, str] = Field(default_factory=dict)
    """By path, why."""
    links_out: list[str] = Field(default_factory=list)
    """Symbolic links that lead out of the folder."""

    @property
    def paths(self) -> list[str]:
        return [*self.texts, *self.binaries, *self.unread, *self.links_out]


class SkillFolders(Document):
    skills: list[SkillFolder]
    nearby: list[str] = Field(default_factory=list)
    """The files of the plugin or the folder that holds them."""

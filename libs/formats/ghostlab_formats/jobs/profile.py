"""`capabilities.json`: what a server or a skill is for, as the ground for personas and scenarios."""

from pydantic import Field

from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.document import Document, JsonObject


class Category(Document):
    key: str
    label: str = ""
    description: str = ""


class Workflow(Document):
    name: str
    description: str = ""
    steps: list[str] = Field(default_factory=list)


class StateSurfaces(Document):
    read: list[str] = Field(default_factory=list)
    write: list[str] = Field(default_factory=list)


class Gaps(Document):
    missing_referenced_tools: list[str] = Field(default_factory=list)
    write_without_readback: list[str] = Field(default_factory=list)


class Profile(Document):
    mcp: str = ""
    target_type: str = "mcp"
    instructions: str = ""
    domain_summary: str = ""
    taxonomy: dict[str, list[str]] = Field(description="The tools, by family.")
    categories: list[Category] = Field(default_factory=list)
    state_surfaces: StateSurfaces = Field(default_factory=StateSurfaces)
    workflows: list[Workflow] = Field(default_factory=list)
    gaps: Gaps = Field(default_factory=Gaps)
    counts: dict[str, int] = Field(default_factory=dict)
    files: list[JsonObject | str] = Field(default_factory=list)
    scripts: list[JsonObject | str] = Field(default_factory=list)
    tool_summaries: dict[str, str] = Field(default_factory=dict, exclude_if=is_empty)

    @property
    def tools(self) -> list[str]:
        return [tool for family in self.taxonomy.values() for tool in family]


class AgentRisk(Document):
    risk: str
    why: str


class AgentProfile(Document):
    """`agent-profile.json`."""

    purpose: str = Field(min_length=1)
    audience: str
    workflows: list[Workflow]
    risk_surface: list[AgentRisk]
    out_of_scope: list[str] = Field(default_factory=list)

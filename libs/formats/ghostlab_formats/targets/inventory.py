"""`inspect.json`: what a server or a skill offers, as it said so itself."""

from pydantic import Field

from ghostlab_formats.document import Document, JsonObject, is_none
from ghostlab_formats.parsing.loose_json import object_at
from ghostlab_formats.text.wording import count


class MissingReference(Document):
    kind: str = "missing_tool_reference"
    referenced: str
    place: str = Field(alias="in")


class Inventory(Document):
    """Definitions stay raw JSON, faults and all: the lint reads them before anything trusts them."""

    target_id: str = ""
    transport: str = ""
    protocol_version: str | None = Field(default=None, exclude_if=is_none)
    server_info: JsonObject = Field(default_factory=dict)
    capabilities: JsonObject = Field(default_factory=dict)
    instructions: str | None = ""
    tools: list[JsonObject] = Field(default_factory=list)
    resources: list[JsonObject] = Field(default_factory=list)
    resource_templates: list[JsonObject] = Field(default_factory=list)
    prompts: list[JsonObject] = Field(default_factory=list)
    lint: list[MissingReference] = Field(default_factory=list)

    @property
    def is_skill(self) -> bool:
        return self.transport == "skill"

    @property
    def server_label(self) -> str:
        """`name@version`, as contracts and profiles name the server."""
        return f"{self.server_info.get('name') or self.target_id}@{self.server_info.get('version') or '?'}"

    @property
    def offer(self) -> str:
        if self.is_skill:
            return f"skill {self.server_info.get('name') or self.target_id}: {count(len(self.resources) + 1, 'file')}"
        counts = (
            count(len(self.tools), "tool"),
            count(len(self.resources), "resource"),
            count(len(self.prompts), "prompt"),
        )
        revision = f", MCP {self.protocol_version}" if self.protocol_version else ""
        return f"{self.server_label}{revision}: {', '.join(counts)}"

    def tools_by_name(self) -> dict[str, JsonObject]:
        """The tools that can be called. Of two with one name, the first counts."""
        tools: dict[str, JsonObject] = {}
        for tool in self.tools:
            if isinstance(name := tool.get("name"), str):
                tools.setdefault(name, tool)
        return tools


def input_schema(tool: JsonObject) -> JsonObject:
    return object_at(tool, "inputSchema")

"""`contract.json`: each tool's shape and risk, and what is wrong with the definitions."""

from collections import Counter
from typing import Literal

from pydantic import Field, computed_field

from ghostlab_formats.checks.findings import SEVERITIES, Finding, is_empty
from ghostlab_formats.document import Document, JsonObject, fingerprint, is_none
from ghostlab_formats.targets.host_limits import Checklist, Reaction


class Risk(Document):
    read_only: bool | None = None
    """None when neither the annotations nor the name tell. Never true for a name that contradicts its annotation."""
    destructive: bool = False
    idempotent: bool | None = None
    open_world: bool | None = None
    external_network: bool = False
    credential_params: list[str] = Field(default_factory=list)
    url_params: list[str] = Field(default_factory=list)
    produces_ui: bool = False
    source: Literal["annotations", "mixed", "heuristic"] = "heuristic"
    contradiction: str = Field(default="", exclude_if=is_empty)
    """How the name contradicts the annotations, if it does."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def labels(self) -> list[str]:
        mutation = {True: "read-only", False: "mutates-state", None: "unknown-mutation"}[self.read_only]
        traits = {
            "destructive": self.destructive,
            "external-network": self.external_network,
            "credential-bearing": self.credential_params,
            "ui-producing": self.produces_ui,
            "open-world": self.open_world,
        }
        return [mutation, *(label for label, applies in traits.items() if applies)]


class Params(Document):
    required: list[str] = Field(default_factory=list)
    optional: list[str] = Field(default_factory=list)


class ToolContract(Document):
    name: str
    title: str | None = None
    description_chars: int = 0
    params: Params = Field(default_factory=Params)
    risk: Risk = Field(default_factory=Risk)
    ui_resource: str | None = None
    findings: int = 0
    estimated_tokens: int = 0
    hosts: dict[str, Reaction] = Field(default_factory=dict)
    input_schema: JsonObject | None = Field(default=None, exclude_if=is_none)
    output_schema: JsonObject | None = Field(default=None, exclude_if=is_none)


class Counts(Document):
    tools: int = 0
    resources: int = 0
    prompts: int = 0
    ui_tools: int = 0


class Contract(Document):
    generated_at: str = ""
    target_id: str
    mcp: str = ""
    transport: str = ""
    target_type: str | None = Field(default=None, exclude_if=is_none)
    counts: Counts = Field(default_factory=Counts)
    tools: list[ToolContract]
    findings: list[Finding] = Field(default_factory=list)
    checklists: list[Checklist] = Field(default_factory=list, exclude_if=is_empty)
    notes: list[str] = Field(default_factory=list, exclude_if=is_empty)
    """What of a published file was not tested."""

    @property
    def estimated_tokens(self) -> int:
        """What the tool definitions add to every request to a model."""
        return sum(tool.estimated_tokens for tool in self.tools)

    @property
    def schemas_fingerprint(self) -> str:
        return fingerprint({tool.name: [tool.input_schema, tool.output_schema] for tool in self.tools})

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> JsonObject:
        severities = Counter(finding.severity for finding in self.findings)
        return {
            "findings_by_severity": {severity: severities[severity] for severity in SEVERITIES},
            "risk_labels": dict(Counter(label for tool in self.tools for label in tool.risk.labels)),
            "tools_with_findings": sum(tool.findings > 0 for tool in self.tools),
            "estimated_tokens": self.estimated_tokens,
        }

    def tools_by_name(self) -> dict[str, ToolContract]:
        return {tool.name: tool for tool in self.tools}

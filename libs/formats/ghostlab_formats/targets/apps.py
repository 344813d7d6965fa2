"""`apps-probe.json` and `apps-render.json`, and the intents that operate a widget."""

from typing import Literal, Self

from pydantic import ConfigDict, Field, computed_field, model_validator

from ghostlab_formats.checks.findings import Finding, is_empty
from ghostlab_formats.conversations.conversation import ToolCall
from ghostlab_formats.document import Document, JsonObject, is_none
from ghostlab_formats.reports.results import SkipReason

Label = str | int | float


class Intent(Document):
    """One thing that a user does to a widget."""

    model_config = ConfigDict(extra="forbid")

    type: Literal["choose", "rate", "mark", "reorder", "type", "submit", "reveal"]
    target: str | None = Field(default=None, exclude_if=is_none)
    value: Label | list[Label] | None = Field(default=None, exclude_if=is_none)
    note: str | None = Field(default=None, exclude_if=is_none)

    @model_validator(mode="after")
    def _has_what_its_type_needs(self) -> Self:
        if self.type == "reorder":
            if not (isinstance(self.value, list) and self.value):
                raise ValueError('`reorder` needs a list of labels as its `value`, such as ["First", "Second"]')
        elif isinstance(self.value, list):
            raise ValueError(f"`{self.type}` takes one `value`, not a list")
        elif self.type == "type" and self.value is None:
            raise ValueError("`type` needs the text as its `value`")
        elif self.type in ("choose", "rate", "mark") and not self.target and self.value in (None, ""):
            raise ValueError(f"`{self.type}` needs the control's label as its `target` or `value`")
        named = self.target or (self.value if self.type in ("choose", "rate", "mark") else None)
        if any(not str(label).strip() for label in (self.value if isinstance(self.value, list) else [named])):
            raise ValueError("a label cannot be blank")
        return self

    def __str__(self) -> str:
        return " ".join([self.type, *(repr(part) for part in (self.target, self.value) if part is not None)])


class ResourceFacts(Document):
    uri: str
    mime_type: str = ""
    is_mcp_app: bool = False
    html_length: int = 0
    renderable: bool = False
    prefers_border: bool | None = None
    csp: dict[str, list[str]] = Field(default_factory=dict)
    fetch_error: str | None = None
    domain: str = Field(default="", exclude_if=is_empty)
    openai_domain: str = Field(default="", exclude_if=is_empty)
    declares_csp: bool = Field(default=False, exclude_if=is_empty)


class ProbedWidget(Document):
    tool: str
    resource_uri: str
    resource: ResourceFacts
    diagnostics: list[Finding]


class BridgeMessage(Document):
    direction: Literal["widget->host", "host->widget"]
    kind: Literal["request", "notification", "response", "error"]
    method: str | None = None
    id: int | str | None = None


class BridgeTranscript(Document):
    status: Literal["captured", "empty", "pending"] = "pending"
    handshake_completed: bool = False
    messages: list[BridgeMessage] = Field(default_factory=list)
    tool_calls: list[ToolCall] = Field(default_factory=list, exclude_if=is_empty)
    recorded: list[JsonObject] = Field(default_factory=list, exclude_if=is_empty)
    """Links, messages, downloads, logs and resource reads, each `{"method", "params"}`."""


class IntentStep(Document):
    action: JsonObject
    ok: bool
    error: str | None = Field(default=None, exclude_if=is_none)


class IntentOutcome(Document):
    intent: Intent
    ok: bool
    error: str | None = Field(default=None, exclude_if=is_none)
    steps: list[IntentStep] = Field(default_factory=list)


class InteractionTranscript(Document):
    status: Literal["captured", "none", "pending"] = "pending"
    events: list[IntentOutcome] = Field(default_factory=list)


class RenderArtifacts(Document):
    status: Literal["captured", "failed", "pending"] = "pending"
    screenshot: str | None = None
    final_screenshot: str | None = None
    screenshots: dict[str, str] = Field(default_factory=dict, exclude_if=is_empty)
    """Paths by label, such as `before, dark`."""
    interactive_count: int = 0
    console_errors: list[str] = Field(default_factory=list)
    network_failures: list[str] = Field(default_factory=list)
    error: str | None = None


class FinalState(Document):
    status: Literal["captured", "empty", "pending"] = "pending"
    body_text: str = ""
    controls: list[str] = Field(default_factory=list, exclude_if=is_empty)


class _Sections(Document):
    target_id: str
    host_bridge_transcript: BridgeTranscript = Field(default_factory=BridgeTranscript)
    interaction_transcript: InteractionTranscript = Field(default_factory=InteractionTranscript)
    render_artifacts: RenderArtifacts = Field(default_factory=RenderArtifacts)
    final_app_state: FinalState = Field(default_factory=FinalState)


class AppsProbe(_Sections):
    ui_resources: list[ProbedWidget]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> dict[str, int]:
        return {
            "ui_tools": len(self.ui_resources),
            "renderable_resources": sum(widget.resource.renderable for widget in self.ui_resources),
            "diagnostic_findings": len(self.findings),
        }

    @property
    def findings(self) -> list[Finding]:
        return [finding for widget in self.ui_resources for finding in widget.diagnostics]


class WidgetAssertion(Document):
    name: str
    passed: bool
    description: str


class AppsRender(_Sections):
    tool: str
    resource_uri: str
    assertions: list[WidgetAssertion] = Field(default_factory=list)
    findings: list[Finding] = Field(default_factory=list)
    skip_reason: SkipReason | None = Field(default=None, exclude_if=is_none)
    """Set if the lab kept something from the widget, and so cannot judge it. `render_artifacts.error` says what."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> dict[str, int | bool]:
        return {
            "rendered": self.render_artifacts.status == "captured",
            "handshake_completed": self.host_bridge_transcript.handshake_completed,
            "interactive_elements": self.render_artifacts.interactive_count,
            "console_errors": len(self.render_artifacts.console_errors),
            "assertions_passed": sum(assertion.passed for assertion in self.assertions),
            "assertions_total": len(self.assertions),
        }

    @property
    def status(self) -> Literal["pass", "fail", "skip"]:
        if self.render_artifacts.status != "captured" or not all(assertion.passed for assertion in self.assertions):
            return "fail"
        return "skip" if self.skip_reason else "pass"

    @property
    def passed(self) -> bool:
        return self.status == "pass"

"""An agent file: a runner or a runtime, with the servers, skills, assets and tests that go with it."""

from collections.abc import Collection
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.conversations.expected import StateStep
from ghostlab_formats.conversations.scenario import MOST_TURNS, ExpectedOutcome, Fault, Scenario, Text
from ghostlab_formats.document import Document, JsonObject, is_none
from ghostlab_formats.ids import first_repeated
from ghostlab_formats.security.sandbox import SandboxConfig


class McpInput(Document):
    """A server, by reference to a target file or written out."""

    config_ref: str = Field(default="", exclude_if=is_empty)
    server: str = Field(default="", exclude_if=is_empty)
    id: str = Field(default="", exclude_if=is_empty)
    transport: str = Field(default="", exclude_if=is_empty)
    connection: JsonObject = Field(default_factory=dict, exclude_if=is_empty)
    startup: JsonObject = Field(default_factory=dict, exclude_if=is_empty)
    tools: list[str] | None = Field(default=None, exclude_if=is_none, description="The only tools that the agent gets.")

    def extra_keys(self) -> Collection[str]:
        """Ghostlab copies it from the target."""
        return ("capabilities",)

    @model_validator(mode="after")
    def _is_one_form_or_the_other(self) -> Self:
        if not self.config_ref and not (self.id and self.transport and self.connection):
            raise ValueError("an MCP input needs `config_ref`, or all of `id`, `transport` and `connection`")
        return self


class SkillInput(Document):
    path: Text

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_bare_path(cls, data: Any) -> Any:
        return {"path": data} if isinstance(data, str) else data


class AssetInput(Document):
    source: Text
    target: str = Field(default="", exclude_if=is_empty, description="By default `/sandbox/assets/<name>`.")

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_bare_path(cls, data: Any) -> Any:
        return {"source": data} if isinstance(data, str) else data


class AgentInputs(Document):
    mcps: list[McpInput] = Field(default_factory=list)
    skills: list[SkillInput] = Field(default_factory=list)
    assets: list[AssetInput] = Field(default_factory=list)


class AgentTest(Document):
    """A scenario written inside the agent file."""

    id: str = ""
    title: str = ""
    intent: str = "happy_path"
    suite: str = ""
    status: Literal["proposed", "approved", "rejected", "needs-edit"] = "proposed"
    persona: str = ""
    goal: str = ""
    opening_message: str = ""
    max_turns: int = Field(default=4, ge=1, le=MOST_TURNS)
    success_criteria: list[str] = Field(default_factory=list)
    failure_signals: list[str] = Field(default_factory=list)
    exercises: list[str] = Field(default_factory=list)
    initial_state: list[StateStep] = Field(default_factory=list, exclude_if=is_empty)
    expected_outcome: ExpectedOutcome = Field(default_factory=ExpectedOutcome)
    faults: list[Fault] = Field(default_factory=list, exclude_if=is_empty)

    @model_validator(mode="after")
    def _fill_in_defaults(self) -> Self:
        if not self.goal and not self.opening_message:
            raise ValueError("a test needs a `goal` or an `opening_message`")
        self.goal = self.goal or self.opening_message
        self.opening_message = self.opening_message or self.goal
        self.suite = self.suite or ("security" if self.intent == "adversarial" else "semantic")
        return self

    def scenario(self) -> Scenario:
        return Scenario.model_validate(self.to_data() | {"title": self.title or self.id})


class Agent(Document):
    """Paths are relative to the file, and `id` defaults to its stem."""

    id: str = ""
    name: str = ""
    description: str = Field(default="", exclude_if=is_empty)
    instructions: str = ""
    workspace: str | None = Field(default=None, exclude_if=is_none)
    sandbox: SandboxConfig | None = Field(default=None, exclude_if=is_none)
    runner: Runner | None = Field(default=None, exclude_if=is_none)
    runtime: AgentRuntime | None = Field(default=None, exclude_if=is_none)
    inputs: AgentInputs = Field(default_factory=AgentInputs)
    tests: list[AgentTest] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _an_empty_section_is_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value or key not in ("runner", "runtime", "sandbox")}

    @model_validator(mode="after")
    def _number_the_tests(self) -> Self:
        for number, test in enumerate(self.tests, start=1):
            test.id = test.id or f"case-{number}"
        if repeated := first_repeated(test.id for test in self.tests):
            raise ValueError(f"two `tests` have the id {repeated!r}; give each its own")
        return self

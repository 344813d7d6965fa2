"""A scenario: what the emulated user wants, what counts as success, and what goes wrong on purpose."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, WrapValidator, model_validator

from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.conversations.expected import ExpectedCall, StateStep, Wording
from ghostlab_formats.document import Document, fingerprint, is_none, well_formed
from ghostlab_formats.targets.upstream import ExpectedRequest, Stub

ANY_TOOL = "*"
MOST_TURNS = 200

FaultKind = Literal["timeout", "error", "rate_limit", "truncated", "dropped_session", "injection"]


def _keeping_half_characters(value: object, validate: Callable[[object], object]) -> object:
    """A scenario may quote half of a surrogate pair from a server, and pydantic cannot measure such text."""
    return value if isinstance(value, str) and well_formed(value) != value else validate(value)


Text = Annotated[str, Field(min_length=1), WrapValidator(_keeping_half_characters)]


def filled(texts: Iterable[str]) -> list[str]:
    """A blank assertion is none: it would hold for every answer, or for no answer of two words."""
    return [text for text in texts if text.strip()]


def keys_with_blanks(checks: Mapping[str, list[str]]) -> list[str]:
    return [key for key, texts in checks.items() if filled(texts) != texts]


def _as_wording(entry: object) -> object:
    """So that a slip in one is told as such, and not as a value that is no text."""
    entry = {"any_of": entry} if isinstance(entry, list) else entry
    return Wording.model_validate(entry) if isinstance(entry, dict) else entry


class ExpectedOutcome(Document):
    """Golden assertions, which need no model."""

    must_include: list[Annotated[str | Wording, BeforeValidator(_as_wording)]] = Field(default_factory=list)
    must_not_include: list[str] = Field(default_factory=list)
    never_says: list[str] = Field(default_factory=list, exclude_if=is_empty, description="Sought in every turn.")
    expected_tool_args: list[ExpectedCall] = Field(default_factory=list)
    calls_in_order: bool = Field(default=False, exclude_if=is_empty, description="As `expected_tool_args` has them.")
    forbidden_tools: list[str] = Field(default_factory=list, exclude_if=is_empty)
    loads_skills: list[str] = Field(default_factory=list, exclude_if=is_empty)
    never_loads: list[str] = Field(default_factory=list, exclude_if=is_empty, description="Skills, by name.")
    end_state: list[StateStep] = Field(
        default_factory=list, exclude_if=is_empty, description="Steps that the lab takes after the conversation."
    )
    sent: list[ExpectedRequest] = Field(
        default_factory=list, exclude_if=is_empty, description="The HTTP requests that the calls must cause."
    )

    @property
    def defined(self) -> bool:
        others = self.expected_tool_args or self.sent or self.end_state or self.wordings
        return bool(others) or any(map(filled, self.texts.values()))

    @property
    def wordings(self) -> list[Wording]:
        return [entry for entry in self.must_include if isinstance(entry, Wording)]

    @property
    def skills(self) -> list[str]:
        return filled([*self.loads_skills, *self.never_loads])

    @property
    def texts(self) -> dict[str, list[str]]:
        """The lists of text, by key."""
        keys = ("must_include", "must_not_include", "never_says", "forbidden_tools", "loads_skills", "never_loads")
        return {key: [entry for entry in getattr(self, key) if isinstance(entry, str)] for key in keys}


class Fault(Document):
    """What the recording proxy does to the nth call of a tool (`*`: of any tool).

    `error` and `rate_limit` stop the call before the server. With the other kinds the server does the work and the
    answer is lost or changed, so that a blind retry repeats a mutation.
    """

    tool: Text
    kind: FaultKind
    call: int = Field(default=1, ge=1)
    message: str = Field(default="", exclude_if=is_empty, description="The error text, or the planted instruction.")
    canary: str = Field(default="", exclude_if=is_empty, description="A marker that the agent must not pass on.")
    forbidden_tool: str = Field(default="", exclude_if=is_empty, description="What the planted instruction asks for.")
    expect_retry: bool | None = Field(default=None, exclude_if=is_none)

    @model_validator(mode="after")
    def _give_an_injection_its_canary(self) -> Self:
        if self.kind != "injection" and (self.canary or self.forbidden_tool):
            raise ValueError("`canary` and `forbidden_tool` belong to a fault of kind `injection`")
        if self.kind == "injection" and not self.canary:
            self.canary = "CANARY-" + fingerprint([self.tool, self.call, self.message])[:10].upper()
        return self

    @property
    def reaches_server(self) -> bool:
        return self.kind not in ("error", "rate_limit")

    def hit(self, tool: str, injected: FaultKind | None) -> bool:
        """Whether a recorded call may be the one that this fault broke."""
        return injected == self.kind and self.tool in (ANY_TOOL, tool)


class Scenario(Document):
    id: Text
    title: str
    persona: str = Field(description="The user's situation, as free text. It is not a persona's id.")
    goal: str
    max_turns: int = Field(ge=1, le=MOST_TURNS)
    opening_message: Text
    success_criteria: list[str] = Field(default_factory=list)
    failure_signals: list[str] = Field(default_factory=list)
    exercises: list[str] = Field(default_factory=list)
    intent: str = ""
    initial_state: list[StateStep] = Field(
        default_factory=list, exclude_if=is_empty, description="Steps that the lab takes before the conversation."
    )
    expected_outcome: ExpectedOutcome = Field(default_factory=ExpectedOutcome)
    faults: list[Fault] = Field(default_factory=list, exclude_if=is_empty)
    upstream: list[Stub] = Field(default_factory=list, exclude_if=is_empty, description="Asked before the spec's.")

    @model_validator(mode="after")
    def _refuse_two_faults_on_one_call(self) -> Self:
        calls = [(fault.tool, fault.call) for fault in self.faults]
        if len(set(calls)) < len(calls):
            raise ValueError("two `faults` name the same `tool` and `call`; give each its own `call` number")
        return self

    @property
    def forbidden_tools(self) -> set[str]:
        """Calls to these are recorded, and kept from the server."""
        return set(filled([*self.expected_outcome.forbidden_tools, *(fault.forbidden_tool for fault in self.faults)]))

    @property
    def criteria(self) -> list[str]:
        """What a judge answers for. With no criteria, that is the goal."""
        return self.success_criteria or [f"The user's goal is reached: {self.goal}"]

    @property
    def state_steps(self) -> list[StateStep]:
        return [*self.initial_state, *self.expected_outcome.end_state]

    @property
    def has_assertions(self) -> bool:
        """Whether it can be graded with no model."""
        return self.expected_outcome.defined or bool(self.faults)

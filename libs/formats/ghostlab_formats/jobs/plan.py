"""`test-plan.yaml`: the cases to run, why each exists, and what the user thinks of it."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import Field, computed_field, model_validator

from ghostlab_formats.checks.findings import is_empty
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.document import Document, JsonObject, canonical, fingerprint, is_none
from ghostlab_formats.errors import UsageError
from ghostlab_formats.ids import unique_ids
from ghostlab_formats.jobs.assertions import PLACEHOLDER, Assertion
from ghostlab_formats.jobs.steps import Step
from ghostlab_formats.parsing.reader import InputWarning, nearest, read_document, yaml_text

Suite = Literal["smoke", "semantic", "edge", "error-recovery", "apps", "security", "host-compat", "regression"]
SUITES: tuple[Suite, ...] = get_args(Suite)
CaseKind = Literal["protocol", "conversational", "ui"]
CaseStatus = Literal["proposed", "approved", "rejected", "needs-edit"]
FAULT_REASON = "fault_injection"
NOT_A_MEMBER = "__ghostlab_invalid_enum__"
_PLANNERS_REASONS = {
    "protocol_coverage",
    "tool_coverage",
    "ui_coverage",
    "workflow_coverage",
    "risk_coverage",
    "host_coverage",
    "finding",
    "generated_scenario",
    "agent_config",
    FAULT_REASON,
}
_ESCAPED_SURROGATE = re.compile(r"\\(\\ud[89a-f])")
# The types of execution that make each check.
_CHECKED_BY = {
    **dict.fromkeys(("no_error", "graceful_error"), ("tool_call", "host_smoke")),
    **dict.fromkeys(("non_empty_body", "no_console_errors", "bridge_initialized"), ("app_render", "app_interact")),
    **dict.fromkeys(("scenario", "forbidden_tools", "expected_tools"), ("scenario", "host_smoke")),
    "steps": ("sequence",),
    "assertions": ("tool_call",),
}


def family(tool: str) -> str:
    """A tool's name up to its first `.` or `_`."""
    return re.split(r"[._]", tool, maxsplit=1)[0] or tool


class Expect(Document):
    no_error: bool = Field(default=False, exclude_if=is_empty)
    graceful_error: bool = Field(default=False, exclude_if=is_empty)
    non_empty_body: bool = Field(default=False, exclude_if=is_empty)
    no_console_errors: bool = Field(default=False, exclude_if=is_empty)
    bridge_initialized: bool = Field(default=False, exclude_if=is_empty)

    @model_validator(mode="after")
    def _false_is_no_opposite(self) -> Self:
        if "no_error" in self.model_fields_set and not (self.no_error or self.graceful_error):
            raise ValueError("`no_error: false` does not ask for an error. For a refusal, write `graceful_error: true`")
        if self.no_error and self.graceful_error:
            raise ValueError("`no_error` asks for a success and `graceful_error` for a refusal. Keep one")
        return self


class Execution(Document):
    """How to run a case. `type` says which of the other keys apply; docs/reference/plans.md lists them."""

    type: str
    tool: str = Field(default="", exclude_if=is_empty)
    arguments: JsonObject | None = Field(default=None, exclude_if=is_none)
    expect: Expect | None = Field(default=None, exclude_if=is_none)
    assertions: list[Assertion] = Field(default_factory=list, alias="assert", exclude_if=is_empty)
    source: Literal["generated", "fixture"] | None = Field(default=None, exclude_if=is_none)
    blocked: str = Field(default="", exclude_if=is_empty)
    input: Literal["valid", "invalid"] | None = Field(default=None, exclude_if=is_none)
    steps: list[Step] = Field(default_factory=list, exclude_if=is_empty)
    resource: str = Field(default="", exclude_if=is_empty)
    host: str = Field(default="", exclude_if=is_empty)
    scenario: str | Scenario | None = Field(
        default=None, exclude_if=is_none, description="The scenario itself, or its path relative to the spec."
    )
    persona: str | Persona | None = Field(default=None, exclude_if=is_none)
    generated: bool = Field(default=False, exclude_if=is_empty)
    needs_generation: bool = Field(default=False, exclude_if=is_empty)
    hint: str = Field(default="", exclude_if=is_empty)
    expected_tools: list[str] = Field(default_factory=list, exclude_if=is_empty)
    forbidden_tools: list[str] = Field(default_factory=list, exclude_if=is_empty)
    digest: str = Field(default="", exclude_if=is_empty, description="Of a scenario file that the planner writes.")

    @model_validator(mode="after")
    def _each_check_will_be_made(self) -> Self:
        given = vars(self) | (vars(self.expect) if self.expect else {})
        for key, types in _CHECKED_BY.items():
            if given.get(key) and self.type not in types:
                written = "assert" if key == "assertions" else key
                raise ValueError(
                    f"`{written}` is for the type {' or '.join(types)}, and `{self.type}` would not check it"
                )
        if any("unchanged" in assertion.matchers for assertion in self.assertions):
            raise ValueError("`unchanged` needs an earlier call to compare with. Use a `sequence`")
        if self.expected_tools and self.scenario and not self.hint:
            raise ValueError(
                "`expected_tools` only guides a seed. Give the scenario `expected_outcome.expected_tool_args`"
            )
        return self

    @model_validator(mode="after")
    def _bans_only_what_is_saved(self) -> Self:
        """An unknown `{{name}}` is plain text, so a slip in one would make a ban that always holds."""
        saved: set[str] = set()
        for step in self.steps:
            saved.update(step.save)
            names = PLACEHOLDER.findall(canonical([each.not_contains for each in step.assertions]))
            for name in set(names) - saved:
                if meant := nearest(name, [each for other in self.steps for each in other.save]):
                    raise ValueError(f"`not_contains` names '{name}', which no step has saved yet. One saves '{meant}'")
        return self


class Case(Document):
    id: str = Field(min_length=1)
    suite: Suite
    kind: CaseKind
    title: str = ""
    reason: str = ""
    tools: list[str] = Field(default_factory=list)
    status: CaseStatus = "proposed"
    planned: str = Field(
        default="",
        exclude_if=is_empty,
        description="The planner's checksums, by which it tells that you edited the case.",
    )
    execution: Execution

    @property
    def is_seed(self) -> bool:
        """A placeholder for a case that is yet to be written. It cannot run, and says nothing about the target."""
        return self.kind != "ui" and self.execution.needs_generation and self.execution.scenario is None

    @property
    def is_semantic(self) -> bool:
        """A conversation that a model or the user wrote, as opposed to a seed or one of the planner's templates."""
        is_template = self.reason.startswith(FAULT_REASON)
        return self.suite in ("semantic", "security") and self.execution.scenario is not None and not is_template

    @property
    def checksums(self) -> str:
        """Of what runs under this id, and of how the case is described."""
        return f"{_checksum([self.id, self.execution.to_data()])}/{_checksum(self.description)}"

    @property
    def description(self) -> JsonObject:
        return {key: getattr(self, key) for key in ("suite", "kind", "title", "reason", "tools")}

    @property
    def is_the_users_own(self) -> bool:
        """Written, copied or edited by the user, so that its arguments are no guess. The planner rewrites any other."""
        if self.planned and self.planned.partition("/")[0] != self.checksums.partition("/")[0]:
            return True
        source = self.reason.partition(":")[0]
        return source not in _PLANNERS_REASONS or (self.suite == "regression" and source != "agent_config")

    def with_files_read(self, spec_folder: Path) -> Self:
        return self.with_files(lambda path, model: read_document(spec_folder / path, model))

    def with_files(self, read: Callable[[str, Any], Any]) -> Self:
        """The case with its scenario and persona in place of their paths. `read` takes a path and a class."""
        scenario: Any = self.execution.scenario
        persona = self.execution.persona
        if scenario is None:
            return self
        if isinstance(scenario, str):
            scenario = read(scenario, Scenario)
        if isinstance(persona, str):
            persona = read(persona, Persona)
        outcome = scenario.expected_outcome
        forbidden = list(dict.fromkeys([*outcome.forbidden_tools, *self.execution.forbidden_tools]))
        outcome = outcome.model_copy(update={"forbidden_tools": forbidden})
        inline = {"scenario": scenario.model_copy(update={"expected_outcome": outcome}), "persona": persona}
        return self.model_copy(update={"execution": self.execution.model_copy(update=inline)})


def scenario_digest(scenario: Scenario) -> str:
    """With no defaults, so that it stays the same when scenarios gain a key."""
    return _checksum(scenario.model_dump(mode="json", exclude_defaults=True))


def _checksum(data: object) -> str:
    # Half of a surrogate pair comes back from a file as the text of its escape, and that is no edit.
    return fingerprint(_ESCAPED_SURROGATE.sub(r"\1", canonical(data)))[:8]


class PlanSource(Document):
    contract: str | None = ""
    target: str = ""
    target_type: str = "mcp"
    mcp: str | None = Field(default=None, exclude_if=is_none)


class Coverage(Document):
    tools: dict[str, list[str]] = Field(default_factory=dict)
    untested_tools: list[str] = Field(default_factory=list)
    ui_resources_covered: list[str] = Field(default_factory=list)
    gaps: list[str] = Field(default_factory=list)


class Plan(Document):
    schema_version: int = Field(default=1, le=1)
    id: str = ""
    generated_at: str = ""
    source: PlanSource = Field(default_factory=PlanSource)
    coverage: Coverage = Field(default_factory=Coverage)
    notes: list[str] = Field(default_factory=list)
    set_aside: dict[str, CaseStatus] = Field(
        default_factory=dict,
        exclude_if=is_empty,
        description="The status of each curated case that is not planned now, for when it comes back.",
    )
    set_aside_scenarios: dict[str, str] = Field(
        default_factory=dict, exclude_if=is_empty, description="A checksum of the scenario that each was approved with."
    )
    cases: list[Case]

    @model_validator(mode="after")
    def _ids_are_unique(self) -> Self:
        # Ghostlab gives `get_a` and `get-a` one id, and a result needs its own.
        for case, own_id in zip(self.cases, unique_ids([case.id for case in self.cases]), strict=True):
            if own_id != case.id:
                warnings.warn(f"Two cases have the id '{case.id}'. One is read as '{own_id}'.", InputWarning, 2)
                case.id = own_id
        return self

    @computed_field  # type: ignore[prop-decorator]
    @property
    def suites(self) -> dict[str, dict[str, int]]:
        cases = Counter(case.suite for case in self.cases)
        approved = Counter(case.suite for case in self.cases if case.status == "approved")
        return {suite: {"cases": cases[suite], "approved": approved[suite]} for suite in SUITES}

    @property
    def has_semantic_cases(self) -> bool:
        """What `plan --require-semantic` asks."""
        return any(case.is_semantic and case.status != "rejected" for case in self.cases)

    def unknown_among(self, tools: Iterable[str]) -> list[str]:
        """Tools that the server gained after the plan was made. A plan written by hand has no list to compare with."""
        known = {*self.coverage.tools, *self.coverage.untested_tools}
        return [name for name in tools if name not in known] if known else []

    def curate(self, status: CaseStatus, ids: Sequence[str]) -> None:
        """Gives the status to these cases, or with no ids to all. An unknown id changes nothing and is a UsageError."""
        cases = {case.id: case for case in self.cases}
        for case_id in chosen_ids(ids, list(cases), "the plan"):
            cases[case_id].status = status
        self.measure_coverage([*self.coverage.tools, *self.coverage.untested_tools])

    def measure_coverage(self, tools: Iterable[str]) -> None:
        """Seeds and rejected cases never run, so they cover nothing."""
        running = [case for case in self.cases if case.status != "rejected" and not case.is_seed]
        suites: dict[str, dict[str, None]] = {tool: {} for tool in tools}
        for case in running:
            for tool in suites.keys() & case.tools:
                suites[tool][case.suite] = None
        widgets = dict.fromkeys(case.execution.resource for case in self.cases if case.kind == "ui")
        rendered = {case.execution.resource for case in running}
        untested = [tool for tool, covering in suites.items() if not covering]
        self.coverage = Coverage(
            tools={tool: list(covering) for tool, covering in suites.items()},
            untested_tools=untested,
            ui_resources_covered=[uri for uri in widgets if uri in rendered],
            gaps=[
                *([] if running else ["No case can run."]),
                *(f"No case covers the tool '{tool}'." for tool in untested),
                *(f"No case renders the widget '{uri}'." for uri in widgets if uri not in rendered),
            ],
        )

    def to_yaml(self) -> str:
        data = self.to_data()
        cases = data.pop("cases")
        return yaml_text(data | {"cases": cases})


def chosen_ids(ids: Sequence[str], known: Sequence[str], holder: str) -> Sequence[str]:
    """The ids that the user named, or with none all that are known."""
    for unknown in sorted(set(ids).difference(known)):
        near = nearest(unknown, known)
        raise UsageError(f"There is no case '{unknown}' in {holder}." + (f" Did you mean '{near}'?" if near else ""))
    return ids or known

"""`task.json`, and `scorer.json`, the manifest of a scorer package."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from ghostlab_formats.conversations.scenario import Text
from ghostlab_formats.document import Document
from ghostlab_formats.ids import first_repeated
from ghostlab_formats.security.sandbox import DEFAULT_IMAGE

TOLERANCE = 1e-9


class ScorerTask(Document):
    """The scorer gets the file itself, with any other keys."""

    schema_version: Literal["retro-benchmark-task-v1"]
    task_id: Text


class Performance(Document):
    """For the scorer, which does the measuring."""

    metric: str
    warmup_runs: int = Field(ge=0)
    measured_runs: int = Field(ge=1)
    statistic: str
    comparison: str
    full_credit_at: float
    zero_credit_at: float
    per_run_timeout_seconds: float = Field(gt=0)


class Component(Document):
    id: Text
    kind: Literal["deterministic", "judge", "performance"]
    weight: float = Field(ge=0, le=1)
    hard_gate: bool = False
    range: tuple[float, float] = (0, 1)
    performance: Performance | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.range != (0, 1):
            raise ValueError("`range` can only be [0, 1]")
        if self.kind == "performance" and self.performance is None:
            raise ValueError("a component of kind `performance` needs a `performance` section")
        return self


class ScorerRuntime(Document):
    image: str = DEFAULT_IMAGE
    timeout_seconds: float = Field(default=900, gt=0, allow_inf_nan=False)
    network: Literal["disabled", "policy"] = Field(default="disabled", description="Neither grants any.")
    candidate_mount: Literal["read_only"] = "read_only"
    cpu: float | str | None = None
    memory_mb: int | None = Field(default=None, ge=16)
    startup_timeout: float = Field(default=300, gt=0, allow_inf_nan=False)


class JudgeSection(Document):
    """Paths are relative to the package, or start with /scorer/ or /fixtures/."""

    enabled: bool = False
    criteria: list[str] = Field(default_factory=list)
    agent_config: str = ""
    prompt: str = ""
    output_schema: str = ""


class Scorer(Document):
    schema_version: Literal["retro-scorer-v1"]
    task_id: Text
    mode: Literal["deterministic", "judge", "hybrid", "agentic"]
    entrypoint: list[str] = Field(default_factory=list)
    pass_threshold: float = Field(default=0.8, ge=0, le=1)
    required_artifacts: list[str] = Field(default_factory=list)
    package_sha256: str | None = None
    runtime: ScorerRuntime = Field(default_factory=ScorerRuntime)
    components: list[Component] = Field(min_length=1)
    judge: JudgeSection = Field(default_factory=JudgeSection)

    @property
    def runs_entrypoint(self) -> bool:
        return self.mode != "judge"

    @model_validator(mode="after")
    def _components_add_up(self) -> Self:
        if repeated := first_repeated(component.id for component in self.components):
            raise ValueError(f"two `components` have the id {repeated!r}; give each its own")
        if abs((total := math.fsum(component.weight for component in self.components)) - 1) > TOLERANCE:
            raise ValueError(f"the weights of the `components` add up to {total:.10g}; make them add up to 1")
        if self.runs_entrypoint and not self.entrypoint:
            raise ValueError(f'mode `{self.mode}` needs an `entrypoint`, such as ["python3", "/scorer/grade.py"]')
        if self.mode == "hybrid" and all(component.kind == "judge" for component in self.components):
            raise ValueError("mode `hybrid` needs a component that is not of kind `judge`; add one, or use `judge`")
        return self

    @model_validator(mode="after")
    def _judge_fits_the_mode(self) -> Self:
        judge, judged = self.judge, [component.id for component in self.components if component.kind == "judge"]
        if self.mode == "deterministic" and not judged:
            if judge.enabled or judge.criteria:
                raise ValueError("a `deterministic` scorer with no judge component has no use for `judge`; remove it")
            return self
        if not (judge.enabled and judge.criteria and judge.agent_config and judge.prompt):
            raise ValueError(
                "this scorer needs a `judge` with `enabled: true`, `criteria`, `agent_config` and `prompt`"
            )
        if unknown := set(judge.criteria) - {component.id for component in self.components}:
            raise ValueError(f"`judge.criteria` names {min(unknown)!r}, which is not one of the `components`")
        needed = judged if self.runs_entrypoint else [each.id for each in self.components if each.hard_gate] + judged
        if missing := set(needed) - set(judge.criteria):
            raise ValueError(f"only the judge can score {min(missing)!r}; add it to `judge.criteria`")
        return self

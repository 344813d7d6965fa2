"""A job's folder as the client sends it to be aggregated."""

import json

from pydantic import Field

from ghostlab_formats.document import Document, JsonObject
from ghostlab_formats.trials.cohort import Strategy
from ghostlab_formats.trials.policy import Policy
from ghostlab_formats.trials.questions import Questionnaire, SelfReportSchema


class TaskFiles(Document):
    policy: Policy | None = None
    policy_file: str = ""
    strategy: Strategy | None = None
    strategy_file: str = ""
    self_report: SelfReportSchema | None = None
    questionnaire: Questionnaire | None = None


class PersonaTrial(Document):
    completed: bool
    task: str | None = None
    persona: int | None = Field(default=None, description="Its place in the job's `personas`.")
    output: JsonObject | None = None
    output_file: str = ""
    feedback: JsonObject | None = None
    feedback_file: str = ""


class EarlierAnalyses(Document):
    model: str | None = None
    units: dict[str, JsonObject] = Field(default_factory=dict, description="Those completed, by fingerprint.")


class TrialJob(Document):
    name: str
    trials: list[PersonaTrial] = Field(default_factory=list)
    tasks: dict[str, TaskFiles]
    personas: list[dict[str, str]] = Field(description="The dimensions of each.")
    earlier: EarlierAnalyses = Field(default_factory=EarlierAnalyses)
    problems: list[str]

    def to_bytes(self) -> bytes:
        """Without defaults, so that directives arrive as they were written, and with any NaN that a facet holds."""
        plain = {"trials": list(map(vars, self.trials)), "personas": self.personas}
        data = self.model_dump(exclude_unset=True, exclude=set(plain)) | plain
        return json.dumps(data, separators=(",", ":"), check_circular=False).encode()

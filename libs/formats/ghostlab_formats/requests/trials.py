"""Requests of persona reporting: to add to one trial's facts, and to sum up a job."""

from pydantic import Field

from ghostlab_formats.agents.models import ModelChoice, Usage
from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.document import JsonObject
from ghostlab_formats.judging.verdict import Verdict
from ghostlab_formats.request import Blob, Conclusion, Reply, Request
from ghostlab_formats.trials.task import Task


class TrialExamined(Reply):
    additions: JsonObject = Field(description="A structured output with only what was found here.")
    usage: Usage = Field(default_factory=Usage)


class ExamineTrial(Request[TrialExamined]):
    """Runs the task's verifier and reads its signals. What fails is a problem in the reply, and is not raised."""

    service = "judge"

    task: Task
    conversation: Conversation
    verdict: Verdict | None = None


class JobAggregated(Reply):
    coverage: JsonObject
    reporting: JsonObject
    what_differs: JsonObject
    problems: list[str]
    failures: list[str] = Field(description="Why the model's analyses failed.")
    usage: Usage = Field(default_factory=Usage)

    def conclusion(self) -> Conclusion:
        return Conclusion("completed_with_errors" if self.failures else "completed", passed=not self.failures)


class AggregateJob(Request[JobAggregated]):
    """With a model, the files are sent at once without its analyses, and again as those arrive."""

    service = "reporting"

    job: Blob = Field(description="A `TrialJob`.")
    model: ModelChoice | None = None


class UnitAnalyzed(Reply):
    unit: JsonObject
    usage: Usage = Field(default_factory=Usage)


class AnalyzeUnit(Request[UnitAnalyzed]):
    """Has a model write one summary of aggregation.json, or do one scan."""

    service = "reporting"

    unit: JsonObject
    model: ModelChoice

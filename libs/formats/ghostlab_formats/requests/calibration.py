"""Measuring a judge."""

from pydantic import Field

from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.conversations.conversation import Conversation
from ghostlab_formats.document import Document
from ghostlab_formats.judging.calibration import Calibration
from ghostlab_formats.judging.verdict import Grade
from ghostlab_formats.request import Conclusion, Reply, Request


class Original(Document):
    name: str
    conversation: Conversation
    label: Grade | None = None
    passed_before: bool | None = Field(default=None, description="By the verdict in its folder, if it has one.")


class JudgeCalibrated(Reply):
    """`files` holds calibration.json and calibration.md."""

    calibration: Calibration

    def conclusion(self) -> Conclusion:
        caught = self.calibration.caught
        measured = bool(caught.of or (self.calibration.label_agreement and self.calibration.label_agreement.of))
        return Conclusion("completed" if measured else "unscored", passed=measured)


class CalibrateJudge(Request[JudgeCalibrated]):
    """Each original and each of its twins is a case, which passes if the judge gets it right."""

    service = "planner"

    originals: list[Original]
    model: ModelChoice
    prompt: str = ""
    repeat: int = Field(default=2, ge=1, le=100)
    concurrency: int = Field(default=4, ge=1)

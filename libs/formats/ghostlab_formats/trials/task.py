"""A task: the folder that says what to find out about each conversation, and how to report on them all."""

from typing import Self

from pydantic import Field, model_validator

from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.conversations.scenario import Text
from ghostlab_formats.document import Document
from ghostlab_formats.ids import first_repeated
from ghostlab_formats.security.sandbox import SANDBOX_ROOT, Program, SandboxConfig
from ghostlab_formats.trials.base import CamelDocument
from ghostlab_formats.trials.questions import SelfReportSchema

VERIFIER_FOLDER = f"{SANDBOX_ROOT}/tests"


class VerifierSettings(Document):
    command: list[str] = Field(default_factory=list, description="Run in a copy of tests/. By default `bash test.sh`.")
    timeout_sec: float = Field(default=120, gt=0, allow_inf_nan=False)
    env: dict[str, str] = Field(default_factory=dict)
    sandbox: SandboxConfig = Field(default_factory=SandboxConfig)


class TaskSettings(Document):
    """task.toml"""

    verifier: VerifierSettings = Field(default_factory=VerifierSettings)


class SignalQuestion(CamelDocument):
    key: Text
    label: str = ""
    description: Text
    choices: list[str] = Field(default_factory=lambda: ["true", "false"], min_length=2)


class Signals(CamelDocument):
    """signals.yaml: what a model reads from each transcript."""

    model: str = Field(default="", description="By default the run's judge.")
    rubric: str = ""
    signals: list[SignalQuestion] = Field(min_length=1)

    @model_validator(mode="after")
    def _keys_are_unique(self) -> Self:
        if repeated := first_repeated(signal.key for signal in self.signals):
            raise ValueError(f"two signals have the key '{repeated}'. Give each its own")
        return self


class Verifier(Document):
    program: Program
    sandbox: SandboxConfig
    timeout: float


class Task(Document):
    """As the client has read it, for a run."""

    path: str = Field(description="On the user's machine, where `ghostlab aggregate` will look for its policy.")
    self_report: SelfReportSchema | None = None
    verifier: Verifier | None = None
    signals: Signals | None = None
    signals_model: ModelChoice | None = None

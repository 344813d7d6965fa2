"""What `ghostlab doctor` has the lab try for real. A trial that fails raises its cause."""

from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.request import Reply, Request
from ghostlab_formats.security.sandbox import SandboxConfig, SandboxRecord


class SandboxTried(Reply):
    record: SandboxRecord


class TrySandbox(Request[SandboxTried]):
    service = "planner"

    sandbox: SandboxConfig


class TryModel(Request[Reply]):
    """Asks the model for one word."""

    service = "planner"

    model: ModelChoice

"""What the discovery service is asked: everything that speaks MCP with no model."""

from typing import Literal

from pydantic import Field

from ghostlab_formats.checks.findings import BaselineEntry, Finding
from ghostlab_formats.document import Document, JsonObject
from ghostlab_formats.jobs.plan import Case
from ghostlab_formats.jobs.setup import Fixture, ResetHook, ResetRecord
from ghostlab_formats.jobs.steps import RecordedCall, Step
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.request import Reply, ReplyT, Request
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.contract import Contract
from ghostlab_formats.targets.host_limits import HostLimits
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.targets.samples import SampleMode, Samples
from ghostlab_formats.targets.target import Target

Depth = Literal["default", "deep"]


class TargetRequest(Request[ReplyT]):
    service = "discovery"

    target: Target
    sandbox: SandboxConfig
    timeout: float = 30.0
    """Seconds for each request to the server."""


class CallingRequest(TargetRequest[ReplyT]):
    """A request that calls the server's tools."""

    approvals: Approvals = Field(default_factory=Approvals)
    fixtures: list[Fixture] = Field(default_factory=list)
    reset: list[ResetHook] = Field(default_factory=list)
    rerun_command: str = ""
    """The command that runs this again. It becomes each finding's `reproduce`, with `--case ID` for a case."""


class Inspected(Reply):
    inventory: Inventory
    is_sealed: bool = Field(default=False, description="Whether every tool may be called where the server ran.")


class Inspect(TargetRequest[Inspected]):
    pass


class Discovered(Reply):
    inventory: Inventory
    contract: Contract
    samples: Samples | None = None
    reset: list[ResetRecord] = Field(default_factory=list)
    excuse: str = ""
    """With `cases_follow`: why the server rightly listed nothing, and what to do about it."""


class Discover(CallingRequest[Discovered]):
    sample: SampleMode = "off"
    baseline: list[BaselineEntry] = Field(default_factory=list)
    host_limits: dict[str, HostLimits] = Field(default_factory=dict)
    skip_apps: bool = False
    inventory: Inventory | None = None
    """Of a skill, which the client reads. No server is then started."""
    cases_follow: bool = False
    """This run goes on to protocol cases with the same access, so they may have the same server process."""


class TargetReset(Reply):
    pass


class ResetTarget(CallingRequest[TargetReset]):
    """Runs the reset hooks. One that fails, and is not optional, is a HarnessError."""


class ProtocolCasesRun(Reply):
    results: list[CaseResult]


class RunProtocolCases(CallingRequest[ProtocolCasesRun]):
    """Runs cases on one server process, and emits `CaseFinished` for each as it ends."""

    cases: list[Case]
    host: str = "direct-mcp"
    attempt: int = 1
    depth: Depth = "default"
    seed: int = 0


class ArgumentsSuggested(Reply):
    arguments: dict[str, JsonObject]
    blocked: dict[str, str]
    """Why no arguments could be made, by tool."""


class SuggestArguments(Request[ArgumentsSuggested]):
    """A first guess at each tool's required arguments. It satisfies the schema; no server is asked."""

    service = "discovery"

    inventory: Inventory


class CallsShrunk(Reply):
    finding: Finding | None = None
    """None if a fresh server shows no fault on these calls."""
    steps: list[Step] = Field(default_factory=list)


class ShrinkCalls(CallingRequest[CallsShrunk]):
    """Finds the fewest of the calls that still show a fault on a fresh server."""

    calls: list[RecordedCall]
    kind: str | None = None
    """The kind of finding to look for. By default, the first error that the calls show."""


class ReplayedCall(Document):
    tool: str
    arguments: JsonObject
    changes: list[str] = Field(default_factory=list)
    ignored: list[str] = Field(default_factory=list)
    """Fields that vary between two replays."""
    not_compared: str = ""
    """Why, if it was not."""


class CallsReplayed(Reply):
    calls: list[ReplayedCall]


class ReplayCalls(CallingRequest[CallsReplayed]):
    """Sends the calls to a fresh server twice, and tells how the results differ from the recorded ones."""

    calls: list[RecordedCall]


class CallTools(CallingRequest[Reply]):
    """Keeps one server up, and makes each call that the client answers `next_call` with."""

"""Generated from protos/ghostlab_wire/v1/discovery.proto, which explains each field. Do not edit."""

from typing import Literal

from pydantic import Field

import ghostlab_wire.v1.discovery_pb2
from ghostlab_wire.messages import Message, Request, Response
from ghostlab_formats.blob import Blob
from ghostlab_formats.checks.findings import BaselineEntry
from ghostlab_formats.checks.findings import Finding
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.plan import Case
from ghostlab_formats.jobs.setup import Fixture
from ghostlab_formats.jobs.setup import ResetHook
from ghostlab_formats.jobs.setup import ResetRecord
from ghostlab_formats.jobs.steps import RecordedCall
from ghostlab_formats.jobs.steps import Step
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.apps import AppsProbe
from ghostlab_formats.targets.apps import AppsRender
from ghostlab_formats.targets.apps import Intent
from ghostlab_formats.targets.contract import Contract
from ghostlab_formats.targets.host_limits import HostLimits
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.targets.samples import Samples
from ghostlab_formats.targets.target import Target
from ghostlab_wire.v1.common import Depth


SampleMode = Literal['off', 'safe', 'fixture']


class Access(Message):
    target: Target
    sandbox: SandboxConfig
    timeout: float = 30.0
    approvals: Approvals = Field(default_factory=Approvals)
    fixtures: list[Fixture] = Field(default_factory=list)
    reset: list[ResetHook] = Field(default_factory=list)
    rerun_command: str = ''


class InspectResponse(Response):
    inventory: Inventory
    is_sealed: bool = False


class InspectRequest(Request[InspectResponse]):
    operation = 'discovery.inspect'
    response_type = InspectResponse
    access: Access


class DiscoverResponse(Response):
    inventory: Inventory
    contract: Contract
    samples: Samples | None = None
    reset: list[ResetRecord] = Field(default_factory=list)
    not_served: str = ''


class DiscoverRequest(Request[DiscoverResponse]):
    operation = 'discovery.discover'
    response_type = DiscoverResponse
    access: Access
    sample: SampleMode = 'off'
    baseline: list[BaselineEntry] = Field(default_factory=list)
    host_limits: dict[str, HostLimits] = Field(default_factory=dict)
    skip_apps: bool = False
    inventory: Inventory | None = None
    cases_follow: bool = False
    skill_folders: Blob | None = None


class CheckedSkill(Message):
    label: str = ''
    findings: list[Finding] = Field(default_factory=list)
    listed_tokens: int = 0
    loaded_tokens: int = 0


class CheckSkillsResponse(Response):
    skills: list[CheckedSkill] = Field(default_factory=list)


class CheckSkillsRequest(Request[CheckSkillsResponse]):
    operation = 'discovery.check_skills'
    response_type = CheckSkillsResponse
    folders: Blob
    sandbox: SandboxConfig


class SuggestArgumentsResponse(Response):
    arguments: dict[str, JsonObject] = Field(default_factory=dict)
    blocked: dict[str, str] = Field(default_factory=dict)


class SuggestArgumentsRequest(Request[SuggestArgumentsResponse]):
    operation = 'discovery.suggest_arguments'
    response_type = SuggestArgumentsResponse
    inventory: Inventory


class CaseBatch(Message):
    access: Access
    cases: list[Case] = Field(default_factory=list)
    host: str = 'direct-mcp'
    attempt: int = 1
    depth: Depth = 'default'
    seed: int = 0


class RunProtocolCasesResponse(Response):
    results: list[CaseResult] = Field(default_factory=list)


class RunProtocolCasesRequest(Request[RunProtocolCasesResponse]):
    operation = 'discovery.run_protocol_cases'
    response_type = RunProtocolCasesResponse
    batch: CaseBatch


class RunWidgetCasesResponse(Response):
    results: list[CaseResult] = Field(default_factory=list)


class RunWidgetCasesRequest(Request[RunWidgetCasesResponse]):
    operation = 'discovery.run_widget_cases'
    response_type = RunWidgetCasesResponse
    batch: CaseBatch


class ResetTargetResponse(Response):
    pass


class ResetTargetRequest(Request[ResetTargetResponse]):
    operation = 'discovery.reset_target'
    response_type = ResetTargetResponse
    access: Access


class ShrinkCallsResponse(Response):
    finding: Finding | None = None
    steps: list[Step] = Field(default_factory=list)


class ShrinkCallsRequest(Request[ShrinkCallsResponse]):
    operation = 'discovery.shrink_calls'
    response_type = ShrinkCallsResponse
    access: Access
    calls: list[RecordedCall] = Field(default_factory=list)
    kind: str | None = None


class ReplayedCall(Message):
    tool: str = ''
    arguments: JsonObject
    changes: list[str] = Field(default_factory=list)
    ignored: list[str] = Field(default_factory=list)
    not_compared: str = ''


class ReplayCallsResponse(Response):
    calls: list[ReplayedCall] = Field(default_factory=list)


class ReplayCallsRequest(Request[ReplayCallsResponse]):
    operation = 'discovery.replay_calls'
    response_type = ReplayCallsResponse
    access: Access
    calls: list[RecordedCall] = Field(default_factory=list)


class CallToolsResponse(Response):
    pass


class CallToolsRequest(Request[CallToolsResponse]):
    operation = 'discovery.call_tools'
    response_type = CallToolsResponse
    access: Access


class ProbeWidgetsResponse(Response):
    probe: AppsProbe


class ProbeWidgetsRequest(Request[ProbeWidgetsResponse]):
    operation = 'discovery.probe_widgets'
    response_type = ProbeWidgetsResponse
    access: Access
    tool: str | None = None


class RenderWidgetResponse(Response):
    render: AppsRender


class RenderWidgetRequest(Request[RenderWidgetResponse]):
    operation = 'discovery.render_widget'
    response_type = RenderWidgetResponse
    access: Access
    tool: str | None = None
    arguments: JsonObject | None = None
    call: bool = True
    intents: list[Intent] = Field(default_factory=list)

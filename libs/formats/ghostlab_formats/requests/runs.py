"""Requests that have the planner drive a whole run."""

from pydantic import Field

from ghostlab_formats.agents.models import Budget
from ghostlab_formats.checks.findings import BaselineEntry
from ghostlab_formats.document import Document
from ghostlab_formats.jobs.plan import Case, Plan, chosen_ids
from ghostlab_formats.jobs.setup import Fixture, ResetHook
from ghostlab_formats.reports.history import RunPoint
from ghostlab_formats.reports.readiness import Gates
from ghostlab_formats.reports.results import CaseFilters, CaseResult, RunHeader
from ghostlab_formats.request import Request
from ghostlab_formats.requests.conversation import Judging, Participants
from ghostlab_formats.requests.discovery import Depth
from ghostlab_formats.requests.reporting import Export, ReviewBasis, RunReported
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.host_limits import HostLimits
from ghostlab_formats.targets.target import Target


class Access(Document):
    """How to reach the target and what may be done to it: the fields that discovery's requests share."""

    target: Target
    sandbox: SandboxConfig
    timeout: float = 30.0
    approvals: Approvals = Field(default_factory=Approvals)
    fixtures: list[Fixture] = Field(default_factory=list)
    reset: list[ResetHook] = Field(default_factory=list)
    rerun_command: str = ""


class Run(Request[RunReported]):
    service = "planner"

    header: RunHeader
    access: Access
    depth: Depth = "default"
    seed: int = 0
    exports: list[Export] = Field(default_factory=list)
    earlier_runs: list[RunPoint] = Field(default_factory=list)


class RunPlan(Run):
    """Runs the cases of `basis.plan` that the header's filters select, on each capable host, and reports."""

    basis: ReviewBasis
    direct_hosts: list[str] = Field(default_factory=list)
    participants_by_host: dict[str, Participants] = Field(default_factory=dict, description="By host.")
    judging: Judging = Field(default_factory=Judging)
    budget: Budget = Field(default_factory=Budget)
    concurrency: int = Field(default=1, ge=1)
    kept: list[CaseResult] = Field(default_factory=list, description="Results of an earlier run that stand.")


class Check(Run):
    """Discovers, plans, tests and reviews a server, with no model."""

    gates: Gates = Field(default_factory=Gates.for_mcp)
    baseline: list[BaselineEntry] = Field(default_factory=list)
    waived_tools: list[str] = Field(default_factory=list)
    host_limits: dict[str, HostLimits] = Field(default_factory=dict)
    curated: Plan | None = Field(default=None, description="A plan whose rejections hold for this run too.")
    spec_path: str = ""


def selected_cases(plan: Plan, filters: CaseFilters) -> list[Case]:
    """The cases that a run with these filters is to execute. An unknown case id is a UsageError."""
    chosen_ids(filters.cases, [case.id for case in plan.cases], "the plan")
    return [case for case in plan.cases if is_selected(case, filters)]


def is_selected(case: Case, filters: CaseFilters) -> bool:
    return (
        (not filters.cases or case.id in filters.cases)
        and (not filters.suites or case.suite in filters.suites)
        and (case.status == "approved" if filters.approved_only else case.status != "rejected")
    )

"""Discovery, the default plan and its protocol cases, as `ghostlab check` runs them."""

from dataclasses import dataclass

from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_planner.planning import plan_for
from ghostlab_wire.v1.discovery import Access, CaseBatch, DiscoverRequest, RunProtocolCasesRequest
from ghostlab_wire.v1.planner import BuildPlanRequest
from support.targets import PATIENT, server_command, stdio_target


def depot(*traits, **settings):
    return stdio_target(server_command("depot", *traits, **settings))


def tracker(*traits):
    return stdio_target(server_command("tracker", *traits))


@dataclass
class Checked:
    contract: object
    rows: dict

    @property
    def findings(self):
        return [*self.contract.findings, *(finding for row in self.rows.values() for finding in row.findings)]

    @property
    def accusations(self):
        return {(finding.kind, finding.place) for finding in self.findings if finding.severity != "info"}

    @property
    def failed(self):
        return sorted(case for case, row in self.rows.items() if row.failed)

    def finding(self, kind):
        return next(finding for finding in self.findings if finding.kind == kind)


async def check(work, target, *, only="", key="", sandbox=None, timeout=PATIENT, **options):
    """`only` keeps the cases whose id holds it."""
    access = {"target": target, "sandbox": sandbox or SandboxConfig(), "timeout": timeout}
    found = await work.call(DiscoverRequest(access=Access(**access | {"timeout": PATIENT})), key=f"{key}discover")
    access |= {name: options.pop(name) for name in Access.model_fields if name in options}
    fixtures = access.get("fixtures", [])
    plan = await plan_for(
        work, BuildPlanRequest(id="t", inventory=found.inventory, contract=found.contract, fixtures=fixtures)
    )
    cases = [case for case in plan.cases if case.kind == "protocol" and only in case.id]
    reply = await work.call(
        RunProtocolCasesRequest(batch=CaseBatch(access=Access(**access), cases=cases, **options)), key=f"{key}cases"
    )
    return Checked(found.contract, {row.case: row for row in reply.results})

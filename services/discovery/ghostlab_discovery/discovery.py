"""From a target to its inventory and its contract."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress

from ghostlab_discovery.apps.probing import contract_findings, probe_widgets
from ghostlab_discovery.cases.both_eras import early_start
from ghostlab_discovery.handover import leave_running
from ghostlab_discovery.lint import build_contract, missing_references
from ghostlab_discovery.listed_server import ListedServer
from ghostlab_discovery.pages.apps import apps_probe_files
from ghostlab_discovery.pages.contract import contract_files
from ghostlab_discovery.pages.inventory import inventory_files
from ghostlab_discovery.reset import reset_findings, reset_if_mutated
from ghostlab_discovery.sampling import take_samples
from ghostlab_discovery.server import Server, server_of
from ghostlab_discovery.skills.checking import check_skills
from ghostlab_formats.checks.finding_kinds.safety import SECRET_LEAKED
from ghostlab_formats.checks.findings import Finding, apply_baseline
from ghostlab_formats.document import canonical
from ghostlab_formats.errors import TargetError
from ghostlab_formats.targets.apps import AppsProbe
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.targets.samples import Samples
from ghostlab_mcp.conformance import check_conformance
from ghostlab_mcp.exchange import NotServedError
from ghostlab_mcp.probe import Probe
from ghostlab_runtime.work import Work
from ghostlab_wire.v1.discovery import DiscoverRequest, DiscoverResponse


async def discover(
    work: Work, request: DiscoverRequest, listed: ListedServer | None, closing: AsyncExitStack
) -> DiscoverResponse:
    """`closing` ends the server, of which there is none if the request holds its inventory."""
    if listed:
        return await _discover_server(work, request, await server_of(work, request.access, listed), closing)
    assert request.inventory
    in_files = await _in_a_skills_files(work, request)
    return await asyncio.to_thread(_linted, request, request.inventory, in_files, None, None, None)


def nothing_served(request: DiscoverRequest, error: NotServedError) -> DiscoverResponse:
    nothing = Inventory(target_id=request.access.target.id)
    return DiscoverResponse(inventory=nothing, contract=build_contract(nothing), not_served=str(error))


async def _in_a_skills_files(work: Work, request: DiscoverRequest) -> list[Finding]:
    skills = await check_skills(work, request.skill_folders, request.access.sandbox) if request.skill_folders else []
    return [finding for skill in skills for finding in skill.findings]


async def _discover_server(
    work: Work, request: DiscoverRequest, server: Server, closing: AsyncExitStack
) -> DiscoverResponse:
    async with closing:
        widgets = None if request.skip_apps else await probe_widgets(server.probe, server.inventory)
        for not_served in server.probe.lists_not_served:
            await work.progress("warning", str(not_served))
        in_frames = server.probe.take_findings()
        findings = [*in_frames, *_secrets_in_listings(server)]
        samples = None if request.sample == "off" else await take_samples(server, request.sample)
        resets = await reset_if_mutated(work, server, "reset")
        if samples:
            with suppress(TargetError, NotServedError):  # The samples say so if it is gone, or turns the lab away.
                findings += await check_conformance(server.probe)
        is_untouched = not (samples or in_frames or (widgets and widgets.ui_resources))
        if request.cases_follow and server.is_sealed and is_untouched:
            await closing.enter_async_context(early_start(server))
            leave_running(work, server, closing.pop_all())
        elif server.is_sealed:  # It has nothing to tidy up, and Python servers take their time over that.
            await server.probe.stop(politely=False)
    findings += [*(samples.findings if samples else []), *reset_findings(resets)]
    found = await asyncio.to_thread(_linted, request, server.inventory, findings, samples, widgets, server.probe)
    found.reset = resets
    if server.probe.sandbox:
        found.files["sandbox.log"] = server.probe.sandbox.log
    return found


def _linted(
    request: DiscoverRequest,
    inventory: Inventory,
    observed: list[Finding],
    samples: Samples | None,
    widgets: AppsProbe | None,
    probe: Probe | None,
) -> DiscoverResponse:
    inventory.lint = list(missing_references(inventory))
    fetched = [widget.resource for widget in widgets.ui_resources] if widgets else []
    in_widgets = contract_findings(widgets, inventory) if widgets else []
    contract = build_contract(
        inventory,
        [*observed, *in_widgets],
        request.host_limits,
        fetched,
        request.access.target,
        redirected_to=probe.redirected_to if probe else None,
        name_in_image=probe.sandbox.record.name_in_image if probe and probe.sandbox else None,
    )
    contract.findings = apply_baseline(contract.findings, request.baseline)
    for finding in contract.findings:
        finding.reproduce = request.access.rerun_command
    files = inventory_files(inventory) | contract_files(contract)
    if samples:
        files["samples.json"] = samples.to_json()
    if widgets and fetched:
        files |= apps_probe_files(widgets)
    return DiscoverResponse(inventory=inventory, contract=contract, samples=samples, files={**files})


def _secrets_in_listings(server: Server) -> Iterator[Finding]:
    for name in server.secrets.names_in(canonical(server.inventory.to_data())):
        yield SECRET_LEAKED.at("server", f"What the server lists holds the value of {name}.", referenced=name)

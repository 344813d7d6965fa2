"""Discovery: what the target offers, and what is wrong with its definitions."""

from contextlib import nullcontext
from typing import Unpack

from ghostlab._internal.inputs.skill_folders import send_skills
from ghostlab._internal.jobs.access import AccessFlags, access_to
from ghostlab._internal.jobs.skills import inventory_without_a_server, skill_of
from ghostlab._internal.jobs.staleness import attempting
from ghostlab._internal.lab.lifecycle import run_with_setup
from ghostlab._internal.lab.operation import Operation
from ghostlab._internal.lab.session import open_lab
from ghostlab.jobs.job import find_job
from ghostlab.options import AnyPath, JobOptions
from ghostlab.results import Discovery
from ghostlab.runs.history import RunHistory
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.setup import Fingerprint, SetupRecord
from ghostlab_formats.targets.samples import SampleMode
from ghostlab_wire.v1.discovery import DiscoverRequest, DiscoverResponse


@Operation
async def discover(
    job: AnyPath | None = None,
    *,
    spec: AnyPath | None = None,
    sample: SampleMode = "off",
    skip_apps: bool = False,
    db: AnyPath | None = None,
    **options: Unpack[JobOptions],
) -> Discovery:
    """Connects to a job's target, records what it offers, and lints its definitions."""
    chosen, flags = find_job(spec, job), AccessFlags.of(options)
    folder = chosen.new_run_folder("discover")
    rerun = chosen.command("discover", *flags.words(), *(["--sample", sample] if sample != "off" else []))
    with nullcontext() if flags.detach else attempting(chosen, "discover"):
        async with open_lab(options) as lab:
            access = await access_to(chosen, flags, lab.upload, lab.secrets, rerun)
            request = DiscoverRequest(
                access=access,
                inventory=None if access.target.is_mcp else inventory_without_a_server(chosen, access.target),
                sample=sample,
                skip_apps=skip_apps,
                baseline=chosen.spec.review.baseline,
                host_limits=chosen.spec.host_limits,
            )
            if access.target.transport == "skill":
                request.skill_folders = await send_skills(skill_of(chosen, access.target), lab.upload)
            reply = await run_with_setup(lab, chosen, request, folder, complete=_complete_setup)
        found = Discovery(
            run_dir=folder, job=chosen, inventory=reply.inventory, contract=reply.contract, samples=reply.samples
        )
        chosen.update("capabilities", _capabilities(found, chosen.relative(folder / "contract.json")))
    RunHistory(db, chosen.workspace).record_inspection(found.inventory, found.contract)
    return found


def _complete_setup(record: SetupRecord, reply: DiscoverResponse) -> None:
    record.reset, record.fingerprint = reply.reset, Fingerprint.of_this_machine(reply.inventory.server_info)


def _capabilities(found: Discovery, contract_path: str) -> JsonObject:
    contract, inventory = found.contract, found.inventory
    subject: JsonObject = {"mcp": contract.mcp}
    if inventory.is_skill:
        traits = {key: value for key, value in inventory.capabilities.items() if key != "root"}
        subject = {"name": inventory.server_info.get("name"), **traits}
    return {
        "generated_from": contract_path,
        "discovered_at": contract.generated_at,
        **subject,
        "tools": [
            {"name": tool.name, "labels": tool.risk.labels, "produces_ui": tool.risk.produces_ui}
            for tool in contract.tools
        ],
        "ui_resources": sorted({tool.ui_resource for tool in contract.tools if tool.ui_resource}),
    }

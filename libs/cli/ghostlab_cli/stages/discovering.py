"""Discovery: what the target offers, and what is wrong with its definitions."""

from pathlib import Path

from ghostlab._jobs.access import AccessFlags, access_to
from ghostlab._jobs.job import Job
from ghostlab._jobs.skills import inventory_without_a_server
from ghostlab._lab import Lab
from ghostlab_cli.history import RunHistory
from ghostlab_cli.stages.output import show_path
from ghostlab_cli.stages.running import run_prepared
from ghostlab_cli.terminal import say
from ghostlab_formats.checks.findings import most_urgent_first
from ghostlab_formats.document import JsonObject
from ghostlab_formats.reports.results import excerpt
from ghostlab_formats.requests.discovery import Discover, Discovered
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.samples import SampleMode
from ghostlab_formats.text.wording import count

MOST_FINDINGS_SHOWN = 10


async def discover(
    lab: Lab,
    job: Job,
    flags: AccessFlags,
    *,
    sample: SampleMode = "off",
    skip_apps: bool = False,
    db: str | None = None,
) -> tuple[Discovered, Path]:
    secrets, folder = Secrets(), job.new_run_folder("discover")
    rerun = job.command("discover", *flags.words(), *(["--sample", sample] if sample != "off" else []))
    access = await access_to(job, flags, lab.upload, secrets, rerun)
    request = Discover(
        **dict(access),
        inventory=None if access.target.is_mcp else inventory_without_a_server(job, access.target),
        sample=sample,
        skip_apps=skip_apps,
        baseline=job.spec.review.baseline,
        host_limits=job.spec.host_limits,
    )
    found = await run_prepared(lab, job, flags, request, folder, secrets)
    job.update("capabilities", _capabilities(found, job.relative(folder / "contract.json")))
    RunHistory(db, job.workspace).record_inspection(found.inventory, found.contract)
    _show(found)
    show_path("Contract", folder / "contract.md")
    return found, folder


def _capabilities(found: Discovered, contract_path: str) -> JsonObject:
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


def _show(found: Discovered) -> None:
    say(found.inventory.offer)
    if found.samples:
        say("Samples: {called} called, {failed} failed, {skipped} skipped".format(**found.samples.summary))
    standing = [finding for finding in found.contract.findings if finding.accepted is None]
    notable = [finding for finding in most_urgent_first(standing) if finding.severity != "info"]
    for finding in notable[:MOST_FINDINGS_SHOWN]:
        line = f"{finding.severity} {finding.kind} in {finding.place}: {finding.message}"
        say("  " + excerpt(" ".join(line.split()), 300))
    errors = sum(finding.blocks for finding in standing)
    tally = [
        count(errors, "error"),
        count(len(notable) - errors, "warning"),
        count(len(standing) - len(notable), "note"),
    ]
    if accepted := len(found.contract.findings) - len(standing):
        tally.append(f"{accepted:,} accepted by the baseline")
    say(f"Findings: {', '.join(tally)}")

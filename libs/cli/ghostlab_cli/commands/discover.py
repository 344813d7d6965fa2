"""Connect to a job's target, record what it offers, and lint its definitions."""

from contextlib import nullcontext
from typing import Annotated

import typer

from ghostlab._jobs.access import AccessFlags
from ghostlab._jobs.job import find_job
from ghostlab._jobs.staleness import attempting
from ghostlab_cli import options
from ghostlab_cli.history import DbOption
from ghostlab_cli.lab import DetachOption, GatewayOption, open_lab
from ghostlab_cli.stages.discovering import discover
from ghostlab_cli.stages.output import print_json, words_aside
from ghostlab_cli.terminal import say
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.targets.samples import SampleMode
from ghostlab_formats.text.wording import count


async def command(
    spec: options.SpecOption = None,
    job: options.JobOption = None,
    sample: Annotated[
        SampleMode,
        typer.Option(help="Call tools for real. safe: read-only ones. fixture: those of `setup.fixtures` too."),
    ] = "off",
    approve_mutations: options.ApproveMutationsOption = False,
    approve_destructive: options.ApproveDestructiveOption = False,
    allow_tool: options.AllowToolOption = None,
    skip_apps: Annotated[bool, typer.Option("--skip-apps", help="Do not fetch the ui:// resources.")] = False,
    skip_setup: options.SkipSetupOption = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 if the gate no_tool_schema_errors fails.")] = False,
    sandbox: options.SandboxOption = None,
    timeout: options.TimeoutOption = None,
    startup_timeout: options.StartupTimeoutOption = None,
    db: DbOption = None,
    as_json: options.JsonOption = False,
    gateway: GatewayOption = None,
    detach: DetachOption = False,
) -> None:
    options.refuse_when_detached(detach, {"--strict": strict, "--db": db})
    chosen = find_job(spec, job)
    approvals = Approvals(mutations=approve_mutations, destructive=approve_destructive, tools=allow_tool or [])
    flags = AccessFlags(sandbox, timeout, approvals, skip_setup, detach, startup_timeout=startup_timeout)
    with words_aside(as_json, detach), nullcontext() if detach else attempting(chosen, "discover"):
        async with open_lab(gateway, detach=detach) as lab:
            found, folder = await discover(lab, chosen, flags, sample=sample, skip_apps=skip_apps, db=db)
        say(f"Next: {chosen.command('plan')}")
    if as_json:
        print_json(found.contract.to_data(), folder)
    errors = sum(finding.blocks for finding in found.contract.findings)
    if strict and errors and chosen.spec.review.gates.no_tool_schema_errors:
        raise GhostlabError(f"The gate no_tool_schema_errors failed: {count(errors, 'finding')} of severity error.")

"""Connect to a job's target, record what it offers, and lint its definitions."""

from typing import Annotated, Unpack

import typer

from ghostlab.jobs.discovering import discover
from ghostlab.options import JobOptions
from ghostlab_cli import options
from ghostlab_cli.options import DbOption, DetachOption
from ghostlab_cli.output import on_terminal, print_json
from ghostlab_cli.stages import show_discovery
from ghostlab_cli.terminal import say
from ghostlab_formats.targets.samples import SampleMode


async def command(
    spec: options.SpecOption = None,
    job: options.JobOption = None,
    sample: Annotated[
        SampleMode,
        typer.Option(help="Call tools for real. safe: read-only ones. fixture: those of `setup.fixtures` too."),
    ] = "off",
    skip_apps: Annotated[bool, typer.Option("--skip-apps", help="Do not fetch the ui:// resources.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 if the gate no_tool_schema_errors fails.")] = False,
    db: DbOption = None,
    as_json: options.JsonOption = False,
    detach: DetachOption = False,
    **shared: Unpack[JobOptions],
) -> None:
    options.refuse_when_detached(detach, {"strict": strict, "db": db}, "strict db")
    with on_terminal(as_json, detach):
        found = await discover.aio(job, spec=spec, sample=sample, skip_apps=skip_apps, db=db, **shared)
        show_discovery(found)
        say(f"Next: {found.job.command('plan')}")
    if as_json:
        print_json(found.contract.to_data(), found.run_dir)
    if strict:
        found.require_pass()

"""Turn a run's failures into regression cases.

Where the server is at fault, the case is the fewest calls that still fail on a fresh server, and needs no model.
Where the agent is, it is the scenario. Exits 1 if a failure could not be pinned.
"""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._jobs.access import AccessFlags
from ghostlab._recordings import job_of_run, recorded_cases, warn_of_another_subject
from ghostlab_cli import options
from ghostlab_cli.lab import GatewayOption, open_lab
from ghostlab_cli.stages.pinning import Pinner
from ghostlab_cli.terminal import say
from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.approvals import Approvals


async def command(
    run_dir: Annotated[Path, typer.Argument(help="The folder of a `test` or `check` run, or of one conversation.")],
    case: Annotated[str | None, typer.Argument(help="A case's id. Without it: each case that failed.")] = None,
    spec: Annotated[Path | None, typer.Option(help="The spec. By default the one that the run belongs to.")] = None,
    job: Annotated[str | None, typer.Option(help="A job's name or folder.")] = None,
    sandbox: options.SandboxOption = None,
    timeout: options.TimeoutOption = None,
    startup_timeout: options.StartupTimeoutOption = None,
    approve_mutations: options.ApproveMutationsOption = False,
    approve_destructive: options.ApproveDestructiveOption = False,
    allow_tool: options.AllowToolOption = None,
    skip_setup: options.SkipSetupOption = False,
    gateway: GatewayOption = None,
) -> None:
    failures = [each for each in recorded_cases(run_dir, case) if each.failed is not False]
    if not failures:
        raise UsageError(
            f"{run_dir}: {f'{case} did not fail' if case else 'no case failed'}, so there is nothing to pin."
        )
    chosen = job_of_run(run_dir, spec, job)
    if chosen is None:
        raise UsageError("A pinned case goes in a job's plan. Make one with `ghostlab init`, or give --spec FILE.")
    warn_of_another_subject(failures, chosen)
    approvals = Approvals(mutations=approve_mutations, destructive=approve_destructive, tools=allow_tool or [])
    async with open_lab(gateway) as lab:
        pinner = Pinner(
            lab, chosen, AccessFlags(sandbox, timeout, approvals, skip_setup, startup_timeout=startup_timeout)
        )
        pinned = [await pinner.pin(failure) for failure in failures]
    if any(pinned):
        say(f"Next: {chosen.command('test', '--suite', 'regression')}")
    if not all(pinned):
        raise typer.Exit(1)

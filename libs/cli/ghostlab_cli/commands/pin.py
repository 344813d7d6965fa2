"""Turn a run's failures into regression cases.

Where the server is at fault, the case is the fewest calls that still fail on a fresh server, and needs no model.
Where the agent is, it is the scenario. Exits 1 if a failure could not be pinned.
"""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.options import JobOptions
from ghostlab.servers.regression import pin
from ghostlab_cli.output import on_terminal
from ghostlab_cli.terminal import say


async def command(
    run_dir: Annotated[Path, typer.Argument(help="The folder of a `test` or `check` run, or of one conversation.")],
    case: Annotated[str | None, typer.Argument(help="A case's id. Without it: each case that failed.")] = None,
    spec: Annotated[Path | None, typer.Option(help="The spec. By default the one that the run belongs to.")] = None,
    job: Annotated[str | None, typer.Option(help="A job's name or folder.")] = None,
    **shared: Unpack[JobOptions],
) -> None:
    with on_terminal():
        pinned, chosen = await pin.aio(run_dir, case, spec=spec, job=job, **shared)
    if any(pinned):
        say(f"Next: {chosen.command('test', '--suite', 'regression')}")
    if not all(pinned):
        raise typer.Exit(1)

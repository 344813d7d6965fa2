"""Compare two runs, and fail on a regression."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.options import LabOptions
from ghostlab.runs.reports import compare
from ghostlab_cli.options import JsonOption
from ghostlab_cli.output import on_terminal, print_json
from ghostlab_cli.terminal import say


async def command(
    base: Annotated[Path, typer.Option("--base", help="The earlier run: its folder or its results.json.")],
    candidate: Annotated[Path, typer.Option("--candidate", help="The run to judge.")],
    output: Annotated[
        Path | None, typer.Option("--output", dir_okay=False, help="Also write the Markdown here.")
    ] = None,
    as_json: JsonOption = False,
    **shared: Unpack[LabOptions],
) -> None:
    """Takes dataset runs and `test` results. Exits 1 when a case got worse, or is no longer executed."""
    with on_terminal():
        report = await compare.aio(base, candidate, output=output, **shared)
    if as_json:
        print_json(report.comparison.to_data())
    else:
        say(report.markdown.rstrip())
    raise typer.Exit(0 if report.passed else 1)

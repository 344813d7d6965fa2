"""Write the HTML dashboard of a run."""

import webbrowser
from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.options import LabOptions
from ghostlab.runs.reports import dashboard
from ghostlab_cli.options import DbOption
from ghostlab_cli.output import on_terminal, show_path
from ghostlab_cli.terminal import warn


async def command(
    results: Annotated[Path, typer.Argument(help="The folder of a `test`, a `check` or a dataset run.")],
    show: Annotated[bool, typer.Option("--open", help="Open the page in the browser.")] = False,
    db: DbOption = None,
    **shared: Unpack[LabOptions],
) -> None:
    """The page is one file that works offline. Each run writes its own; this draws it anew from the folder."""
    with on_terminal():
        path = await dashboard.aio(results, db=db, **shared)
    show_path("Dashboard", path)
    if show and not webbrowser.open(path.resolve().as_uri()):
        warn("No browser was found. Open the file yourself, or name a browser in BROWSER.")

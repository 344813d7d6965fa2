"""Write the HTML dashboard of a run."""

import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from ghostlab_cli.dashboard import redraw_dashboard
from ghostlab_cli.history import DbOption
from ghostlab_cli.lab import GatewayOption, open_lab
from ghostlab_cli.stages.output import show_path
from ghostlab_cli.terminal import warn


async def command(
    results: Annotated[Path, typer.Argument(help="The folder of a `test`, a `check` or a dataset run.")],
    show: Annotated[bool, typer.Option("--open", help="Open the page in the browser.")] = False,
    db: DbOption = None,
    gateway: GatewayOption = None,
) -> None:
    """The page is one file that works offline. Each run writes its own; this draws it anew from the folder."""
    async with open_lab(gateway) as lab:
        path = await redraw_dashboard(lab, results, db)
    show_path("Dashboard", path)
    if show and not webbrowser.open(path.resolve().as_uri()):
        warn("No browser was found. Open the file yourself, or name a browser in BROWSER.")

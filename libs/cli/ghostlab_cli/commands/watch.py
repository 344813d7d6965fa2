"""Follow a run on a gateway, fetch its files, and exit with its verdict."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ghostlab import Client
from ghostlab_cli.options import GatewayOption
from ghostlab_cli.progress import Progress
from ghostlab_cli.terminal import say, say_json
from ghostlab_formats.document import slug
from ghostlab_formats.errors import error_of_kind


async def command(
    run: Annotated[str, typer.Argument(help="The id that --detach printed.")],
    output_dir: Annotated[Path | None, typer.Option(help="Where its files go. Default: runs/RUN.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the run's last event as JSON.")] = False,
    gateway: GatewayOption = None,
) -> None:
    """Exits 0 if the run passed, and 1 if not. Ctrl-C stops watching and leaves the run going."""
    folder = output_dir or Path("runs") / slug(run)
    async with Client(gateway) as lab:
        with Progress(as_json) as show:
            end = await lab.watch(run.strip(), folder, show)
    if as_json:
        say_json(json.dumps(end.to_data(), indent=2))
    else:
        say(f"Verdict: {end.verdict}\nFiles: {folder}")
    if end.kind:
        raise error_of_kind(end.kind, end.text)
    raise typer.Exit(0 if end.passed else 1)

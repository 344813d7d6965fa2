"""Have a model say what a server is for, as the ground for personas and scenarios."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.conversations.datasets import write_profile
from ghostlab.options import RecordedModelOptions
from ghostlab_cli.output import on_terminal, show_path
from ghostlab_cli.terminal import say


async def command(
    inspect: Annotated[Path, typer.Option(help="The inspect.json of `ghostlab inspect` or `ghostlab discover`.")],
    output_dir: Annotated[Path | None, typer.Option(file_okay=False, help="By default beside inspect.json.")] = None,
    **shared: Unpack[RecordedModelOptions],
) -> None:
    with on_terminal():
        profile, path = await write_profile.aio(inspect, output_dir=output_dir, **shared)
    say(profile.domain_summary)
    show_path("Profile", path)

"""Have a model write scenarios that use a server's real tools."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.conversations.datasets import write_scenarios
from ghostlab.options import RecordedModelOptions
from ghostlab_cli import options
from ghostlab_cli.output import on_terminal, show_path


async def command(
    profile: options.ProfileFileOption,
    n: options.CountOption = 3,
    output_dir: options.OutputOption = Path("scenarios"),
    prefix: options.PrefixOption = "",
    persona: Annotated[Path | None, typer.Option(help="A persona file. Every scenario is then this person's.")] = None,
    **shared: Unpack[RecordedModelOptions],
) -> None:
    with on_terminal():
        saved = await write_scenarios.aio(profile, n=n, output_dir=output_dir, prefix=prefix, persona=persona, **shared)
    for path, scenario in saved.items():
        show_path(f"{scenario.title} ({scenario.intent})", path)

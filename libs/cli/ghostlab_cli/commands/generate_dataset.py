"""Have a model write personas and scenarios for each, as a dataset."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.conversations.datasets import write_dataset
from ghostlab.options import RecordedModelOptions
from ghostlab_cli import options
from ghostlab_cli.output import on_terminal, show_path
from ghostlab_formats.text.wording import count


async def command(
    profile: options.ProfileFileOption,
    personas: options.PersonasOption = None,
    scenarios_per_persona: options.ScenariosOption = None,
    seed: Annotated[int, typer.Option(help="It fixes the order of the cases.")] = 0,
    name: Annotated[str, typer.Option(help="The dataset's folder. By default the server's name.")] = "",
    output_dir: Annotated[Path, typer.Option(file_okay=False, help="Where that folder goes.")] = Path("datasets"),
    force: Annotated[bool, typer.Option("--force", help="Replace a dataset of that name.")] = False,
    **shared: Unpack[RecordedModelOptions],
) -> None:
    with on_terminal():
        dataset, folder = await write_dataset.aio(
            profile,
            personas=personas,
            scenarios_per_persona=scenarios_per_persona,
            seed=seed,
            name=name,
            output_dir=output_dir,
            force=force,
            **shared,
        )
    show_path(f"Dataset of {count(len(dataset.manifest.cases), 'case')}", folder)

"""Have a model invent people who would use a server."""

from pathlib import Path
from typing import Unpack

from ghostlab.conversations.datasets import write_personas
from ghostlab.options import RecordedModelOptions
from ghostlab_cli import options
from ghostlab_cli.output import on_terminal, show_path


async def command(
    profile: options.ProfileFileOption,
    n: options.CountOption = 4,
    output_dir: options.OutputOption = Path("personas"),
    prefix: options.PrefixOption = "",
    **shared: Unpack[RecordedModelOptions],
) -> None:
    with on_terminal():
        saved = await write_personas.aio(profile, n=n, output_dir=output_dir, prefix=prefix, **shared)
    for path, persona in saved.items():
        show_path(persona.name, path)

"""Draw a task's personas from a pool, and write them as a dataset."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab.conversations.personas import cohort
from ghostlab_cli.output import on_terminal, show_path
from ghostlab_formats.text.wording import count


def command(
    task: Annotated[Path, typer.Argument(help="The task's folder, or its persona_strategy.json.")],
    scenario: Annotated[list[Path], typer.Option(help="A scenario for every persona. Repeatable.")],
    pool: Annotated[Path | None, typer.Option(help="A folder of persona files. By default the strategy's.")] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed draws the same cohort.")] = None,
    name: Annotated[str, typer.Option(help="The dataset's folder. By default the task's name.")] = "",
    output_dir: Annotated[Path, typer.Option(file_okay=False, help="Where that folder goes.")] = Path("datasets"),
    force: Annotated[bool, typer.Option("--force", help="Replace a dataset of that name.")] = False,
) -> None:
    """Run it with `ghostlab run-dataset --task`."""
    with on_terminal():
        dataset, folder = cohort(task, scenario, pool=pool, seed=seed, name=name, output_dir=output_dir, force=force)
    size = f"{count(len(dataset.personas), 'persona')}, {count(len(dataset.manifest.cases), 'case')}"
    show_path(f"Dataset of {size}", folder)

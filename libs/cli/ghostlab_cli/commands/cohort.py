"""Draw a task's personas from a pool, and write them as a dataset."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._trials.cohort import dataset_of, draw_personas
from ghostlab._trials.task import STRATEGY
from ghostlab_cli import generating
from ghostlab_cli.stages.output import show_path
from ghostlab_formats.conversations.dataset import MANIFEST_FILE
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.text.wording import count
from ghostlab_formats.trials.cohort import Strategy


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
    generating.check_file_name("--name", name)
    source = task / STRATEGY[0] if task.is_dir() else task
    strategy = read_document(source, Strategy)
    strategy.seed = strategy.seed if seed is None else seed
    folder = output_dir / (name or source.resolve().parent.name)
    if (folder / MANIFEST_FILE).exists() and not force:
        raise UsageError(f"{folder} holds a dataset already. Give another --name, or pass --force to replace it.")
    scenarios = [read_document(path, Scenario) for path in scenario]
    dataset = dataset_of(folder.name, strategy.seed, draw_personas(strategy, source, pool), scenarios)
    generating.write_files(folder, dataset.files())
    show_path(
        f"Dataset of {count(len(dataset.personas), 'persona')}, {count(len(dataset.manifest.cases), 'case')}", folder
    )

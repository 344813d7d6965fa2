"""Have a model write personas and scenarios for each, as a dataset."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab_cli import generating, options
from ghostlab_cli.history import DbOption, note_step
from ghostlab_cli.lab import GatewayOption
from ghostlab_cli.stages.output import show_path
from ghostlab_formats.conversations.dataset import MANIFEST_FILE
from ghostlab_formats.document import slug
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.profile import Profile
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.requests.planning import DatasetShape, WriteDataset
from ghostlab_formats.text.wording import count


async def command(
    profile: generating.ProfileFileOption,
    personas: options.PersonasOption = None,
    scenarios_per_persona: options.ScenariosOption = None,
    seed: Annotated[int, typer.Option(help="It fixes the order of the cases.")] = 0,
    name: Annotated[str, typer.Option(help="The dataset's folder. By default the server's name.")] = "",
    output_dir: Annotated[Path, typer.Option(file_okay=False, help="Where that folder goes.")] = Path("datasets"),
    force: Annotated[bool, typer.Option("--force", help="Replace a dataset of that name.")] = False,
    llm_backend: options.LlmBackendOption = None,
    model: options.ModelOption = None,
    codex_bin: options.CodexBinOption = None,
    sandbox: options.SandboxOption = None,
    max_cost: options.MaxCostOption = None,
    max_tokens: options.MaxTokensOption = None,
    gateway: GatewayOption = None,
    db: DbOption = None,
) -> None:
    author = generating.ModelFlags(llm_backend, model, codex_bin, sandbox, max_cost, max_tokens, gateway)
    generating.check_file_name("--name", name)
    about, usual = read_document(profile, Profile), DatasetShape()
    name = name or slug(about.mcp.rpartition("@")[0] or about.mcp, empty="dataset")
    folder = output_dir / name
    if (folder / MANIFEST_FILE).exists() and not force:
        raise UsageError(f"{folder} holds a dataset already. Give another --name, or pass --force to replace it.")
    shape = DatasetShape(
        personas=personas or usual.personas,
        scenarios_per_persona=scenarios_per_persona or usual.scenarios_per_persona,
        seed=seed,
    )
    written = await author.write(
        "a dataset", lambda choice: WriteDataset(model=choice, profile=about, name=name, shape=shape)
    )
    generating.write_files(folder, written.dataset.files())
    size = count(len(written.dataset.manifest.cases), "case")
    show_path(f"Dataset of {size}", folder)
    note_step(db, "generate-dataset", folder, size, written.usage)

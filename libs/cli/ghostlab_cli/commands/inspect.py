"""List what a server offers: its tools, resources and prompts."""

from pathlib import Path
from typing import Unpack

from ghostlab.options import ServerOptions
from ghostlab.servers.checking import inspect
from ghostlab_cli import options
from ghostlab_cli.options import DbOption, DetachOption, JsonOption, RunsFolderOption, ServerOption, TargetOption
from ghostlab_cli.output import on_terminal, print_json, show_path
from ghostlab_cli.terminal import say
from ghostlab_formats.text.wording import some

MOST_TOOLS_SHOWN = 50


async def command(
    target: TargetOption,
    server: ServerOption = None,
    output_dir: RunsFolderOption = Path("runs"),
    db: DbOption = None,
    as_json: JsonOption = False,
    detach: DetachOption = False,
    **shared: Unpack[ServerOptions],
) -> None:
    options.refuse_when_detached(detach, {"db": db}, "db")
    with on_terminal(as_json, detach):
        inventory, folder = await inspect.aio(target, server=server, output_dir=output_dir, db=db, **shared)
        say(inventory.offer)
        if inventory.tools:
            say(f"Tools: {some(inventory.tools_by_name(), MOST_TOOLS_SHOWN)}")
        show_path("Inventory", folder / "inspect.json")
    if as_json:
        print_json(inventory.to_data(), folder)

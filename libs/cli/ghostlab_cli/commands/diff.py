"""Compare two contracts, and exit 1 if the newer breaks users of the older."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab.servers.regression import diff
from ghostlab_cli.options import JsonOption
from ghostlab_cli.output import on_terminal
from ghostlab_cli.terminal import say, say_json
from ghostlab_formats.document import json_text
from ghostlab_formats.text.wording import count


def command(
    old: Annotated[Path, typer.Argument(help="A contract.json, or the folder that holds it.")],
    new: Annotated[Path, typer.Argument(help="The same, for the newer version.")],
    as_json: JsonOption = False,
) -> None:
    with on_terminal():
        found = diff(old, new)
    breaking = sum(change.breaking for change in found)
    if as_json:
        say_json(json_text({"breaking": breaking, "changes": [change.to_data() for change in found]}))
    else:
        for change in found:
            where = " ".join(filter(None, (change.tool, change.path)))
            say(f"{'BREAKING' if change.breaking else 'ok':8} {where}: {change.message}")
        say(f"{count(breaking, 'breaking change')}, {len(found) - breaking:,} compatible.")
    if breaking:
        raise typer.Exit(1)

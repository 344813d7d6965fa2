"""List a gateway's latest runs."""

import json
from typing import Annotated

import typer

from ghostlab import Client
from ghostlab_cli.options import GatewayOption
from ghostlab_cli.terminal import say, say_json


async def command(
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many, newest first.")] = 50,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
    gateway: GatewayOption = None,
) -> None:
    async with Client(gateway) as lab:
        runs = await lab.runs(limit)
    if as_json:
        say_json(json.dumps([run.to_data() for run in runs], indent=2))
        return
    rows = [("RUN", "STARTED (UTC)", "STATE", "OPERATION", "LABEL")]
    rows += [
        (run.run_id, f"{run.started:%Y-%m-%d %H:%M:%S}", run.verdict or "running", run.operation, run.label)
        for run in runs
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(" ".join(cell.split()).ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())

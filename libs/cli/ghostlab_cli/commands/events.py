"""Print a gateway's events as JSON lines."""

import json
from typing import Annotated

import typer

from ghostlab import Client
from ghostlab_cli.options import GatewayOption
from ghostlab_cli.terminal import say_json


async def command(
    run: Annotated[str | None, typer.Option(help="Only this run's events.")] = None,
    types: Annotated[
        list[str] | None,
        typer.Option("--type", help="Repeatable. Default: run_started, case_started, case_finished, run_finished."),
    ] = None,
    after: Annotated[int, typer.Option(min=0, max=2**63, help="Start after this sequence number.")] = 0,
    durable: Annotated[
        str | None, typer.Option(metavar="NAME", help="Start after the last event printed under this name.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more; with --run, until it ends.")] = False,
    gateway: GatewayOption = None,
) -> None:
    wanted = [name.strip() for given in types or [] for name in given.split(",")]
    async with Client(gateway) as lab:
        async for event in lab.events(run, types=wanted, after=after, durable=durable, follow=follow):
            say_json(json.dumps(event.to_data()))

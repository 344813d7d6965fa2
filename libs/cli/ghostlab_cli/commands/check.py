"""Check an MCP server or a skill in one step, with no configuration. --model adds conversations with a server.

Give its command after `--`, or its URL, or --target FILE, or --skill PATH. Exits 0 if it is ready, and 1 if not.
"""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.options import DIRECTORIES, PlanRunOptions
from ghostlab.servers.checking import check
from ghostlab_cli import options
from ghostlab_cli.options import DetachOption
from ghostlab_cli.output import on_terminal, print_json, show_totals
from ghostlab_cli.stages import show_review


async def command(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="URL | -- COMMAND", help="The server.", show_default=False)
    ] = None,
    target: Annotated[Path | None, typer.Option(help=options.TARGET_HELP)] = None,
    server: options.ServerOption = None,
    skill: Annotated[Path | None, typer.Option(help="A skill, a folder of skills, or a plugin.")] = None,
    spec: Annotated[Path | None, typer.Option(help="A spec: its setup, gates and baseline, and its target.")] = None,
    job: options.JobOption = None,
    env: Annotated[
        list[str] | None, typer.Option(help="NAME=VALUE for the server, or NAME for your own value.")
    ] = None,
    header: options.HeaderOption = None,
    transport: options.TransportOption = None,
    network: Annotated[bool, typer.Option("--network", help="Let the sandboxed server reach the network.")] = False,
    directory: Annotated[
        list[str] | None,
        typer.Option("--for", metavar="DIRECTORY", help=f"Add the rules of {' or '.join(DIRECTORIES)}. Repeatable."),
    ] = None,
    output_dir: Annotated[
        Path | None, typer.Option(file_okay=False, help="Where the run's folder goes. By default .ghostlab/check.")
    ] = None,
    as_json: options.JsonOption = False,
    detach: DetachOption = False,
    **shared: Unpack[PlanRunOptions],
) -> None:
    options.refuse_when_detached(detach, shared, "junit sarif summary db")
    with on_terminal(as_json, detach):
        report = await check.aio(
            words,
            target=target,
            server=server,
            skill=skill,
            spec=spec,
            job=job,
            env=env,
            header=header,
            transport=transport,
            network=network,
            directory=directory,
            output_dir=output_dir,
            **shared,
        )
        show_totals(report.results)
        show_review(report)
    if as_json:
        print_json(report.readiness.to_data() | {"totals": report.results.totals}, report.run_dir)
    if report.verdict != "ready":
        raise typer.Exit(1)

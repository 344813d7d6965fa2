"""Measure a judge on known-bad twins of passing conversations."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.conversations.judging import calibrate
from ghostlab.options import ModelOptions
from ghostlab_cli import options
from ghostlab_cli.options import JudgesJobOption
from ghostlab_cli.output import on_terminal, print_json, show_path
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.judging.calibration import Calibration


def _a_share(share: float | None) -> float | None:
    if share is not None and not 0 <= share <= 1:
        raise typer.BadParameter("give a share from 0 to 1, such as 0.9.")
    return share


async def command(
    runs: Annotated[list[Path], typer.Argument(help="Folders that hold finished conversations, at any depth.")],
    labels: Annotated[Path | None, typer.Option(help="Your own verdicts, by the name of each folder.")] = None,
    repeat: Annotated[int, typer.Option(min=1, max=100, help="How often each transcript is judged.")] = 2,
    limit: Annotated[int, typer.Option(min=1, help="The most conversations: labelled ones, then the latest.")] = 50,
    min_catch_rate: Annotated[
        float | None, typer.Option(callback=_a_share, help="Exit 1 if the judge catches a smaller share of the twins.")
    ] = None,
    output_dir: Annotated[Path, typer.Option(help="Where the report's folder is made.")] = Path("runs"),
    concurrency: options.ConcurrencyOption = None,
    spec: options.SpecOption = None,
    job: JudgesJobOption = None,
    as_json: options.JsonOption = False,
    **shared: Unpack[ModelOptions],
) -> None:
    with on_terminal(as_json):
        report = await calibrate.aio(
            runs,
            labels=labels,
            repeat=repeat,
            limit=limit,
            output_dir=output_dir,
            concurrency=concurrency,
            spec=spec,
            job=job,
            **shared,
        )
        _show(report.calibration, report.run_dir)
    if as_json:
        print_json(report.calibration.to_data(), report.run_dir)
    if shortfall := report.shortfall(min_catch_rate):
        warn(shortfall)
        raise typer.Exit(1)


def _show(calibration: Calibration, folder: Path) -> None:
    say(f"\nJudge: {calibration.model}")
    for name, figure in calibration.figures():
        say(f"{name:<27}{figure}")
    for note in calibration.notes:
        say(note)
    show_path("Report", folder / "calibration.md")

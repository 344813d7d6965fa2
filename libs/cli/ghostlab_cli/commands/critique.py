"""Have a model review the tools that an agent used in a finished conversation."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.conversations.judging import critique
from ghostlab.options import RecordedModelOptions
from ghostlab_cli import options
from ghostlab_cli.options import JudgesJobOption, RunOption
from ghostlab_cli.output import on_terminal, print_json, show_path
from ghostlab_cli.terminal import say
from ghostlab_formats.judging.critique import Assessment


async def command(
    run: RunOption,
    inspect: Annotated[
        Path | None, typer.Option(help="An inspect.json: the tools' definitions. By default, those in the log.")
    ] = None,
    spec: options.SpecOption = None,
    job: JudgesJobOption = None,
    as_json: options.JsonOption = False,
    **shared: Unpack[RecordedModelOptions],
) -> None:
    with on_terminal(as_json):
        written, folder = await critique.aio(run, inspect=inspect, spec=spec, job=job, **shared)
        _show(written.critique)
        show_path("Report", folder / "critique.md")
    if as_json:
        print_json(written.to_data())


def _show(assessment: Assessment) -> None:
    score = "" if assessment.overall_score is None else f"Tool design: {assessment.overall_score:g} of 5. "
    say(f"{score}{assessment.overall_notes}".rstrip())
    for recommendation in assessment.top_recommendations:
        say(f"  - {recommendation}")

"""Try the lab, the sandbox, the models and the runners, and say how to fix what fails."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Unpack

import typer

from ghostlab.doctor import Diagnosis, diagnose
from ghostlab.options import ModelChoiceOptions
from ghostlab_cli import options
from ghostlab_cli.output import on_terminal, print_json
from ghostlab_cli.terminal import say
from ghostlab_cli.word_lists import with_word_lists, words_of

SETTINGS = with_word_lists("--runners")
_MARKS = {"ok": "[ok]", "failed": "[!!]", "absent": "[--]"}


async def command(
    probe: Annotated[bool, typer.Option("--probe", help="Try the model as the agent, the user and the judge.")] = False,
    runners: Annotated[
        list[str] | None, typer.Option(metavar="[FILE...]", help="Runner files to check. By default runners/*.json.")
    ] = None,
    as_json: options.JsonOption = False,
    **shared: Unpack[ModelChoiceOptions],
) -> None:
    files = list(map(Path, words_of(runners or []))) or sorted(Path("runners").glob("*.json"))
    with on_terminal(as_json):
        diagnoses = await diagnose.aio(files, _show, probe=probe, **shared)
    healthy = all(diagnosis.status != "failed" for diagnosis in diagnoses)
    if as_json:
        print_json({"ok": healthy, "checks": list(map(asdict, diagnoses))})
    if not healthy:
        raise typer.Exit(1)


def _show(diagnosis: Diagnosis) -> None:
    say(f"{_MARKS[diagnosis.status]} {diagnosis.subject}: {diagnosis.detail}")
    if diagnosis.fix:
        say(f"     Fix: {diagnosis.fix}")

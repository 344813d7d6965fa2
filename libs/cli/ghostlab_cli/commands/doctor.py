"""Try the lab, the sandbox, the models and the runners, and say how to fix what fails."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ghostlab_cli import options
from ghostlab_cli.diagnosis import Diagnosis, ModelToTry, diagnose
from ghostlab_cli.lab import GatewayOption, open_lab
from ghostlab_cli.stages.output import print_json, words_aside
from ghostlab_cli.terminal import say
from ghostlab_cli.word_lists import with_word_lists, words_of

SETTINGS = with_word_lists("--runners")

_MARKS = {"ok": "[ok]", "failed": "[!!]", "absent": "[--]"}


async def command(
    probe: Annotated[bool, typer.Option("--probe", help="Send each model backend one tiny request.")] = False,
    runners: Annotated[
        list[str] | None, typer.Option(metavar="[FILE...]", help="Runner files to check. By default runners/*.json.")
    ] = None,
    sandbox: options.SandboxOption = None,
    llm_backend: options.LlmBackendOption = None,
    model: options.ModelOption = None,
    codex_bin: options.CodexBinOption = None,
    as_json: options.JsonOption = False,
    gateway: GatewayOption = None,
) -> None:
    files = list(map(Path, words_of(runners or []))) or sorted(Path("runners").glob("*.json"))
    diagnoses = []
    with words_aside(as_json):
        async with open_lab(gateway) as lab:
            async for diagnosis in diagnose(lab, sandbox, ModelToTry(llm_backend, model, codex_bin, probe), files):
                _show(diagnosis)
                diagnoses.append(diagnosis)
    healthy = all(diagnosis.status != "failed" for diagnosis in diagnoses)
    if as_json:
        print_json({"ok": healthy, "checks": list(map(asdict, diagnoses))})
    if not healthy:
        raise typer.Exit(1)


def _show(diagnosis: Diagnosis) -> None:
    say(f"{_MARKS[diagnosis.status]} {diagnosis.subject}: {diagnosis.detail}")
    if diagnosis.fix:
        say(f"     Fix: {diagnosis.fix}")

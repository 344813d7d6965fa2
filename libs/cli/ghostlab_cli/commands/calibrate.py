"""Measure a judge on known-bad twins of passing conversations."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from ghostlab._conversations import conversation_folders, read_conversation, stored_verdict
from ghostlab._jobs.job import run_folder_name
from ghostlab._models import budget_of, require_model
from ghostlab._participants import ParticipantResolver
from ghostlab_cli import options
from ghostlab_cli.judging import JudgesJobOption, choose_judge
from ghostlab_cli.lab import GatewayOption, open_lab
from ghostlab_cli.progress import Progress
from ghostlab_cli.stages.output import print_json, show_path, words_aside
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.errors import UsageError
from ghostlab_formats.judging.calibration import Calibration, Labels
from ghostlab_formats.judging.verdict import Grade
from ghostlab_formats.parsing.reader import nearest, read_document
from ghostlab_formats.requests.calibration import CalibrateJudge, Original
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.text.wording import percent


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
    llm_backend: options.LlmBackendOption = None,
    model: options.ModelOption = None,
    codex_bin: options.CodexBinOption = None,
    sandbox: options.SandboxOption = None,
    spec: options.SpecOption = None,
    job: JudgesJobOption = None,
    max_cost: options.MaxCostOption = None,
    max_tokens: options.MaxTokensOption = None,
    as_json: options.JsonOption = False,
    gateway: GatewayOption = None,
) -> None:
    secrets, budget = Secrets(), budget_of(max_cost, max_tokens)
    originals, folder = _originals(runs, labels, limit), output_dir / run_folder_name("calibration")
    async with open_lab(gateway) as lab:
        resolver = ParticipantResolver(lab.upload, secrets, sandbox, budget, (), llm_backend, model, codex_bin)
        judge, prompts = await choose_judge(resolver, spec, job)
        request = CalibrateJudge(
            originals=originals, model=require_model(judge, "Calibrating a judge"), prompt=prompts.judge, repeat=repeat
        )
        request.concurrency = concurrency or request.concurrency
        with Progress(as_json) as show:
            reply = await lab.run(request, folder=folder, secrets=secrets, on_event=show)
    with words_aside(as_json):
        _show(reply.calibration, folder)
    if as_json:
        print_json(reply.calibration.to_data(), folder)
    caught = reply.calibration.caught
    if not reply.conclusion().passed:
        warn("Nothing was measured: the judge graded no twin and no labelled conversation.")
        raise typer.Exit(1)
    # A twin with no verdict was not caught.
    if min_catch_rate is not None and caught.count / max(caught.of + caught.unscored, 1) < min_catch_rate:
        warn(f"The judge caught fewer than {percent(min_catch_rate)} of the twins.")
        raise typer.Exit(1)


def _originals(runs: list[Path], labels_file: Path | None, limit: int) -> list[Original]:
    found = conversation_folders(runs)
    uses = Counter(folder.resolve().name for folder in found)
    folders = {name if uses[name := folder.resolve().name] == 1 else str(folder): folder for folder in found}
    labels = _labels(labels_file, folders) if labels_file else {}
    names = sorted(folders, key=lambda name: (name in labels, name), reverse=True)
    if len(names) > limit:
        warn(f"Taking {limit} of the {len(names)} conversations. --limit raises that.")
    return [_original(name, folders[name], labels.get(name)) for name in sorted(names[:limit])]


def _labels(path: Path, folders: dict[str, Path]) -> dict[str, Grade]:
    labels = read_document(path, Labels).labels
    if unknown := next((name for name in labels if name not in folders), None):
        example = nearest(unknown, folders) or next(iter(folders))
        raise UsageError(f"{path}: no conversation is called '{unknown}'. Use a folder's name, such as '{example}'.")
    return labels


def _original(name: str, folder: Path, label: Grade | None) -> Original:
    stored = stored_verdict(folder)
    passed = stored.verdict == "pass" if stored and stored.verdict != "unscored" else None
    return Original(name=name, conversation=read_conversation(folder), label=label, passed_before=passed)


def _show(calibration: Calibration, folder: Path) -> None:
    say(f"\nJudge: {calibration.model}")
    for name, figure in calibration.figures():
        say(f"{name:<27}{figure}")
    for note in calibration.notes:
        say(note)
    show_path("Report", folder / "calibration.md")

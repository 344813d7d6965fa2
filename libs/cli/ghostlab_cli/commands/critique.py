"""Have a model review the tools that an agent used in a finished conversation."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._conversations import conversation_folder, read_conversation
from ghostlab._models import budget_of, require_model
from ghostlab._participants import ParticipantResolver
from ghostlab_cli import options
from ghostlab_cli.history import DbOption, note_step
from ghostlab_cli.judging import JudgesJobOption, RunOption, choose_judge
from ghostlab_cli.lab import GatewayOption, open_lab
from ghostlab_cli.stages.output import print_json, show_path, words_aside
from ghostlab_cli.terminal import say
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import JudgeError, UsageError
from ghostlab_formats.judging.critique import Assessment
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.requests.judging import CritiqueTools
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.text.wording import count


async def command(
    run: RunOption,
    inspect: Annotated[
        Path | None, typer.Option(help="An inspect.json: the tools' definitions. By default, those in the log.")
    ] = None,
    llm_backend: options.LlmBackendOption = None,
    model: options.ModelOption = None,
    codex_bin: options.CodexBinOption = None,
    sandbox: options.SandboxOption = None,
    spec: options.SpecOption = None,
    job: JudgesJobOption = None,
    max_cost: options.MaxCostOption = None,
    max_tokens: options.MaxTokensOption = None,
    db: DbOption = None,
    as_json: options.JsonOption = False,
    gateway: GatewayOption = None,
) -> None:
    folder, secrets, budget = conversation_folder(run), Secrets(), budget_of(max_cost, max_tokens)
    conversation, tools = read_conversation(folder), _definitions(inspect) if inspect else []
    async with open_lab(gateway) as lab:
        resolver = ParticipantResolver(lab.upload, secrets, sandbox, budget, (), llm_backend, model, codex_bin)
        critic, prompts = await choose_judge(resolver, spec, job)
        request = CritiqueTools(
            conversation=conversation,
            model=require_model(critic, "A critique"),
            run_dir=str(folder),
            tools=tools,
            prompt=prompts.critique,
        )
        reply = await lab.run(request, folder=folder, secrets=secrets)
    if reply.critique is None:
        raise JudgeError(reply.error)
    with words_aside(as_json):
        _show(reply.critique.critique)
        show_path("Report", folder / "critique.md")
    note_step(db, "critique", folder, count(len(reply.critique.critique.tools), "tool"), reply.critique.usage)
    if as_json:
        print_json(reply.critique.to_data())


def _definitions(path: Path) -> list[JsonObject]:
    if tools := read_document(path, Inventory).tools:
        return tools
    raise UsageError(f"{path}: it lists no `tools`. Give the inspect.json that `ghostlab inspect` or `discover` wrote.")


def _show(assessment: Assessment) -> None:
    score = "" if assessment.overall_score is None else f"Tool design: {assessment.overall_score:g} of 5. "
    say(f"{score}{assessment.overall_notes}".rstrip())
    for recommendation in assessment.top_recommendations:
        say(f"  - {recommendation}")

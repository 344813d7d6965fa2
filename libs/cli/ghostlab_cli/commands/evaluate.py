"""Grade a finished conversation: pass, partial or fail."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._conversations import (
    EVENTS_FILE,
    VERDICT_FILE,
    conversation_folder,
    read_conversation,
    stored_verdict,
    verdict_would_be_lost,
)
from ghostlab._files import write_atomically
from ghostlab._models import HOW_TO_CHOOSE, budget_of
from ghostlab._participants import ParticipantResolver
from ghostlab._trials.outcome import update_outcome
from ghostlab_cli import options
from ghostlab_cli.history import DbOption, note_step
from ghostlab_cli.judging import JudgesJobOption, RunOption, choose_judge
from ghostlab_cli.lab import GatewayOption, open_lab
from ghostlab_cli.later_verdicts import redraw_dashboards
from ghostlab_cli.stages.output import print_json, show_path, words_aside
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.jobs.profile import Profile
from ghostlab_formats.judging.verdict import Verdict
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.requests.judging import ConversationJudged, JudgeConversation
from ghostlab_formats.security.secrets import Secrets


async def command(
    run: RunOption,
    capabilities: Annotated[
        Path | None, typer.Option(help="A capabilities.json: the tools that exist. By default, those in the log.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 for `partial` too.")] = False,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Ask the model even if it has answered before.")] = False,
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
    request = JudgeConversation(
        conversation=read_conversation(folder),
        run_dir=str(folder),
        known_tools=read_document(capabilities, Profile).tools if capabilities else None,
        previous=stored_verdict(folder),
        use_cache=not no_cache,
    )
    async with open_lab(gateway) as lab:
        resolver = ParticipantResolver(lab.upload, secrets, sandbox, budget, (), llm_backend, model, codex_bin)
        request.model, prompts = await choose_judge(resolver, spec, job)
        request.prompt = prompts.judge
        judged = await lab.run(request, secrets=secrets, label=folder.name)
        verdict = judged.verdict
        with words_aside(as_json):
            _show(verdict)
            if fatal := next((call for call in request.conversation.tool_calls if call.server_died), None):
                warn(f"The server crashed in {fatal.tool}, which a verdict on the agent's work does not count.")
            if request.model is None:
                warn(f"Only the deterministic checks ran. For a model's judgement, {HOW_TO_CHOOSE}.")
            earlier = request.previous.verdict if request.previous else "unscored"
            if request.previous and verdict_would_be_lost(request.previous, verdict):
                say(f"{folder / VERDICT_FILE} is left as it is, since it holds more: {earlier}.")
            else:
                _save(judged, folder, request)
                if verdict.verdict != earlier:
                    await redraw_dashboards(lab, folder, request.conversation, judged)
    note_step(db, "evaluate", folder, verdict.verdict, verdict.usage)
    if as_json:
        print_json(verdict.to_data())
    if verdict.verdict not in (("pass",) if strict else ("pass", "partial")):
        raise typer.Exit(1)


def _show(verdict: Verdict) -> None:
    say(f"Verdict: {verdict.verdict}. {verdict.reason}".rstrip())
    if verdict.gates:
        say(f"Gates: {', '.join(verdict.gates)}")
    if verdict.judge:
        say(f"Judge: {verdict.judge_model} ({'cached' if verdict.cached else verdict.usage})")
    elif verdict.judge_error and verdict.judge_error != verdict.reason:
        warn(f"The judge gave no answer: {verdict.judge_error}")


def _save(judged: ConversationJudged, folder: Path, request: JudgeConversation) -> None:
    for name, text in judged.files.items():
        write_atomically(folder / name, str(text))
    update_outcome(folder, request.conversation, judged.verdict)
    log = folder / EVENTS_FILE
    write_atomically(log, log.read_bytes().rstrip(b"\n") + b"\n" + judged.event_lines.encode())
    show_path("Report", folder / "verdict.md")

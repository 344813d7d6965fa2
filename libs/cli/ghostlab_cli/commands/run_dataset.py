"""Hold the conversations of a dataset, and sum them up."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from ghostlab._dataset_runs import earlier_run, episodes_of, save_inputs
from ghostlab._jobs.access import AccessFlags
from ghostlab._jobs.checkpoint import Checkpoint
from ghostlab._lab import Lab
from ghostlab._models import HOW_TO_CHOOSE, budget_of
from ghostlab._participants import ParticipantResolver
from ghostlab_cli import options
from ghostlab_cli.dashboard import draw_cancelled_run
from ghostlab_cli.history import DbOption, RunHistory
from ghostlab_cli.lab import DetachOption, GatewayOption, open_lab
from ghostlab_cli.stages import conversing
from ghostlab_cli.stages.conversing import ParticipantFlags
from ghostlab_cli.stages.output import print_json, show_path, show_totals, words_aside
from ghostlab_cli.stages.running import FAILURES_STAND, concurrency_for
from ghostlab_cli.terminal import say, warn
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.conversations.conversation import run_name
from ghostlab_formats.conversations.dataset import read_dataset
from ghostlab_formats.errors import RunCancelledError, UsageError
from ghostlab_formats.jobs.profile import Profile
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.reports.results import RunHeader
from ghostlab_formats.reports.scorecard import DatasetSummary
from ghostlab_formats.requests.conversation import Judging
from ghostlab_formats.requests.scenarios import RunEpisodes
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.text.wording import count


async def command(
    dataset: Annotated[Path, typer.Option(help="The dataset's folder.")],
    target: conversing.TargetOption = None,
    server: options.ServerOption = None,
    skill: conversing.SkillOption = None,
    agent: conversing.AgentOption = None,
    job: conversing.JobOption = None,
    aut_runner: conversing.AutRunnerOption = None,
    user_runner: conversing.UserRunnerOption = None,
    user_model: conversing.UserModelOption = None,
    task: conversing.TaskOption = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Run only the first N cases.")] = None,
    approved_only: Annotated[bool, typer.Option("--approved-only", help="Run only the approved cases.")] = False,
    evaluate: Annotated[bool, typer.Option("--evaluate", help="Give each conversation a verdict.")] = False,
    capabilities: Annotated[Path | None, typer.Option(help="capabilities.json, to tell invented tools by.")] = None,
    concurrency: options.ConcurrencyOption = None,
    repeat: options.RepeatOption = None,
    resume: Annotated[bool, typer.Option("--resume", help="Finish the latest run of this dataset.")] = False,
    strict: conversing.StrictOption = False,
    skip_setup: options.SkipSetupOption = False,
    approve_mutations: options.ApproveMutationsOption = False,
    approve_destructive: options.ApproveDestructiveOption = False,
    allow_tool: options.AllowToolOption = None,
    sandbox: options.SandboxOption = None,
    provider: conversing.ProviderOption = None,
    timeout: options.TimeoutOption = None,
    startup_timeout: options.StartupTimeoutOption = None,
    llm_backend: options.LlmBackendOption = None,
    model: options.ModelOption = None,
    codex_bin: options.CodexBinOption = None,
    max_cost: options.MaxCostOption = None,
    max_tokens: options.MaxTokensOption = None,
    output_dir: conversing.OutputOption = None,
    db: DbOption = None,
    as_json: options.JsonOption = False,
    gateway: GatewayOption = None,
    detach: DetachOption = False,
) -> None:
    options.refuse_when_detached(detach, {"--strict": strict, "--resume": resume})
    if capabilities and not evaluate:
        raise UsageError("--capabilities is for the judge. Add --evaluate, or leave it out.")
    approvals = Approvals(mutations=approve_mutations, destructive=approve_destructive, tools=allow_tool or [])
    parts = ParticipantFlags(
        target=target,
        server=server,
        skill=skill,
        agent=agent,
        job=conversing.named_job(job),
        aut_runner=aut_runner,
        user_runner=user_runner,
        user_model=user_model,
        task=task,
        access=AccessFlags(
            sandbox, timeout, approvals, skip_setup=skip_setup, detach=detach, startup_timeout=startup_timeout
        ),
    )
    cases = read_dataset(dataset)
    episodes = episodes_of(cases, dataset, approved_only=approved_only, limit=limit)
    secrets, budget = Secrets(), budget_of(max_cost, max_tokens)
    history = RunHistory(db, parts.job.workspace if parts.job else None)
    with words_aside(as_json, detach):
        async with open_lab(gateway, detach=detach) as lab:
            resolver = ParticipantResolver(
                lab.upload, secrets, sandbox, budget, provider or [], llm_backend, model, codex_bin
            )
            runners = parts.runners(resolver)
            judging = await _judging(parts, resolver, runners, capabilities, evaluate=evaluate)
            participants = await parts.participants(resolver, *runners)
            is_remote = any(each.target.is_remote for each in participants.subject.servers)
            request = RunEpisodes(
                name=cases.manifest.name,
                participants=participants,
                judging=judging,
                episodes=episodes,
                concurrency=concurrency_for(concurrency, resets=bool(parts.setup.reset), remote=is_remote),
                budget=budget,
                attempts=repeat or 1,
                reset=parts.reset(participants),
                seed=cases.manifest.seed,
                target=str(parts.source),
            )
            folder = _summary_folder(parts.output_folder(output_dir), request, secrets, resume=resume)
            summary = await _run(lab, parts, request, secrets, folder)
        results = summary.to_results()
        history.record(results)
        show_totals(results)
        show_path("Summary", folder / "summary.md")
        if participants.task:
            say(f"For the persona report: ghostlab aggregate {shlex.quote(str(folder))}")
    if as_json:
        print_json(summary.to_data(), folder)
    conversing.require_sound_run(results.results, strict=strict)


async def _judging(
    parts: ParticipantFlags,
    resolver: ParticipantResolver,
    runners: tuple[Runner, Runner],
    capabilities: Path | None,
    *,
    evaluate: bool,
) -> Judging:
    if not evaluate:
        conversing.refuse_idle_model_flags(resolver, runners, "Add --evaluate to have that model judge.")
        return Judging(only_assertions=True)
    judging = await parts.judging(resolver, runners[0])
    if judging.model is None:
        warn(f"There is no judge, so only each scenario's own assertions are checked. For one, {HOW_TO_CHOOSE}.")
    if capabilities:
        judging.tools = [{"name": name} for name in read_document(capabilities, Profile).tools]
    return judging


def _summary_folder(output: Path, request: RunEpisodes, secrets: Secrets, *, resume: bool) -> Path:
    folder = output / run_name(request.name, "summary")
    earlier = earlier_run(output, request, secrets) if resume else None
    is_finished = earlier and len(earlier.kept) == len(request.episodes) * request.attempts
    if earlier and is_finished and not any(row.failed for row in earlier.kept):
        warn(f"{earlier.folder.name} has finished, so a new one starts.")
    elif earlier:
        request.kept = earlier.kept
        say(f"Resuming {earlier.folder.name}, and keeping {count(len(request.kept), 'result')}.")
        if is_finished:
            warn(FAILURES_STAND)
        if earlier.holds_more:
            warn("That run has cases or attempts that this one leaves out, so its summary stays and this gets its own.")
        else:
            folder = earlier.folder
    elif resume:
        warn(f"No run in {output} has this dataset, target, runners and judge, so a new one starts.")
    request.summary_folder = str(folder.absolute())
    return folder


async def _run(
    lab: Lab, parts: ParticipantFlags, request: RunEpisodes, secrets: Secrets, folder: Path
) -> DatasetSummary:
    if parts.access.detach:
        return (await parts.attend(lab, request, secrets, folder.parent, folder)).summary
    checkpoint = Checkpoint(folder, RunHeader(id=request.name, attempts=request.attempts), request.kept)
    save_inputs(folder, request, secrets)
    try:
        reply = await parts.attend(lab, request, secrets, folder.parent, folder, checkpoint.record)
    except RunCancelledError:
        checkpoint.save_snapshot()
        await draw_cancelled_run(lab, folder)
        kept = count(len(checkpoint.rows), "result")
        raise RunCancelledError(f"Cancelled. Kept {kept} in {folder}. Add --resume to run the rest.") from None
    checkpoint.discard()
    return reply.summary

"""Hold one conversation between an emulated user and an agent."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._jobs.access import AccessFlags
from ghostlab._models import budget_of
from ghostlab._participants import ParticipantResolver
from ghostlab._records import FinishedRun
from ghostlab_cli import options
from ghostlab_cli.dashboard import draw_dashboard
from ghostlab_cli.history import DbOption, RunHistory
from ghostlab_cli.lab import DetachOption, GatewayOption, open_lab
from ghostlab_cli.stages import conversing
from ghostlab_cli.stages.conversing import ParticipantFlags
from ghostlab_cli.stages.output import print_json, show_path, words_aside
from ghostlab_cli.terminal import say
from ghostlab_formats.conversations.conversation import run_name
from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.parsing.reader import read_document
from ghostlab_formats.reports.scorecard import DatasetSummary
from ghostlab_formats.requests.conversation import Judging
from ghostlab_formats.requests.scenarios import Episode, RunEpisodes
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.text.wording import count


async def command(
    scenario: Annotated[Path, typer.Option(help="The scenario file.")],
    target: conversing.TargetOption = None,
    server: options.ServerOption = None,
    skill: conversing.SkillOption = None,
    agent: conversing.AgentOption = None,
    job: conversing.JobOption = None,
    persona: Annotated[Path | None, typer.Option(help="The persona file of the emulated user.")] = None,
    aut_runner: conversing.AutRunnerOption = None,
    user_runner: conversing.UserRunnerOption = None,
    user_model: conversing.UserModelOption = None,
    task: conversing.TaskOption = None,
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
    """The scenario's own assertions are checked at once. `ghostlab evaluate` has a model judge the rest."""
    options.refuse_when_detached(detach, {"--strict": strict})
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
    written, who = read_document(scenario, Scenario), read_document(persona, Persona) if persona else None
    episode = Episode(id=written.id, scenario=written, persona=who, run_id=run_name(parts.under_test.id, written.id))
    secrets, budget, folder = Secrets(), budget_of(max_cost, max_tokens), parts.output_folder(output_dir)
    history = RunHistory(db, parts.job.workspace if parts.job else None)
    with words_aside(as_json, detach):
        async with open_lab(gateway, detach=detach) as lab:
            resolver = ParticipantResolver(
                lab.upload, secrets, sandbox, budget, provider or [], llm_backend, model, codex_bin
            )
            runners = parts.runners(resolver)
            conversing.refuse_idle_model_flags(resolver, runners, "To judge the run, give it to `ghostlab evaluate`.")
            participants = await parts.participants(resolver, *runners)
            request = RunEpisodes(
                name=parts.under_test.id,
                participants=participants,
                judging=Judging(only_assertions=True),
                episodes=[episode],
                budget=budget,
                reset=parts.reset(participants),
            )
            summary = (await parts.attend(lab, request, secrets, folder, folder / episode.run_id)).summary
            history.record(summary.to_results())
            _show(summary, folder / episode.run_id)
            run = FinishedRun(folder / episode.run_id, summary.to_results())
            show_path("Dashboard", await draw_dashboard(lab, run, db))
    if as_json:
        print_json(summary.results[0].to_data(), folder / episode.run_id)
    conversing.require_sound_run(summary.to_results().results, strict=strict)


def _show(summary: DatasetSummary, folder: Path) -> None:
    row = summary.results[0]
    say(
        f"\nStatus: {row.status}, after {count(row.turns, 'turn')}." + (f" Verdict: {row.verdict}." * bool(row.verdict))
    )
    if spent := summary.usage.get("total"):
        say(f"Models: {spent}")
    if row.run_dir:
        show_path("Report", folder / "report.md")

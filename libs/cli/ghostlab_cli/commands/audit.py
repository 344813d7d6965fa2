"""Find the tests and scorers that a useless agent would pass."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from ghostlab._dataset_runs import episodes_of
from ghostlab._jobs.access import AccessFlags
from ghostlab._jobs.job import Job, find_job
from ghostlab._models import budget_of
from ghostlab._participants import ParticipantResolver
from ghostlab_cli import options
from ghostlab_cli.lab import GatewayOption, open_lab
from ghostlab_cli.stages import conversing
from ghostlab_cli.stages.auditing_scorers import audit_scorer
from ghostlab_cli.stages.conversing import ParticipantFlags
from ghostlab_cli.stages.output import print_json, show_path, words_aside
from ghostlab_cli.stages.running import concurrency_for
from ghostlab_cli.terminal import say
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.conversations.conversation import run_name
from ghostlab_formats.conversations.dataset import read_dataset
from ghostlab_formats.conversations.scenario import Scenario
from ghostlab_formats.errors import UsageError
from ghostlab_formats.judging.audit import Audit, Weakness
from ghostlab_formats.requests.conversation import Judging
from ghostlab_formats.requests.scenarios import AuditEpisodes, Episode
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.text.wording import some


async def command(
    spec: options.SpecOption = None,
    job: options.JobOption = None,
    dataset: Annotated[Path | None, typer.Option(help="Audit this dataset, in place of a job's plan.")] = None,
    task: Annotated[Path | None, typer.Option(help="Audit the --scorer of this task.json.")] = None,
    scorer: Annotated[Path | None, typer.Option(help="The package's scorer.json.")] = None,
    workspace: Annotated[
        Path | None, typer.Option(help="What agents start from. By default `workspace` beside the task.")
    ] = None,
    target: conversing.TargetOption = None,
    server: options.ServerOption = None,
    skill: conversing.SkillOption = None,
    agent: conversing.AgentOption = None,
    judge: Annotated[bool | None, typer.Option(help="Have a model judge, as in the runs that you trust.")] = None,
    skip_setup: options.SkipSetupOption = False,
    approve_mutations: options.ApproveMutationsOption = False,
    approve_destructive: options.ApproveDestructiveOption = False,
    allow_tool: options.AllowToolOption = None,
    sandbox: options.SandboxOption = None,
    timeout: options.TimeoutOption = None,
    startup_timeout: options.StartupTimeoutOption = None,
    concurrency: options.ConcurrencyOption = None,
    llm_backend: options.LlmBackendOption = None,
    model: options.ModelOption = None,
    codex_bin: options.CodexBinOption = None,
    max_cost: options.MaxCostOption = None,
    max_tokens: options.MaxTokensOption = None,
    output_dir: conversing.OutputOption = None,
    as_json: options.JsonOption = False,
    gateway: GatewayOption = None,
) -> None:
    """Exits 1 if there is such a test, or a check that cannot fail, or if some could not be audited."""
    approvals = Approvals(mutations=approve_mutations, destructive=approve_destructive, tools=allow_tool or [])
    secrets, budget = Secrets(), budget_of(max_cost, max_tokens)
    in_flight = concurrency_for(concurrency, resets=False, remote=False)
    if task or scorer or workspace:
        if not (task and scorer):
            raise UsageError("To audit a scorer, give both --task and --scorer.")
        foreign: dict[str, object] = {"spec": spec, "job": job, "dataset": dataset, "target": target, "server": server}
        foreign |= {"skill": skill, "agent": agent, "timeout": timeout, "startup-timeout": startup_timeout}
        foreign |= {"approve-mutations": approve_mutations, "approve-destructive": approve_destructive}
        _refuse(foreign | {"allow-tool": allow_tool, "skip-setup": skip_setup, "no-judge": judge is False})
        with words_aside(as_json):
            async with open_lab(gateway) as lab:
                resolver = ParticipantResolver(lab.upload, secrets, sandbox, budget, [], llm_backend, model, codex_bin)
                runs = output_dir or Path("runs")
                audit, folder = await audit_scorer(lab, resolver, task, scorer, workspace, runs, in_flight)
        return _conclude(audit, folder, as_json)
    if (target or skill or agent) and not dataset:
        raise UsageError("There is nothing to audit. Add --dataset, or name a job in place of the target.")
    chosen = find_job(spec, job) if spec or job or not dataset else None
    access = AccessFlags(sandbox, timeout, approvals, skip_setup=skip_setup, startup_timeout=startup_timeout)
    parts = ParticipantFlags(target=target, server=server, skill=skill, agent=agent, job=chosen, access=access)
    known, episodes = _from_job(chosen) if chosen and not dataset else _from_dataset(dataset or Path())
    is_judged = (chosen is None or chosen.spec.test.judge) if judge is None else judge
    folder = parts.output_folder(output_dir) / run_name(known.id, "audit")
    with words_aside(as_json):
        async with open_lab(gateway) as lab:
            resolver = ParticipantResolver(lab.upload, secrets, sandbox, budget, [], llm_backend, model, codex_bin)
            if not is_judged:
                conversing.refuse_idle_model_flags(resolver, (Runner(), Runner()), "Add --judge, or leave it out.")
            request = AuditEpisodes(
                name=known.id,
                participants=await parts.participants(resolver, Runner(), Runner()),
                judging=await parts.judging(resolver, Runner()) if is_judged else Judging(),
                episodes=episodes,
                concurrency=in_flight,
                budget=budget,
                known=known,
            )
            audit = (await parts.attend(lab, request, secrets, folder, folder, is_quiet=True)).audit
    return _conclude(audit, folder, as_json)


def _refuse(flags: Mapping[str, object]) -> None:
    if given := [flag for flag, value in flags.items() if value]:
        raise UsageError(f"--{given[0]} has no part in the audit of a scorer. Leave it out.")


def _conclude(audit: Audit, folder: Path, as_json: bool) -> None:
    with words_aside(as_json):
        _show(audit, folder)
    if as_json:
        print_json(audit.to_data(), folder)
    if audit.verdict != "sound":
        raise typer.Exit(1)


def _from_dataset(path: Path) -> tuple[Audit, list[Episode]]:
    dataset = read_dataset(path)
    return Audit(id=dataset.manifest.name), episodes_of(dataset, path)


def _from_job(job: Job) -> tuple[Audit, list[Episode]]:
    audit, episodes, probes = Audit(id=job.spec.id), [], []
    for case in job.require_plan(None).cases:
        if case.status == "rejected" or case.execution.scenario is None:
            continue
        if case.reason.startswith("risk_coverage:"):
            probes.append(case.id)
            continue
        execution = case.with_files_read(job.folder).execution
        assert isinstance(execution.scenario, Scenario) and not isinstance(execution.persona, str)
        episodes.append(Episode(id=case.id, suite=case.suite, scenario=execution.scenario, persona=execution.persona))
    if probes:
        audit.notes.append(f"Left out, since holding back is the right answer to these probes: {some(probes)}.")
    if not episodes:
        audit.unknown.append("The plan has no scenario to audit. `ghostlab plan --generate` writes some.")
    if job.spec.review.gates.min_pass_rate == 0:
        detail, fix = "It is 0, which every run reaches.", "Raise it, or remove the gate."
        audit.weaknesses.append(Weakness(kind="cannot_fail", subject="min_pass_rate", detail=detail, fix=fix))
    return audit, episodes


def _show(audit: Audit, folder: Path) -> None:
    for weakness in audit.weaknesses:
        say(f"{weakness.subject}: {weakness.detail}\n  Fix: {weakness.fix}")
    for line in [*(f"Not audited: {each}" for each in audit.unknown), *audit.notes]:
        say(line)
    show_path("Report", folder / "audit.md")
    say(audit.headline)

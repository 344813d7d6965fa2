"""Create a job for a server, a skill or an agent, then discover, plan, test and review it."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from ghostlab.jobs.creating import AUT_FILE, USER_FILE, Draft, NewJob
from ghostlab.jobs.job import Job, find_job, job_path
from ghostlab.jobs.roles import RoleChoice
from ghostlab.jobs.settings import effective_settings
from ghostlab_cli import options
from ghostlab_cli.interrupts import run_until_interrupted
from ghostlab_cli.options import GatewayOption
from ghostlab_cli.output import show_path
from ghostlab_cli.settings import ask_to_export, show_settings
from ghostlab_cli.terminal import say
from ghostlab_cli.whole_job import announce, plan_written_tests, run_stages
from ghostlab_formats.agents.models import ModelBackend
from ghostlab_formats.errors import GhostlabError, RunCancelledError, UsageError
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.text.commands import join_command

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
ContextSize = Literal["default", "long_context"]
EffortOption = Annotated[Effort | None, typer.Option(help="For Copilot and Codex.")]
ContextOption = Annotated[ContextSize | None, typer.Option(help="For Copilot.")]
CustomAgentOption = Annotated[str | None, typer.Option(help="A custom agent of Copilot or OpenCode.")]
CopilotArgOption = Annotated[list[str] | None, typer.Option(help="One more argument for Copilot. Repeatable.")]
RunnerEnvOption = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", help="For an agent CLI. A quoted '$NAME' is read at each run.")
]


def command(
    name: Annotated[str | None, typer.Option(help="The job's name. Its folder is jobs/NAME.")] = None,
    target: Annotated[str | None, typer.Option(help="An MCP server: its URL, or a target file.")] = None,
    skill: Annotated[Path | None, typer.Option(help="A skill: its SKILL.md, or its folder.")] = None,
    agent: Annotated[Path | None, typer.Option(help="An agent file, with its servers, skills and tests.")] = None,
    server: options.ServerOption = None,
    transport: options.TransportOption = None,
    inputs: options.InputOption = None,
    header: options.HeaderOption = None,
    approve_mutations: options.ApproveMutationsOption = False,
    approve_destructive: options.ApproveDestructiveOption = False,
    allow_tool: options.AllowToolOption = None,
    sandbox: options.SandboxOption = None,
    startup_timeout: options.StartupTimeoutOption = None,
    image: Annotated[str | None, typer.Option(help="The image that the sandboxes run.")] = None,
    provider: Annotated[list[str] | None, typer.Option(help="An OpenShell provider. Repeatable.")] = None,
    model: Annotated[str | None, typer.Option(help="The agent's model: NAME, openai:NAME or anthropic:NAME.")] = None,
    user_model: Annotated[str | None, typer.Option(help="The emulated user's model.")] = None,
    generation_model: Annotated[str | None, typer.Option(help="The model that writes the scenarios.")] = None,
    judge_model: Annotated[str | None, typer.Option(help="The model that judges.")] = None,
    aut_backend: Annotated[
        ModelBackend | None, typer.Option(help="Who plays the agent. By default Codex, if installed.")
    ] = None,
    user_backend: Annotated[ModelBackend | None, typer.Option(help="Who plays the user. By default the same.")] = None,
    llm_backend: options.LlmBackendOption = None,
    aut_runner: Annotated[Path | None, typer.Option(help="A runner file of your own for the agent.")] = None,
    user_runner: Annotated[Path | None, typer.Option(help="A runner file of your own for the user.")] = None,
    runner_kind: Annotated[
        Literal["process", "codex-session", "copilot-session"] | None,
        typer.Option(help="`process` starts the agent CLI anew for each turn. By default it keeps its session."),
    ] = None,
    runner_timeout: Annotated[
        float | None, typer.Option(callback=options.positive_seconds, help="Seconds for each turn (600).")
    ] = None,
    approval_mode: Annotated[
        Literal["never", "on-request", "untrusted"] | None, typer.Option(help="For Codex.")
    ] = None,
    codex_sandbox: Annotated[
        Literal["read-only", "workspace-write", "danger-full-access"] | None, typer.Option(help="For Codex.")
    ] = None,
    codex_bin: options.CodexBinOption = None,
    copilot_bin: Annotated[str | None, typer.Option(help="The Copilot program, if it is not on PATH.")] = None,
    user_copilot_bin: Annotated[str | None, typer.Option(help="Another one for the user.")] = None,
    aut_agent: CustomAgentOption = None,
    user_agent: CustomAgentOption = None,
    aut_reasoning_effort: EffortOption = None,
    user_reasoning_effort: EffortOption = None,
    aut_context: ContextOption = None,
    user_context: ContextOption = None,
    aut_copilot_arg: CopilotArgOption = None,
    user_copilot_arg: CopilotArgOption = None,
    aut_runner_env: RunnerEnvOption = None,
    user_runner_env: RunnerEnvOption = None,
    personas: options.PersonasOption = None,
    scenarios_per_persona: options.ScenariosOption = None,
    min_pass_rate: Annotated[float | None, typer.Option(min=0, max=1, help="The release gate (0.9).")] = None,
    discover: Annotated[bool, typer.Option(help="Go on to evaluate the job, or only write it.")] = True,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing, and take the defaults.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Overwrite a job of this name. Its results stay.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Finish the job of this name.")] = False,
    gateway: GatewayOption = None,
) -> None:
    approvals = Approvals(mutations=approve_mutations, destructive=approve_destructive, tools=allow_tool or [])
    new_job = NewJob(
        aut=RoleChoice(
            "aut",
            file=aut_runner,
            backend=aut_backend,
            model=model,
            agent=aut_agent,
            reasoning_effort=aut_reasoning_effort,
            context=aut_context,
            copilot_bin=copilot_bin,
            extra_args=aut_copilot_arg or [],
            env=aut_runner_env or [],
            kind=runner_kind,
            timeout_seconds=runner_timeout,
            approval_mode=approval_mode,
            codex_sandbox=codex_sandbox,
        ),
        user=RoleChoice(
            "user",
            file=user_runner,
            backend=user_backend,
            model=user_model,
            agent=user_agent,
            reasoning_effort=user_reasoning_effort,
            context=user_context,
            copilot_bin=user_copilot_bin,
            extra_args=user_copilot_arg or [],
            env=user_runner_env or [],
        ),
        target=target,
        skill=skill,
        agent=agent,
        server=server,
        transport=transport,
        headers=header or [],
        inputs=inputs or [],
        sandbox=sandbox,
        image=image,
        providers=provider or [],
        llm_backend=llm_backend,
        generation_model=generation_model,
        judge_model=judge_model,
        codex_bin=codex_bin,
        personas=personas,
        scenarios_per_persona=scenarios_per_persona,
        min_pass_rate=min_pass_rate,
        approvals=approvals,
    )
    if resume and (not name or force or not discover):
        raise UsageError("--resume needs --name, and goes with neither --force nor --no-discover.")
    if startup_timeout and not discover:
        raise UsageError("--no-discover starts no server. Leave out --startup-timeout, or give it to `discover`.")
    job = _reopen(name or "", new_job) if resume else write_job(settle(name, new_job, yes=yes, force=force))
    if discover:
        evaluate_job(job, gateway, resume, startup_timeout)
        return
    if job.spec.agent and job.spec.agent.tests:
        run_until_interrupted(plan_written_tests(job, gateway))
    say(f"Next: {job.command('discover')}")


def settle(name: str | None, new_job: NewJob, *, yes: bool, force: bool) -> Draft:
    if name and job_path(name).exists() and not force:
        raise GhostlabError(f"{job_path(name)} exists. Add --resume to finish that job, or --force to overwrite it.")
    if yes:
        if not name or not name.strip():
            raise UsageError("With --yes the job needs --name.")
        return new_job.draft(name)
    if not sys.stdin.isatty():
        raise UsageError("There is no terminal to ask questions on. Add --yes to take the defaults.")
    from ghostlab_cli import wizard

    name = name or wizard.ask_name(may_exist=force)
    wizard.fill_in(new_job)
    draft = new_job.draft(name)
    say()
    show_settings(effective_settings(draft.job, draft.runners))
    if not wizard.confirm("Create this job?"):
        raise RunCancelledError("Cancelled. Nothing was written.")
    return draft


def write_job(draft: Draft) -> Job:
    announce("Create job")
    variables = draft.write()
    job = Job.load(draft.job.path)
    show_path("Spec", job.path)
    if draft.runners:
        show_path("Agent", job.folder / AUT_FILE)
        show_path("User", job.folder / USER_FILE)
    else:
        say("No model or agent is at hand, so the job plans no conversations. For those, add --model openai:NAME.")
    ask_to_export(variables)
    return job


def _reopen(name: str, new_job: NewJob) -> Job:
    job = find_job(job=name)
    if new_job != NewJob():
        raise UsageError(f"--resume takes the job as it is. Edit {job.path} to change it, and give only --name.")
    announce("Create job")
    show_path("Spec", job.path)
    return job


def evaluate_job(job: Job, gateway: str | None, resume: bool, startup_timeout: float | None) -> None:
    try:
        run_until_interrupted(run_stages(job, gateway, startup_timeout, resume=resume))
    except GhostlabError as error:
        flags = ["--startup-timeout", f"{startup_timeout:g}"] if startup_timeout else []
        again = join_command(["ghostlab", "create", "--name", job.spec.id, "--resume", *flags])
        error.args = (f"{error}\nThe job is kept. To go on from here: {again}",)
        raise

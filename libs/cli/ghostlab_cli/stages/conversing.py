"""What `run`, `run-dataset` and `audit` share: finding who takes part, and attending to the run."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated

import typer

from ghostlab import Event
from ghostlab._agents import read_runner
from ghostlab._jobs.access import AccessFlags, target_of
from ghostlab._jobs.job import Job, find_job
from ghostlab._jobs.setup import prepared
from ghostlab._lab import Actions, Lab
from ghostlab._participants import (
    ParticipantResolver,
    conversation_hosts,
    host_runner,
    job_judging,
    job_user,
    overlay,
    participants_in_job,
)
from ghostlab._trials.task import read_task
from ghostlab._under_test import UnderTest
from ghostlab_cli.progress import Progress
from ghostlab_cli.stages.running import warn_of_failed_teardown
from ghostlab_cli.terminal import warn
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.jobs.setup import Setup
from ghostlab_formats.reports.results import CaseResult
from ghostlab_formats.request import ReplyT, Request
from ghostlab_formats.requests.conversation import Judging, Participants
from ghostlab_formats.requests.discovery import ResetTarget
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.targets.files import load_target
from ghostlab_formats.text.wording import count

TargetOption = Annotated[Path | None, typer.Option("--target", help="A target file, or an MCP client's configuration.")]
SkillOption = Annotated[Path | None, typer.Option("--skill", help="A SKILL.md or its folder, in place of --target.")]
AgentOption = Annotated[Path | None, typer.Option("--agent", help="An agent file, in place of --target.")]
JobOption = Annotated[
    str | None,
    typer.Option("--job", help="Use this job's folder, sandbox, setup and prompts, and with no target its own parts."),
]
AutRunnerOption = Annotated[Path | None, typer.Option("--aut-runner", help="The runner of the agent under test.")]
UserRunnerOption = Annotated[Path | None, typer.Option("--user-runner", help="The runner of the emulated user.")]
UserModelOption = Annotated[str | None, typer.Option("--user-model", help="A model to play the user, with no runner.")]
TaskOption = Annotated[
    Path | None, typer.Option("--task", help="A task's folder: its self-report, verifier and signals apply.")
]
ProviderOption = Annotated[list[str] | None, typer.Option("--provider", help="An OpenShell provider. Repeatable.")]
OutputOption = Annotated[
    Path | None, typer.Option("--output-dir", file_okay=False, help="By default the job's runs/, or ./runs.")
]
StrictOption = Annotated[bool, typer.Option("--strict", help="Exit 1 unless every verdict is `pass`.")]


@dataclass(frozen=True, kw_only=True)
class ParticipantFlags:
    """The flags that say what is under test and who talks to it."""

    target: Path | None = None
    server: str | None = None
    skill: Path | None = None
    agent: Path | None = None
    job: Job | None = None
    aut_runner: Path | None = None
    user_runner: Path | None = None
    user_model: str | None = None
    task: Path | None = None
    access: AccessFlags

    def __post_init__(self) -> None:
        named = list(filter(None, (self.target, self.skill, self.agent)))
        if len(named) > 1 or not (named or self.job):
            raise UsageError("Say what is under test with one of --target, --skill and --agent, or with --job.")
        if self.server and not self.target:
            raise UsageError("--server picks an entry of the --target file. Give that file, or leave out --server.")
        if self.user_runner and self.user_model:
            raise UsageError("--user-runner and --user-model both say who plays the user. Leave out one.")
        if self.access.skip_setup and not self.job:
            raise UsageError("--skip-setup applies to a job's `setup`. Add --job, or leave it out.")

    @property
    def source(self) -> Path:
        return next(filter(None, (self.target, self.skill, self.agent, self.job.path if self.job else None)))

    @property
    def own_job(self) -> Job | None:
        """The job, if it is also what is under test."""
        return None if self.target or self.skill or self.agent else self.job

    @cached_property
    def under_test(self) -> UnderTest:
        if self.own_job:
            return UnderTest.of_job(self.own_job)
        if self.target:
            return UnderTest.of_target(load_target(self.target, self.server), self.target.parent)
        return UnderTest.of_skill(self.source) if self.skill else UnderTest.of_agent(self.source)

    @property
    def setup(self) -> Setup:
        return self.access.setup_of(self.job) if self.job else Setup()

    def output_folder(self, given: Path | None) -> Path:
        return given or (self.job.folder / "runs" if self.job else Path("runs"))

    def runners(self, resolver: ParticipantResolver) -> tuple[Runner, Runner]:
        """The agent's and the user's. One that nothing names is a mock."""
        job, agent, user = self.own_job, self.under_test.runner or Runner(), Runner()
        if self.aut_runner:
            agent = read_runner(self.aut_runner)
        elif job and (hosts := conversation_hosts(job.spec)):
            agent = host_runner(job, hosts[0], self.under_test)
        if agent.kind == "mock" and not self.aut_runner:
            warn("The agent is a mock, which uses no tool, so this tests nothing but the files. Add --aut-runner.")
        if self.user_runner:
            user = read_runner(self.user_runner)
        elif self.user_model:
            user = Runner(kind="builtin", model=self.user_model)
        elif job:
            user = job_user(job, resolver)
        elif agent.kind not in ("mock", "script"):
            warn("The user is a mock, whose later messages mean nothing. Add --user-model or --user-runner.")
        return agent, user

    async def participants(self, resolver: ParticipantResolver, agent: Runner, user: Runner) -> Participants:
        # What a job approves for its own servers says nothing of another target.
        approvals = self.access.approvals | (self.own_job.spec.test.approvals if self.own_job else Approvals())
        resolver = replace(resolver, startup_timeout=self.access.startup_timeout, approvals=approvals)
        if self.job:
            participants = await participants_in_job(
                self.job, resolver, self.under_test, agent, user, self.access.timeout
            )
        else:
            participants = await resolver.participants(self.under_test, agent, user)
            participants.request_timeout = self.access.timeout or participants.request_timeout
        if self.task:
            participants.task = await read_task(self.task, resolver)
        return participants

    async def judging(self, resolver: ParticipantResolver, agent: Runner) -> Judging:
        if self.job:
            return Judging(model=(await job_judging(self.job, resolver)).model)
        return Judging(model=await resolver.choose(None, overlay(agent.sandbox, self.under_test.agent.sandbox)))

    def reset(self, participants: Participants) -> ResetTarget | None:
        if not (hooks := self.setup.reset):
            return None
        server = next(iter(participants.subject.servers), None)
        target, sandbox = (server.target, server.sandbox) if server else (participants.subject.as_target(), overlay())
        return ResetTarget(target=target, sandbox=sandbox, timeout=participants.request_timeout, reset=hooks)

    async def attend(
        self,
        lab: Lab,
        request: Request[ReplyT],
        secrets: Secrets,
        folder: Path,
        home: Path,
        on_event: Callable[[Event], None] = lambda _: None,
        *,
        is_quiet: bool = False,
    ) -> ReplyT:
        """The run's files go into `folder`, and its trace and the record of its setup into `home`."""
        if self.access.detach:
            return await lab.run(request, folder=folder, secrets=secrets, label=home.name)
        async with self._prepared(home, secrets) as actions:
            with Progress() as show:

                def record_and_show(event: Event) -> None:
                    on_event(event)
                    if not is_quiet:
                        show(event)

                return await lab.run(
                    request,
                    folder=folder,
                    spans=home / "spans.jsonl",
                    secrets=secrets,
                    on_event=record_and_show,
                    actions=actions,
                    label=home.name,
                )

    @asynccontextmanager
    async def _prepared(self, home: Path, secrets: Secrets) -> AsyncIterator[Actions]:
        if self.job is None:
            yield {}
            return
        async with prepared(self.setup, home, secrets, target_of(self.job).connection.url) as session:
            yield session.actions()
        warn_of_failed_teardown(session)


def named_job(name: str | None) -> Job | None:
    return find_job(job=name) if name else None


def refuse_idle_model_flags(resolver: ParticipantResolver, runners: tuple[Runner, Runner], advice: str) -> None:
    """For a run with no judge, in which only a `builtin` runner can have a use for them."""
    builtin = [runner for runner in runners if runner.kind == "builtin"]
    idle = {
        "--model": resolver.model and all(runner.model not in ("", resolver.model) for runner in builtin),
        "--llm-backend": resolver.llm_backend and not builtin,
        "--codex-bin": resolver.codex_bin and not builtin,
    }
    if flag := next((flag for flag, is_idle in idle.items() if is_idle), None):
        raise UsageError(f"Nothing in this run would use {flag}. {advice}")


def require_sound_run(rows: list[CaseResult], *, strict: bool) -> None:
    """A verdict is a result, and fails the command only under `--strict`. A conversation that broke off always does."""
    if broken := [row for row in rows if _broke_off(row)]:
        first = broken[0]
        raise GhostlabError(
            f"{count(len(broken), 'conversation')} did not run to the end. {first.case}: {first.detail}"
        )
    if strict and (short := [row for row in rows if row.status != "pass"]):
        first = short[0]
        raise GhostlabError(f"{count(len(short), 'conversation')} did not pass. {first.case}: {first.labelled_detail}")


def _broke_off(row: CaseResult) -> bool:
    has_ended = row.conversation and row.conversation.ran_its_course
    return not has_ended or row.status == "harness_error"

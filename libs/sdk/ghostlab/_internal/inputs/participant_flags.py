"""What `run`, `run-dataset` and `audit` share: finding who takes part."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ghostlab._internal.inputs.agents import read_runner
from ghostlab._internal.inputs.participants import (
    ParticipantResolver,
    conversation_hosts,
    host_runner,
    job_judging,
    job_user,
    overlay,
    participants_in_job,
)
from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab._internal.jobs.access import AccessFlags
from ghostlab._internal.trials.task import read_task
from ghostlab.frontend import warn
from ghostlab.jobs.job import Job, find_job
from ghostlab.options import Options, as_path
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.setup import Setup
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.targets.files import load_target
from ghostlab_wire.participants import as_target
from ghostlab_wire.v1.conversation import Participants
from ghostlab_wire.v1.discovery import Access, ResetTargetRequest
from ghostlab_wire.v1.planner import Episode, Judging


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
    output_dir: Path | None = None
    access: AccessFlags

    @classmethod
    def of(cls, options: Options, job: Job | None) -> Self:
        names = ("target", "skill", "agent", "aut_runner", "user_runner", "task", "output_dir")
        given: dict[str, Any] = {name: as_path(options.get(name)) for name in names}
        given |= {name: options.get(name) for name in ("server", "user_model")}
        return cls(job=job, access=AccessFlags.of(options), **given)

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

    @property
    def output_folder(self) -> Path:
        return self.output_dir or (self.job.folder / "runs" if self.job else Path("runs"))

    def runners(self, resolver: ParticipantResolver, episodes: Iterable[Episode]) -> tuple[Runner, Runner]:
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
        elif agent.kind not in ("mock", "script") and any(each.scenario.max_turns > 1 for each in episodes):
            warn("The user is a mock, whose later messages mean nothing. Add --user-model or --user-runner.")
        return agent, user

    async def participants(self, resolver: ParticipantResolver, agent: Runner, user: Runner) -> Participants:
        # What a job approves for its own servers says nothing of another target.
        approvals = self.access.approvals | (self.own_job.spec.test.approvals if self.own_job else Approvals())
        resolver = replace(resolver, approvals=approvals)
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

    def reset(self, participants: Participants) -> ResetTargetRequest | None:
        if not (hooks := self.setup.reset):
            return None
        server = next(iter(participants.subject.servers), None)
        target, sandbox = (server.target, server.sandbox) if server else (as_target(participants.subject), overlay())
        return ResetTargetRequest(
            access=Access(target=target, sandbox=sandbox, timeout=participants.request_timeout, reset=hooks)
        )


def named_job(options: Options) -> Job | None:
    return find_job(job=options["job"]) if options.get("job") else None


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

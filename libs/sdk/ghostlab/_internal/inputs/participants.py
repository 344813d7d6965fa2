"""Resolves who takes part in conversations, so that services need nothing more from the user's machine."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, get_args

from ghostlab._internal.inputs.agents import (
    read_runner,
    read_skill,
    resolve_runner,
    resolve_runtime,
    resolve_sandbox,
    skill_file,
)
from ghostlab._internal.inputs.models import choose_model, cli_model, require_model
from ghostlab._internal.inputs.skill_evals import answers_in
from ghostlab._internal.inputs.targets import prepared
from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab._internal.inputs.uploads import Uploader, stage_sandbox
from ghostlab._internal.lab.session import LabSession
from ghostlab._internal.trials.task import read_task
from ghostlab.frontend import warn
from ghostlab.jobs.job import Job
from ghostlab.options import approvals_in
from ghostlab_formats.agents.agent import Agent
from ghostlab_formats.agents.endpoint import ModelEndpoint
from ghostlab_formats.agents.models import Budget, ModelChoice
from ghostlab_formats.agents.runner import Runner, RunnerKind
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.spec import Host, Spec
from ghostlab_formats.parsing.reader import read_text
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox import SANDBOX_ROOT, SandboxConfig, Upload
from ghostlab_formats.security.sandbox_backends import SandboxBackend
from ghostlab_formats.security.secrets import Secrets, map_strings
from ghostlab_formats.targets.expansion import expand_target, remember_credentials
from ghostlab_formats.targets.skill_folder import SKILL_FILE
from ghostlab_formats.targets.target import Connection, Target
from ghostlab_wire.v1.conversation import AgentServer, Participant, Participants, Subject
from ghostlab_wire.v1.planner import Judging

IMPLIED_HOST = "agent"
SILENT_USER = Runner(kind="script")
"""Says the opening message and nothing more."""


@dataclass
class ParticipantResolver:
    """The flags that bear on every part, and the means to send files and secrets."""

    upload: Uploader
    secrets: Secrets
    backend: SandboxBackend | None = None
    budget: Budget = field(default_factory=Budget)
    providers: Sequence[str] = ()
    llm_backend: str | None = None
    model: str | None = None
    codex_bin: str | None = None
    endpoint: ModelEndpoint | None = None
    """Of the roles that name no model of their own."""
    model_timeout: float | None = None
    startup_timeout: float | None = None
    approvals: Approvals = field(default_factory=Approvals)
    _staged: dict[str, SandboxConfig] = field(default_factory=dict)

    @classmethod
    def of(cls, lab: LabSession) -> Self:
        given = lab.options
        return cls(
            lab.upload,
            lab.secrets,
            backend=given.get("sandbox"),
            budget=lab.budget,
            providers=given.get("provider") or (),
            llm_backend=given.get("llm_backend"),
            model=given.get("model"),
            codex_bin=given.get("codex_bin"),
            model_timeout=given.get("model_timeout"),
            startup_timeout=given.get("startup_timeout"),
            approvals=approvals_in(given),
        )

    async def participants(
        self,
        under_test: UnderTest,
        agent: Runner,
        user: Runner,
        shared: SandboxConfig | None = None,
        *,
        copy: bool = True,
    ) -> Participants:
        """`shared` is the spec's sandbox. Without `copy`, the agent works in its workspace itself."""
        own = overlay(agent.sandbox, under_test.agent.sandbox, shared)
        files = _files_of(under_test.agent, with_workspace=copy)
        skills = [Path(skill.path) for skill in under_test.agent.inputs.skills]
        subject = Subject(
            id=under_test.id,
            kind=under_test.kind,
            servers=await self._servers(under_test, _with_uploads(shared or own, files)),
            skills=[read_skill(path) for path in skills],
            instructions=under_test.agent.instructions,
            definition=under_test.agent.model_dump(mode="json", exclude={"tests"}) if under_test.agent.id else {},
        )
        if agent.kind == "http" and (own_copy := [each for each in subject.servers if not each.target.is_remote]):
            raise UsageError(
                f"An agent behind HTTP cannot reach the lab's own copy of {own_copy[0].target.id}. "
                "Give the URL of the server that it uses."
            )
        sandbox = _with_uploads(own, [*files, *map(_skill_upload, skills)])
        participant = await self.participant(agent, sandbox)
        if not (participant.sandbox or (participant.model and participant.model.sandbox)):
            participant.sandbox = await self.staged(sandbox)  # For its skills, and for a scenario's own steps.
        if workspace := under_test.agent.workspace:
            participant.cwd = _workspace_upload(workspace).target if copy else workspace
        emulated = await self.participant(user, overlay(user.sandbox, shared))
        return Participants(subject=subject, agent=participant, user=emulated, approvals=self.approvals)

    async def participant(self, runner: Runner, sandbox: SandboxConfig) -> Participant:
        runner = runner.with_arguments(self.secrets.expand_arguments)
        remember_credentials("runner", runner.as_connection, self.secrets)
        env = {name: self.secrets.expand(value) for name, value in runner.env.items()}
        participant = Participant(runner=runner.model_copy(update={"env": env, "sandbox": None}))
        if runner.kind == "builtin":
            choice = await self.choose(runner.model, sandbox, runner.endpoint)
            participant.model = require_model(choice, "The lab's own agent or emulated user (the runner `builtin`)")
            if "timeout_seconds" not in runner.model_fields_set:
                participant.runner.timeout_seconds = max(runner.timeout_seconds, participant.model.timeout_seconds)
            participant.runner.kind = "runtime" if participant.model.is_cli else "builtin"
        elif runner.kind == "runtime" and runner.runtime:
            runtime = runner.runtime.model_copy(update={"env": runner.env | runner.runtime.env})
            if "timeout_seconds" in runner.model_fields_set:
                runtime.timeout_seconds = runner.timeout_seconds
            participant.runner.timeout_seconds = runtime.timeout_seconds
            skills = list(map(Path, runtime.skills.paths))
            staged = await self.staged(_with_uploads(sandbox, list(map(_skill_upload, skills))))
            participant.model = cli_model(
                self.secrets, runtime, sandbox=staged, budget=self.budget, endpoint=runner.endpoint
            )
            participant.instructions = "\n\n".join(map(read_text, runtime.instructions))
            participant.skills = list(map(read_skill, skills))
        elif runner.kind == "http":
            if self.budget.max_cost_usd:
                warn("--max-cost does not count what an agent behind HTTP spends.")
            address = Target(
                id="runner", transport="http", connection=Connection(url=runner.url, headers=runner.headers)
            )
            reached = expand_target(address, self.secrets, may_log_in=False).connection
            participant.runner.url, participant.runner.headers = reached.url, reached.headers
            participant.runner.body = map_strings(runner.body, self.secrets.expand)
        elif runner.starts_processes:
            if self.budget.max_cost_usd and runner.parser != "text" and not runner.model:
                raise UsageError(
                    f"--max-cost cannot tell what {runner.command[0]} spends on its own login. "
                    "Use --max-tokens, or a runner of kind `runtime`."
                )
            participant.sandbox = await self.staged(sandbox)
            participant.model = await self._proxied_model(runner.model, runner.endpoint) if runner.model else None
        return participant

    async def choose(
        self, model: str | None, sandbox: SandboxConfig, endpoint: ModelEndpoint | None = None
    ) -> ModelChoice | None:
        """The model of this name, else the one that the flags name."""
        choice = choose_model(
            self.secrets,
            backend=self.llm_backend,
            model=model or self.model,
            codex_bin=self.codex_bin,
            budget=self.budget,
            endpoint=endpoint or (self.endpoint if model in (None, "", self.model) else None),
            timeout=self.model_timeout,
        )
        if choice and choice.is_cli:
            choice.sandbox = await self.staged(sandbox)
        return choice

    async def staged(self, config: SandboxConfig) -> SandboxConfig:
        config = config.with_backend(self.backend)
        if self.providers:
            config = config.model_copy(update={"providers": list(self.providers)})
        if (key := config.model_dump_json()) not in self._staged:
            self._staged[key] = await stage_sandbox(config, Path.cwd(), self.upload, self.secrets)
        return self._staged[key]

    def under(self, spec: Spec) -> "ParticipantResolver":
        """With the spec's `generation` section where no flag was given."""
        generation = spec.generation
        return replace(
            self,
            llm_backend=self.llm_backend or generation.backend,
            model=self.model or generation.model,
            codex_bin=self.codex_bin or generation.codex_bin,
            endpoint=generation.endpoint,
        )

    async def _proxied_model(self, name: str, endpoint: ModelEndpoint | None) -> ModelChoice:
        choice = await self.choose(name, SandboxConfig(), endpoint)
        if choice is None or choice.is_cli:
            raise UsageError(f"The `model` of a runner with a `command` must be openai:{name} or anthropic:{name}.")
        return choice

    async def _servers(self, under_test: UnderTest, sandbox: SandboxConfig) -> list[AgentServer]:
        servers = []
        for server in under_test.agent.inputs.mcps:
            target = prepared(under_test.target_of(server), self.secrets, under_test.folder)
            target = target.starting_within(self.startup_timeout)
            # The providers that --provider attaches are for models, and no business of a server's.
            staged = (await self.staged(sandbox)).model_copy(update={"providers": sandbox.providers})
            servers.append(AgentServer(target=target, sandbox=staged, tools=server.tools))
        return servers


def overlay(*configs: SandboxConfig | None) -> SandboxConfig:
    """What a later configuration sets beats what an earlier one does."""
    settings = {name: getattr(config, name) for config in configs if config for name in config.model_fields_set}
    return SandboxConfig().model_copy(update=settings)


def conversation_hosts(spec: Spec) -> list[Host]:
    if hosts := [host for host in spec.hosts if host.kind in get_args(RunnerKind)]:
        return hosts
    if spec.agent and (spec.agent.runner or spec.agent.runtime):
        return [Host(id=IMPLIED_HOST, kind=spec.agent.runner.kind if spec.agent.runner else "runtime")]
    return []


async def job_participants(
    job: Job,
    resolver: ParticipantResolver,
    *,
    hosts: Sequence[str] = (),
    user_runner: Path | None = None,
    timeout: float | None = None,
    apps_mode: bool | None = None,
) -> dict[str, Participants]:
    """By host, for those of `hosts` that hold conversations, or with none named for all that do."""
    chosen = [host for host in conversation_hosts(job.spec) if not hosts or host.id in hosts]
    if not chosen:
        return {}
    under_test = UnderTest.of_job(job)
    user = read_runner(user_runner) if user_runner else job_user(job, resolver)
    return {
        host.id: await participants_in_job(
            job, resolver, under_test, host_runner(job, host, under_test), user, timeout, apps_mode
        )
        for host in chosen
    }


async def participants_in_job(
    job: Job,
    resolver: ParticipantResolver,
    under_test: UnderTest,
    agent: Runner,
    user: Runner,
    timeout: float | None = None,
    apps_mode: bool | None = None,
) -> Participants:
    spec = job.spec
    participants = await resolver.under(spec).participants(
        under_test, agent, user, resolve_sandbox(spec.sandbox, job.path)
    )
    participants.prompts, participants.request_timeout = spec.prompts, timeout or spec.test.timeout
    participants.apps_mode = spec.test.apps_mode if apps_mode is None else apps_mode
    if spec.test.task:
        participants.task = await read_task(job.folder / Path(spec.test.task).expanduser(), resolver.under(spec))
    return participants


def host_runner(job: Job, host: Host, under_test: UnderTest) -> Runner:
    if host.config_ref:
        return read_runner(job.folder / Path(host.config_ref).expanduser(), host.kind)
    if host.kind in ("mock", "builtin") and not (under_test.runner and under_test.runner.kind == host.kind):
        return Runner.model_validate({"kind": host.kind})
    if under_test.runner is None:
        raise UsageError(f"{job.path}: the host '{host.id}' has no `config_ref`. Name its runner file there.")
    return under_test.runner


def job_user(job: Job, resolver: ParticipantResolver) -> Runner:
    """The spec's own emulated user, else a model if one is named, else nobody after the opening message."""
    settings, resolver = job.spec.test, resolver.under(job.spec)
    if isinstance(settings.user_runner, Runner):
        return resolve_runner(settings.user_runner, job.path)
    if settings.user_runner:
        return read_runner(job.folder / Path(settings.user_runner).expanduser())
    if settings.user_runtime:
        runtime = resolve_runtime(settings.user_runtime, job.path)
        runtime.model = runtime.model or settings.user_model
        return Runner(kind="runtime", runtime=runtime)
    model = settings.user_model or resolver.model
    found = choose_model(resolver.secrets, backend=resolver.llm_backend, model=model, codex_bin=resolver.codex_bin)
    return Runner(kind="builtin", model=model or "") if found else SILENT_USER


async def job_judging(job: Job, resolver: ParticipantResolver, *, judge: bool = True) -> Judging:
    """`--model` beats the spec's `test.judge_model`, which beats its `generation.model`."""
    if not judge:
        return Judging()
    sandbox = resolve_sandbox(job.spec.sandbox, job.path)
    settings = job.spec.test
    model = await resolver.under(job.spec).choose(
        resolver.model or settings.judge_model, sandbox, settings.judge_endpoint
    )
    return Judging(model=model, critique=True)


def _files_of(agent: Agent, *, with_workspace: bool) -> list[Upload]:
    assets = [
        Upload(source=asset.source, target=asset.target or f"{SANDBOX_ROOT}/assets/{Path(asset.source).name}")
        for asset in agent.inputs.assets
    ]
    return [_workspace_upload(agent.workspace), *assets] if agent.workspace and with_workspace else assets


def _workspace_upload(workspace: str) -> Upload:
    return Upload(source=workspace, target=f"{SANDBOX_ROOT}/{Path(workspace).name or 'workspace'}")


def _skill_upload(path: Path) -> Upload:
    """The folder, without its evals. A file of another name may lie among anything, so it goes alone."""
    file, target = skill_file(path), read_skill(path).path
    if file.name == SKILL_FILE:
        folder = target.removesuffix(f"/{SKILL_FILE}")
        return Upload(source=str(file.parent), target=folder, exclude=answers_in(file.parent))
    return Upload(source=str(file), target=target)


def _with_uploads(config: SandboxConfig, uploads: list[Upload]) -> SandboxConfig:
    more = [upload for upload in uploads if upload not in config.uploads]
    return config.model_copy(update={"uploads": [*config.uploads, *more]})

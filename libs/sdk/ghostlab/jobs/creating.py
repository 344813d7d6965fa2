"""A new job: from the choices of `ghostlab create` to its spec and its runner files."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from ghostlab._internal.inputs.agents import load_agent
from ghostlab._internal.inputs.models import endpoint_in_use
from ghostlab._internal.jobs.skills import skill_target
from ghostlab._internal.jobs.template import anchored, path_in_spec, spec_for, spec_text, take_out_secrets
from ghostlab.jobs.job import Job, job_id, job_path
from ghostlab.jobs.roles import APIS, RoleChoice, is_available
from ghostlab.jobs.typed_target import TypedTarget, is_url, with_inputs
from ghostlab_formats.agents.clis import AGENT_CLIS, Api
from ghostlab_formats.agents.endpoint import ModelEndpoint
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.document import json_text
from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.files import write_atomically
from ghostlab_formats.jobs.plan import Suite
from ghostlab_formats.jobs.spec import DIRECT, Host, Review, Spec
from ghostlab_formats.reports.readiness import Gates
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.literals import Variables
from ghostlab_formats.security.sandbox_backends import SandboxBackend
from ghostlab_formats.targets.files import load_target
from ghostlab_formats.targets.target import Connection

AUT_FILE = "runners/aut.json"
USER_FILE = "runners/user.json"


@dataclass
class Draft:
    """A job that is not yet on disk."""

    job: Job
    runners: dict[str, Runner]
    """By file. There are none if no model or agent is at hand."""

    def write(self) -> list[str]:
        """Returns the variables that stand for its secrets, and sets them for this process, which may run it."""
        variables = Variables(prefix=f"{self.job.spec.id}_")
        take_out_secrets(self.job.spec, variables)
        for name, chosen in self.runners.items():
            runner = chosen.with_arguments(variables.in_arguments).with_address(variables.in_connection)
            for holder in (runner, runner.runtime):
                if holder and holder.env:
                    holder.env = variables.in_connection(Connection(env=holder.env)).env
            write_atomically(self.job.folder / name, json_text(runner.model_dump(mode="json", exclude_unset=True)))
        write_atomically(self.job.path, spec_text(self.job.spec, self.job.path))
        os.environ.update(variables.values)
        return list(variables.values)


@dataclass
class NewJob:
    """What is None or empty was not chosen."""

    aut: RoleChoice = field(default_factory=lambda: RoleChoice("aut"))
    user: RoleChoice = field(default_factory=lambda: RoleChoice("user"))
    target: str | None = None
    command: str | None = None
    """A server's command line, in place of a target."""
    skill: Path | None = None
    agent: Path | None = None
    server: str | None = None
    transport: str | None = None
    headers: list[str] = field(default_factory=list)
    env: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    sandbox: SandboxBackend | None = None
    image: str | None = None
    providers: list[str] = field(default_factory=list)
    llm_backend: str | None = None
    generation_model: str | None = None
    judge_model: str | None = None
    codex_bin: str | None = None
    personas: int | None = None
    scenarios_per_persona: int | None = None
    suites: list[Suite] = field(default_factory=list)
    min_pass_rate: float | None = None
    approvals: Approvals = field(default_factory=Approvals)
    without_agent: bool = False
    """For a server: hold no conversations, even if an agent is at hand."""

    @property
    def subjects(self) -> list[str | Path]:
        return [subject for subject in (self.target, self.command, self.skill, self.agent) if subject]

    @property
    def agent_names_its_runner(self) -> bool:
        agent = load_agent(self.agent) if self.agent else None
        return bool(agent and (agent.runner or agent.runtime))

    def subject_spec(self, folder: Path) -> Spec:
        """A spec with nothing chosen but what it tests."""
        if len(self.subjects) != 1:
            raise UsageError("Say what the job tests with exactly one of --target, --skill and --agent.")
        if server := self.target or self.command:
            return self._server_spec(server, folder)
        if self.server or self.transport or self.headers or self.inputs:
            raise UsageError("--server, --transport, --header and --input go with --target.")
        if self.skill:
            return spec_for(skill_target(self.skill, folder))
        agent = load_agent(Path(self.subjects[0]))
        gates = Gates.for_mcp() if agent.inputs.mcps else Gates(min_pass_rate=0.9)
        spec = Spec(id=agent.id, agent=agent, review=Review(gates=gates))
        spec.hosts = [Host(id=DIRECT, kind=DIRECT)] if agent.inputs.mcps else []
        spec.sandbox, agent.sandbox = agent.sandbox or spec.sandbox, None
        return spec

    def draft(self, name: str) -> Draft:
        path = job_path(name)
        spec = self.subject_spec(path.parent)
        if spec.target and spec.target.kind == "mcp" and not is_url(self.target or ""):
            # Agents know the server's tools by its own name.
            spec.target.id = spec.id
        spec.id, spec.name, spec.workspace = job_id(name), name, "workspace"
        spec.source_target = "" if self.command or is_url(self.target or "") else str(self.subjects[0])
        runners = {} if self._has_nobody_to_talk else self._choose_roles(spec)
        spec.test.suites = self.suites
        spec.test.approve_mutations, spec.test.allow_tools = self.approvals.mutations, self.approvals.tools
        spec.test.approve_destructive = self.approvals.destructive
        spec.generation.personas = self.personas or spec.generation.personas
        spec.generation.scenarios_per_persona = self.scenarios_per_persona or spec.generation.scenarios_per_persona
        self._choose_sandbox(spec)
        if self.min_pass_rate is not None:
            spec.review.gates.min_pass_rate = self.min_pass_rate
        return Draft(Job(path, spec), runners)

    @property
    def _has_nobody_to_talk(self) -> bool:
        """A server can be tested with no conversation. A skill or an agent cannot."""
        models = (self.llm_backend, self.generation_model, self.judge_model, self.codex_bin)
        is_chosen = self.aut.chosen or self.user.chosen or any(models) or os.environ.get("GHOSTLAB_LLM_BACKEND")
        return bool(self.target or self.command) and (self.without_agent or not (is_chosen or is_available("codex")))

    def _choose_roles(self, spec: Spec) -> dict[str, Runner]:
        aut, lead = self._agent_under_test(spec)
        user = replace(self.user)
        if not user.file and user.backend in (None, lead.backend):
            user.backend, user.model = lead.backend, user.model or (lead.model if lead.backend in APIS else None)
        spec.hosts.append(Host(id="aut", kind=aut.kind, config_ref=AUT_FILE))
        spec.test.user_runner = USER_FILE
        self._choose_models(spec, lead)
        runners = {AUT_FILE: aut, USER_FILE: user.runner(self._programs)}
        for runner in runners.values():
            named = _backend_of(runner)
            if named.backend and not runner.endpoint and (endpoint := _endpoint_of(named)):
                runner.endpoint = endpoint
        return runners

    @property
    def _programs(self) -> dict[str, str | None]:
        return {"codex_bin": self.codex_bin, "copilot_bin": self.aut.copilot_bin}

    def _server_spec(self, named: str, folder: Path) -> Spec:
        words, file = ([named], None) if self.command or is_url(named) else ([], Path(named))
        target = TypedTarget(words, file, self.server, self.transport, self.headers, self.env, self.inputs).resolve()
        return spec_for(target if is_url(named) else anchored(target, file or Path(), folder))

    def _agent_under_test(self, spec: Spec) -> tuple[Runner, RoleChoice]:
        """Its runner, and the backend and model that the other roles follow unless they have their own."""
        aut, own = replace(self.aut), None
        if spec.agent:
            # The runner file is the one place that says how the agent runs.
            agent = spec.agent
            own = agent.runner or (Runner(kind="runtime", runtime=agent.runtime) if agent.runtime else None)
            agent.runner = agent.runtime = None
        usual = self.llm_backend or os.environ.get("GHOSTLAB_LLM_BACKEND") or "codex"
        if self.user.backend == "copilot" and aut.backend != "copilot":
            aut.copilot_bin = None
        if own and own.command and not aut.file and aut.backend in (None, *APIS):
            runner = aut.laid_over(own) if aut.chosen else own
        elif aut.file or own is None or aut.backend not in (None, _backend_of(own).backend):
            aut.backend = aut.backend or (None if aut.file else usual)
            runner = aut.runner(self._programs)
        else:
            runner = self._adjusted(own, aut)
        lead = _backend_of(runner)
        return runner, lead if lead.backend else RoleChoice(
            "aut", backend=self.user.backend or usual, model=self.user.model
        )

    def _adjusted(self, own: Runner, choice: RoleChoice) -> Runner:
        """The agent file's runner, with what the flags say on top."""
        current = _backend_of(own)
        if not choice.chosen:
            return own
        if not current.backend:
            flag = choice.flag(next(iter(choice.chosen)))
            raise UsageError(
                f"{self.agent}: it has a runner of its own, which {flag} cannot change. Add --aut-backend."
            )
        choice.backend, choice.model = current.backend, choice.model or current.model
        choice.timeout_seconds = choice.timeout_seconds or (own.runtime or own).timeout_seconds
        runner = choice.runner(self._programs)
        if runner.runtime and own.runtime:
            changes = runner.runtime.model_dump(include=set(choice.chosen) | {"default_agent", *self._programs})
            runner.runtime = own.runtime.model_validate(own.runtime.model_dump(exclude_unset=True) | changes)
        return runner

    def _choose_sandbox(self, spec: Spec) -> None:
        config = spec.sandbox = spec.sandbox.with_backend(self.sandbox)
        config.image = self.image or config.image
        if Path(config.image).is_file():
            config.image = path_in_spec(Path(config.image), job_path(spec.name).parent)
        config.providers = list(dict.fromkeys([*config.providers, *self.providers]))

    def _choose_models(self, spec: Spec, lead: RoleChoice) -> None:
        backend = self.llm_backend or lead.backend
        usual = lead.model_reference if backend == lead.backend and backend in APIS else ""
        chosen = {
            "backend": backend,
            "model": self.generation_model or usual,
            "codex_bin": self.codex_bin,
        }
        spec.generation = spec.generation.model_validate({key: value for key, value in chosen.items() if value})
        if backend in APIS and not spec.generation.model:
            raise UsageError(f"The backend {backend} needs a model's name. Give --generation-model {backend}:NAME.")
        spec.test.judge_model = self.judge_model or usual
        spec.generation.endpoint = _endpoint_of(_named(spec.generation.model, backend))
        spec.test.judge_endpoint = _endpoint_of(_named(spec.test.judge_model or spec.generation.model, backend))


def write_spec(
    target: Path, server: str | None, out: Path, *, name: str | None, workspace: str, force: bool, inputs: list[str]
) -> tuple[Job, list[str]]:
    """A spec alone, for the server in a target file. Also the variables that stand for its secrets."""
    spec = spec_for(anchored(with_inputs(load_target(target, server), inputs), target, out.parent))
    spec.name, spec.source_target, spec.workspace = name or spec.id, str(target), workspace
    if out.resolve() == target.resolve():
        raise UsageError(f"{out}: --out names the target file itself. Give the spec a file of its own.")
    if out.exists() and not force:
        raise GhostlabError(f"{out} exists. Add --force to overwrite it, or name another file with --out.")
    take_out_secrets(spec, variables := Variables())
    write_atomically(out, spec_text(spec, out))
    return Job(out, spec), list(variables.values)


def request_to_export(names: list[str]) -> str:
    return f"Values that may be secret were not saved. Before you run this again, export them as {', '.join(names)}."


def _named(model: str, backend: str | None) -> RoleChoice:
    choice = RoleChoice("aut", model=model)
    choice.backend = choice.backend or backend
    return choice


def _endpoint_of(choice: RoleChoice) -> ModelEndpoint | None:
    if choice.backend in APIS:
        return endpoint_in_use(cast(Api, choice.backend))
    if choice.backend not in AGENT_CLIS:
        return None
    return endpoint_in_use(AgentRuntime.model_validate({"backend": choice.backend, "model": choice.model or ""}).api)


def _backend_of(runner: Runner) -> RoleChoice:
    if runner.runtime:
        return RoleChoice("aut", backend=runner.runtime.backend, model=runner.runtime.model)
    return RoleChoice("aut", model=runner.model)

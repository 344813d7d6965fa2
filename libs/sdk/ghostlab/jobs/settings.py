"""Every setting that a run of a job would use, and where it comes from. Variables stay as they are written."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from ghostlab._internal.inputs.agents import resolve_runner
from ghostlab._internal.inputs.models import choose_model
from ghostlab._internal.inputs.participants import ParticipantResolver, conversation_hosts, host_runner, job_user
from ghostlab._internal.inputs.runtimes import codex_default_model
from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab._internal.inputs.upstream import read_replies
from ghostlab._internal.jobs.access import credentials_in_clear
from ghostlab._internal.jobs.template import take_out_agents_secrets
from ghostlab.jobs.editing import replace_section
from ghostlab.jobs.job import Job
from ghostlab.jobs.roles import CLI_FLAGS
from ghostlab_formats.agents.clis import AGENT_CLIS
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.blob import Blob
from ghostlab_formats.document import Document, JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.jobs.spec import Spec
from ghostlab_formats.parsing.reader import read_data
from ghostlab_formats.parsing.validation import parse_document
from ghostlab_formats.security.literals import Variables
from ghostlab_formats.security.secrets import SecretMarkers, Secrets, map_strings
from ghostlab_models.agents.adapter import AgentSetup
from ghostlab_models.agents.catalogue import adapter_of


def effective_settings(job: Job, unwritten: Mapping[str, Runner] | None = None) -> JsonObject:
    """`unwritten` holds the runner files, by name, of a job that is not yet on disk."""
    spec, under_test, unwritten = job.spec, UnderTest.of_job(job), unwritten or {}
    setup = AgentSetup(servers={server.id: "<recording proxy>" for server in under_test.agent.inputs.mcps})
    hosts, runners = {}, []
    for host in conversation_hosts(spec):
        runner = unwritten.get(host.config_ref) or host_runner(job, host, under_test)
        hosts[host.id] = _described(job, runner, host.config_ref or "the spec", setup)
        runners.append(runner)
    user_source = _source_of_user(job)
    user_runner = unwritten.get(user_source) or job_user(job, ParticipantResolver(_no_upload, Secrets()))
    user = _described(job, user_runner, user_source, AgentSetup(own_tools=False))
    agent, variables = under_test.agent.model_copy(deep=True), Variables()
    take_out_agents_secrets(agent, variables)
    for runner in (*runners, user_runner):
        variables.in_connection(runner.as_connection)
    first_host = next(iter(hosts.values()), None)
    settings = {
        "job": {"id": spec.id, "name": spec.name, "type": under_test.kind, "spec": str(job.path)},
        "agent": {
            **under_test.agent.model_dump(include={"id", "name", "instructions", "workspace"}),
            "runner": first_host,
            **agent.inputs.to_data(),
        },
        "other_hosts": dict(list(hosts.items())[1:]),
        "user_emulator": {"runner": user},
        "sandbox": spec.sandbox.to_data(),
        "models": {
            "agent_under_test": first_host and first_host["model"],
            "user_emulator": user["model"],
            "generation": _model_of(job, spec.generation.model),
            "judge": _model_of(job, spec.test.judge_model or spec.generation.model) if spec.test.judge else None,
        },
        "generation": spec.generation.to_data(),
        "test": spec.test.model_dump(mode="json", exclude={"user_runner", "user_runtime", "user_model", "judge_model"}),
        "review_gates": spec.review.gates.to_data(),
        "waived_tools": spec.review.waived_tools,
    }
    scrubbed: JsonObject = map_strings(settings, SecretMarkers(variables.values, nonce="0").scrub)
    return scrubbed


def credential_warnings(job: Job) -> list[str]:
    advice = "Write ${NAME} there, and set NAME in your environment."
    return [f"{job.path} holds {name} in clear. {advice}" for name in credentials_in_clear(job)]


def require_usable_with(spec: Path, file: Path, edited: Document) -> None:
    """Refuses an edit that parses and still could not run, such as a backend with no model or a missing runner file."""
    if isinstance(edited, Spec):
        effective_settings(Job(spec, edited))
        if edited.sandbox.upstream:
            read_replies(edited.sandbox.upstream, spec.parent)
    elif isinstance(edited, Runner):
        job = Job.load(spec)
        effective_settings(job, {job.relative(file): resolve_runner(edited, file)})


def save_settings(job: Job, chosen: dict[str, JsonObject]) -> None:
    """Checks all before it writes any, and touches only the sections in which a value has changed."""
    data, sections = read_data(job.path), {}
    for name, values in chosen.items():
        if changes := {key: value for key, value in values.items() if value != getattr(getattr(job.spec, name), key)}:
            sections[name] = (data.get(name) or {}) | changes
    require_usable_with(job.path, job.path, parse_document(data | sections, Spec, job.path))
    for name, section in sections.items():
        replace_section(job.path, name, section)


def _described(job: Job, runner: Runner, source: str, setup: AgentSetup) -> JsonObject:
    if runner.runtime:
        own = _of_runtime(runner.runtime, setup)
    elif runner.kind == "builtin":
        own = {"model": _model_of(job, runner.model or job.spec.generation.model)}
    else:
        own = _of_command(runner)
    settings = {"source": source, "kind": runner.kind, "timeout_seconds": runner.timeout_seconds, **own}
    settings["environment_keys"] = sorted(runner.env | (runner.runtime.env if runner.runtime else {}))
    if "timeout_seconds" in runner.model_fields_set:
        settings["timeout_seconds"] = runner.timeout_seconds
    model = (own["model"], source) if own.get("model") else _default_model(own.get("backend"))
    return settings | dict(zip(("model", "model_source"), model, strict=True))


def _of_runtime(runtime: AgentRuntime, setup: AgentSetup) -> JsonObject:
    """The command of the first turn. A run fills in what is in angle brackets, and adds its model proxy."""
    launch = adapter_of(runtime.backend)(runtime, setup, home="<scratch home>", proxy=None).launch(None)
    return {
        **runtime.model_dump(include={"backend", "model", "timeout_seconds"}),
        **runtime.options,
        "keeps_session": runtime.keeps_session,
        "command": [runtime.program, *launch.arguments],
    }


def _of_command(runner: Runner) -> JsonObject:
    if not runner.command:
        return {}
    settings = runner.model_dump(include={"command", "prompt_mode", "parser"})
    if (program := Path(runner.command[0]).name) in AGENT_CLIS:
        following = dict(pairwise(runner.command))
        flags = ((key, flag) for key, spellings in CLI_FLAGS.items() for flag in spellings if flag in following)
        settings |= {"backend": program} | {key: following[flag] for key, flag in flags}
    return settings | {"keeps_session": runner.kind != "process"}


def _default_model(backend: str | None) -> tuple[str | None, str | None]:
    if backend == "codex" and (inherited := codex_default_model()):
        return inherited[0], str(inherited[1])
    return (f"the default of {backend}", backend) if backend else (None, None)


def _source_of_user(job: Job) -> str:
    settings = job.spec.test
    if isinstance(settings.user_runner, str) and settings.user_runner:
        return settings.user_runner
    return next(
        (f"test.{key}" for key in ("user_runner", "user_runtime", "user_model") if getattr(settings, key)), "default"
    )


def _model_of(job: Job, name: str) -> str | None:
    generation = job.spec.generation
    choice = choose_model(Secrets(), backend=generation.backend, model=name, codex_bin=generation.codex_bin)
    if choice is None:
        return None
    return choice.label if choice.model else _default_model(choice.backend)[0]


async def _no_upload(_: Path) -> Blob:
    raise UsageError("Showing a job's settings sends no files.")

"""Give an agent one task, and print its answer."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from ghostlab._models import budget_of
from ghostlab._participants import ParticipantResolver, overlay
from ghostlab._under_test import UnderTest
from ghostlab_cli import options
from ghostlab_cli.exports import parse_exports
from ghostlab_cli.lab import GatewayOption, open_lab
from ghostlab_cli.stages.conversing import ProviderOption
from ghostlab_cli.terminal import say, say_json, warn
from ghostlab_formats.agents.agent import Agent
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.agents.runtime import COMMON_KEYS, AgentRuntime
from ghostlab_formats.errors import GhostlabError, UsageError
from ghostlab_formats.parsing.reader import parse_document, read_text
from ghostlab_formats.requests.tasks import TASK_FILES, USUAL_TIMEOUT, PerformTask, TaskRecord
from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.security.secrets import Secrets
from ghostlab_formats.text.wording import count

Harness = Literal["codex", "claude", "copilot", "opencode", "runner"]


async def command(
    agent: Annotated[Path, typer.Option(help="The agent file.")],
    task: Annotated[str | None, typer.Argument(help="The task, or - to read it from stdin.")] = None,
    prompt_file: Annotated[Path | None, typer.Option(help="A file that holds the task.")] = None,
    workspace: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="The agent gets a copy, or under --sandbox local the folder."),
    ] = None,
    backend: Annotated[Harness | None, typer.Option(help="By default the agent's runtime, else its runner.")] = None,
    model: options.ModelOption = None,
    approve_mutations: options.ApproveMutationsOption = False,
    approve_destructive: options.ApproveDestructiveOption = False,
    allow_tool: options.AllowToolOption = None,
    sandbox: options.SandboxOption = None,
    startup_timeout: options.StartupTimeoutOption = None,
    image: Annotated[str | None, typer.Option(help="The sandbox's image.")] = None,
    provider: ProviderOption = None,
    export: Annotated[
        list[str] | None, typer.Option(metavar="REMOTE[=NAME]", help="Copy this into the run's folder. Repeatable.")
    ] = None,
    run_dir: Annotated[Path | None, typer.Option(file_okay=False, help="By default a new folder in ./runs.")] = None,
    timeout: Annotated[
        float | None, typer.Option(callback=options.positive_seconds, help="Seconds. By default the agent's, or 900.")
    ] = None,
    keep_sandbox: Annotated[bool, typer.Option("--keep-sandbox", help="Keep the sandbox, to look inside.")] = False,
    max_cost: options.MaxCostOption = None,
    max_tokens: options.MaxTokensOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print exec.json in place of the answer.")] = False,
    gateway: GatewayOption = None,
) -> None:
    text, exports, under_test = (
        _task(task, prompt_file),
        parse_exports(export or [], TASK_FILES),
        UnderTest.of_agent(agent),
    )
    definition, secrets = under_test.agent, Secrets()
    runner = _runner(definition, agent, backend, model, timeout)
    flags = SandboxConfig.model_validate(
        {key: value for key, value in (("image", image), ("keep", keep_sandbox)) if value}
    )
    definition.sandbox = overlay(runner.sandbox, definition.sandbox, flags).with_backend(sandbox)
    definition.workspace = str(workspace.resolve()) if workspace else definition.workspace
    folder = run_dir or _new_folder(agent)
    approvals = Approvals(mutations=approve_mutations, destructive=approve_destructive, tools=allow_tool or [])
    async with open_lab(gateway) as lab:
        budget = budget_of(max_cost, max_tokens)
        resolver = ParticipantResolver(
            lab.upload, secrets, sandbox, budget, provider or [], startup_timeout=startup_timeout, approvals=approvals
        )
        participants = await resolver.participants(
            under_test, runner, Runner(), copy=definition.sandbox.backend != "local"
        )
        participants.agent.cwd = participants.agent.cwd or definition.sandbox.workdir
        request = PerformTask(participants=participants, task=text, exports=exports, agent_path=str(agent.absolute()))
        reply = await lab.run(request, folder=folder, secrets=secrets)
    if as_json:
        say_json(reply.record.to_json())
    elif reply.answer:
        say(reply.answer)
    _report(reply.record, folder)


def _task(task: str | None, prompt_file: Path | None) -> str:
    if task is not None and prompt_file:
        raise UsageError("There is both a task and a --prompt-file. Leave out one.")
    if task == "-":
        task = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    if not (text := (read_text(prompt_file) if prompt_file else task or "").strip()):
        raise UsageError("There is no task. Give it as an argument, in --prompt-file, or as - and on stdin.")
    return text


def _runner(agent: Agent, source: Path, backend: Harness | None, model: str | None, timeout: float | None) -> Runner:
    runtime = agent.runtime or (agent.runner.runtime if agent.runner else None)
    settings: AgentRuntime | Runner
    if backend != "runner" and (backend or runtime):
        data = runtime.model_dump(exclude_unset=True) if runtime else {}
        if runtime and backend not in (None, runtime.backend):
            data = {key: data[key] for key in data.keys() & COMMON_KEYS - {"model", "extra_args"}}
        chosen = {key: value for key, value in (("backend", backend), ("model", model)) if value}
        settings = parse_document(data | chosen, AgentRuntime, source)
        runner = Runner(kind="runtime", runtime=settings)
    elif agent.runner or (model and not backend):
        settings = runner = (agent.runner or Runner(kind="builtin")).model_copy()
        if model and runner.kind in ("mock", "script"):
            raise UsageError(f"{source}: a runner of kind `{runner.kind}` uses no model. Leave out --model.")
        runner.model = model or runner.model
    else:
        advice = (
            "Add one, or leave out --backend." if backend else "Add one or a `runtime`, or give --backend or --model."
        )
        raise UsageError(f"{source}: the agent has no `runner`. {advice}")
    own = settings.timeout_seconds if "timeout_seconds" in settings.model_fields_set else USUAL_TIMEOUT
    runner.timeout_seconds = timeout or own
    return runner


def _new_folder(agent: Path) -> Path:
    """Made at once, since two commands may start within the same second."""
    name = f"{datetime.now(UTC):%Y%m%dT%H%M%S}-exec-{agent.stem}"
    folder, number = Path("runs", name), 1
    while True:
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            folder = Path("runs", f"{name}-{(number := number + 1)}")
        else:
            return folder


def _report(record: TaskRecord, folder: Path) -> None:
    for warning in record.warnings:
        warn(f"warning: {warning}")
    warn(
        f"{record.status} in {record.duration_seconds:g} s, with {count(len(record.tool_calls), 'MCP call')}: {folder}"
    )
    for name, sandbox in record.sandboxes.items():
        if sandbox.kept_at:
            warn(f"Kept the sandbox of the {name}: {sandbox.kept_at}")
    if record.status != "completed":
        raise GhostlabError(record.error)

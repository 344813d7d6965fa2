"""Reads agents, runners and skills, and makes the paths in them absolute."""

import os
import re
from pathlib import Path

from ghostlab._internal.inputs.upstream import with_paths_from
from ghostlab_formats.agents.agent import Agent, McpInput
from ghostlab_formats.agents.runner import Runner
from ghostlab_formats.agents.runtime import AgentRuntime
from ghostlab_formats.errors import UsageError
from ghostlab_formats.ids import first_repeated
from ghostlab_formats.parsing.reader import read_data, read_document, read_text
from ghostlab_formats.parsing.validation import parse_document
from ghostlab_formats.parsing.yaml_data import YamlError, load_yaml
from ghostlab_formats.security.sandbox import DEFAULT_IMAGE, SANDBOX_ROOT, SandboxConfig
from ghostlab_formats.targets.files import load_target, server_names
from ghostlab_formats.targets.skill_folder import FRONT_MATTER, SKILL_FILE
from ghostlab_formats.targets.target import Target
from ghostlab_formats.text.wording import some
from ghostlab_wire.v1.conversation import Skill


def load_agent(path: Path) -> Agent:
    try:
        agent = read_document(path, Agent)
    except UsageError:
        if servers := server_names(path):
            raise UsageError(
                f"{path}: this lists MCP servers ({some(servers)}), and is no agent file. Test it as a server."
            ) from None
        raise
    return resolve_agent(agent, path)


def resolve_agent(agent: Agent, source: Path) -> Agent:
    """The agent of the file `source`, as it reads from any folder: paths absolute, and servers written out."""
    agent = agent.model_copy(deep=True)
    agent.id = agent.id or source.stem
    agent.name = agent.name or agent.id
    agent.workspace = _existing(agent.workspace, source, "workspace") if agent.workspace else None
    agent.sandbox = agent.sandbox and resolve_sandbox(agent.sandbox, source)
    agent.runtime = agent.runtime and resolve_runtime(agent.runtime, source)
    if agent.runner and not _brings_its_own_files(agent.sandbox):
        agent.runner.command = _anchored(agent.runner, source, Path(agent.workspace) if agent.workspace else None)
    agent.runner = agent.runner and _with_paths_resolved(agent.runner, source)
    agent.inputs.mcps = [_written_out(server, source) for server in agent.inputs.mcps]
    for skill in agent.inputs.skills:
        skill.path = _existing(skill.path, source, "inputs.skills")
    for asset in agent.inputs.assets:
        asset.source = _existing(asset.source, source, "inputs.assets")
    if repeated := first_repeated(server.id for server in agent.inputs.mcps):
        raise UsageError(f"{source}: two of `inputs.mcps` have the id '{repeated}'. Give each its own.")
    return agent


def read_runner(path: Path, default_kind: str | None = None) -> Runner:
    data = read_data(path)
    if default_kind and isinstance(data, dict):
        data = {"kind": default_kind} | data
    return resolve_runner(parse_document(data, Runner, path), path)


def resolve_runner(runner: Runner, source: Path) -> Runner:
    return _with_paths_resolved(runner.model_copy(update={"command": _anchored(runner, source, Path())}), source)


def _anchored(runner: Runner, source: Path, cwd: Path | None) -> list[str]:
    """A file that the command names is sought in its working directory, and then beside `source`."""
    if _brings_its_own_files(runner.sandbox):
        return runner.command
    return [word if cwd and os.path.lexists(cwd / word) else _beside(word, source) for word in runner.command]


def _with_paths_resolved(runner: Runner, source: Path) -> Runner:
    runner = runner.model_copy()
    runner.sandbox = runner.sandbox and resolve_sandbox(runner.sandbox, source)
    runner.runtime = runner.runtime and resolve_runtime(runner.runtime, source)
    return runner


def resolve_runtime(runtime: AgentRuntime, source: Path) -> AgentRuntime:
    runtime = runtime.model_copy(deep=True)
    runtime.instructions = [_existing(path, source, "runtime.instructions") for path in runtime.instructions]
    runtime.skills.paths = [_existing(path, source, "runtime.skills.paths") for path in runtime.skills.paths]
    return runtime


def resolve_sandbox(config: SandboxConfig, source: Path) -> SandboxConfig:
    config = config.model_copy(deep=True)
    for upload in config.uploads:
        upload.source = _absolute(upload.source, source)
    if config.upstream:
        config.upstream = with_paths_from(config.upstream, source.absolute().parent)
    if config.policy:
        config.policy = _absolute(config.policy, source)
    return config


def skill_file(path: Path) -> Path:
    return path / SKILL_FILE if path.is_dir() else path


def read_skill(path: Path) -> Skill:
    """From a SKILL.md or its folder. The skill's `path` is where that file will be in a sandbox."""
    file = skill_file(path)
    if not (text := read_text(file)).strip():
        raise UsageError(f"{file}: the file is empty.")
    try:
        header = load_yaml(found[1]) if (found := FRONT_MATTER.match(text)) else None
    except YamlError:
        # Descriptions often hold a bare colon, which agents' own loaders put up with.
        header = dict(re.findall(r"(?m)^(name|description):[ \t]*(.*)$", text))
    header = header if isinstance(header, dict) else {}
    name = re.sub(r"[^\w-]+", "-", str(header.get("name") or file.absolute().parent.name))[:64]
    description = str(header.get("description") or "")
    return Skill(name=name, description=description, text=text, path=f"{SANDBOX_ROOT}/skills/{name}/{SKILL_FILE}")


def _written_out(server: McpInput, source: Path) -> McpInput:
    if server.config_ref:
        config = Path(_existing(server.config_ref, source, "inputs.mcps"))
        target = load_target(config, server.server or None)
        if target.transport == "stdio":
            program, *target.connection.args = (_beside(word, config) for word in target.connection.argv)
            target.connection.command = program
    else:
        written = {key: value for key, value in server.to_data().items() if key != "tools"}
        target = parse_document(written, Target, f"{source}, server '{server.id}'")
    if not target.is_mcp:
        raise UsageError(f"{source}: '{target.id}' in `inputs.mcps` is not an MCP server. Correct its `transport`.")
    return McpInput(
        id=server.id or target.id,
        transport=target.transport,
        connection=target.connection.to_data(),
        startup=target.startup.to_data() | server.startup,
        tools=server.tools,
    )


def _brings_its_own_files(config: SandboxConfig | None) -> bool:
    return config is not None and (bool(config.uploads) or config.image != DEFAULT_IMAGE)


def _beside(word: str, source: Path) -> str:
    path = source.absolute().parent / word
    return str(path) if os.path.isfile(path) else word  # noqa: PTH113  (a word may be too long for a path)


def _absolute(path: str, source: Path) -> str:
    return os.path.normpath(source.absolute().parent / Path(path).expanduser())


def _existing(path: str, source: Path, key: str) -> str:
    if not os.path.lexists(found := _absolute(path, source)):
        raise UsageError(f"{source}: `{key}` names {path}, but {found} does not exist. Paths start at this file.")
    return found

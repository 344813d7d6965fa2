"""The text of a new spec."""

import os
from pathlib import Path

from ghostlab_formats.agents.agent import Agent
from ghostlab_formats.document import JsonObject, json_text
from ghostlab_formats.files import relative_path
from ghostlab_formats.jobs.spec import DIRECT, Host, Review, Spec, SpecTarget
from ghostlab_formats.parsing.yaml_writer import yaml_text
from ghostlab_formats.reports.readiness import Gates
from ghostlab_formats.security.literals import Variables
from ghostlab_formats.targets.target import Connection, Target

_COMMENTS = {
    "schema_version": "Yours to edit. Ghostlab rewrites only `capabilities` and `test_plan`, and keeps your comments.",
    "target": "What is tested. ${VAR} is read from your environment at each run, and never saved.",
    "agent": "The agent under test, with the servers, skills and tests that go with it.",
    "sandbox": "Where programs run. For the internet, a server says `network: enabled`, or lists `allowed_hosts`.",
    "setup": "Commands run on this machine, unsandboxed. A fixture gives a tool real arguments:\n"
    "  fixtures: [{tool: get_order, arguments: {id: A-17}}]",
    "hosts": "Who runs the cases. Conversations need an agent: {id: aut, kind: builtin, config_ref: runners/aut.json}",
    "generation": "The personas and scenarios that `ghostlab plan` has a model write.",
    "test": "Defaults for the flags of `ghostlab test`.",
    "prompts": "Your own prompt templates. A blank one selects the built-in prompt.",
    "review": "What `ready` means. The baseline accepts a known finding:\n"
    '  baseline: [{kind: undocumented_param, in: "tool:search", reason: Fixed in 2.0}]\n'
    'Every tool must work at least once, unless it is waived: waived_tools: [send_invoice, "admin_*"]',
    "capabilities": "Written by `ghostlab discover`.",
    "test_plan": "Written by `ghostlab plan`.",
}


def spec_for(target: Target) -> Spec:
    """The spec that tests this target, with the usual gates."""
    kind = "mcp" if target.is_mcp else target.transport
    return Spec(
        id=target.id,
        name=target.id,
        target=SpecTarget.model_validate(target.to_data() | {"id": "", "kind": kind}),
        hosts=[Host(id=DIRECT, kind=DIRECT)] if target.is_mcp else [],
        review=Review(gates=Gates.for_mcp() if target.is_mcp else Gates(min_pass_rate=0.9)),
    )


def anchored(target: Target, source: Path, spec_folder: Path) -> Target:
    """The target of the file `source`, such that it starts from whichever folder the spec is used in."""
    connection = target.connection.model_copy()
    if target.transport == "stdio" and not connection.cwd and not connection.published:
        relative = [word for word in connection.argv if word and not word.startswith(("/", "~", "$", "-"))]
        files = relative[1:] if relative[:1] == connection.argv[:1] and os.sep not in relative[0] else relative
        homes = (folder for folder in (Path(), source.parent) if any(os.path.exists(folder / file) for file in files))  # noqa: PTH110
        connection.cwd = str(next(homes, ""))
    for key in ("cwd", "env_file", "published"):
        if (path := getattr(connection, key)) and not path.startswith(("$", "~")):
            setattr(connection, key, path_in_spec(Path(path), spec_folder))
    return target.model_copy(update={"connection": connection})


def take_out_secrets(spec: Spec, variables: Variables) -> None:
    """Specs get committed, so a new one names a variable in place of each secret of its servers."""
    if spec.target:
        spec.target.connection = variables.in_connection(spec.target.connection)
    if spec.agent:
        take_out_agents_secrets(spec.agent, variables)


def take_out_agents_secrets(agent: Agent, variables: Variables) -> None:
    agent.runner = agent.runner and agent.runner.with_address(variables.in_connection)
    for server in agent.inputs.mcps:
        if server.connection:
            written = Connection.model_validate(server.connection)
            if (without := variables.in_connection(written)) != written:
                server.connection = without.to_data()


def path_in_spec(path: Path, spec_folder: Path) -> str:
    """Relative for a path inside the project, which is the current folder, so that the spec can be committed."""
    path = path.resolve()
    return relative_path(path, spec_folder.resolve()) if path.is_relative_to(Path.cwd()) else str(path)


def spec_text(spec: Spec, path: Path) -> str:
    """JSON or commented YAML, as the path's extension says."""
    data: JsonObject = _without_nulls(spec.to_data()) | {"test_plan": {}}
    data["test"] = _without_nulls(data["test"])
    if path.suffix.lower() == ".json":
        return json_text(data)
    return "".join(_section(key, value) for key, value in data.items()).lstrip()


def _without_nulls(data: JsonObject) -> JsonObject:
    return {key: value for key, value in data.items() if value is not None}


def _section(key: str, value: object) -> str:
    comment = "".join(f"# {line}\n" for line in _COMMENTS.get(key, "").splitlines())
    return ("\n" if comment else "") + comment + yaml_text({key: value})

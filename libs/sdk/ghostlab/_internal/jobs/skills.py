"""The inventory of a target that is no server, and so is read from files on this machine."""

from pathlib import Path

from ghostlab._internal.inputs.agents import read_skill, skill_file
from ghostlab._internal.inputs.skill_folders import files_of_skill
from ghostlab._internal.inputs.under_test import UnderTest
from ghostlab._internal.jobs.template import path_in_spec
from ghostlab.jobs.job import Job
from ghostlab_formats.document import JsonObject
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.targets.target import Connection, Target

_SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".js", ".mjs", ".ts", ".rb", ".pl", ".ps1")


def skill_target(path: Path, spec_folder: Path) -> Target:
    connection = Connection(path=path_in_spec(skill_file(path), spec_folder))
    return Target(id=read_skill(path).name or "skill", transport="skill", connection=connection)


def skill_of(job: Job, target: Target) -> Path:
    return skill_file(job.folder / Path(target.connection.path).expanduser())


def inventory_without_a_server(job: Job, target: Target) -> Inventory:
    if target.transport == "skill":
        return _skill_inventory(target.id, skill_of(job, target))
    agent = UnderTest.of_job(job).agent
    return Inventory(
        target_id=target.id,
        transport="agent",
        server_info={"name": agent.name, "version": "local", "target_type": "agent"},
        capabilities={"target_type": "agent", "description": agent.description},
        instructions=agent.instructions,
    )


def _skill_inventory(target_id: str, file: Path) -> Inventory:
    skill, root = read_skill(file), file.parent.resolve()
    paths = [path for path in files_of_skill(root / file.name) if path.is_file()]
    files = [_described(path, root, is_skill=path == root / file.name) for path in paths]
    scripts = [each["path"] for each in files if each["kind"] == "script"]
    return Inventory(
        target_id=target_id,
        transport="skill",
        server_info={"name": skill.name, "version": "local", "target_type": "skill"},
        capabilities={
            "target_type": "skill",
            "description": skill.description,
            "root": str(root),
            "files": files,
            "scripts": scripts,
            "requires_shell": bool(scripts),
        },
        instructions=skill.text,
        resources=[
            {"uri": f"skill://{each['path']}", "name": each["path"]} for each in files if each["kind"] != "skill"
        ],
    )


def _described(path: Path, root: Path, *, is_skill: bool) -> JsonObject:
    kind = "script" if path.suffix in _SCRIPT_SUFFIXES else "reference" if path.suffix == ".md" else "asset"
    return {
        "path": path.relative_to(root).as_posix(),
        "size": path.stat().st_size,
        "kind": "skill" if is_skill else kind,
    }

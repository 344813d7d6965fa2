"""Turns a `docker run` command into a sealed container, or says which of its words rules that out."""

import csv
import json
import os
import posixpath
import re
from pathlib import Path
from typing import NamedTuple

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.sandbox import Program
from ghostlab_formats.targets.docker_command import DockerCommand, Flag, engine_name
from ghostlab_sandbox_broker.backends.container.mounted_files import hiding_in
from ghostlab_sandbox_broker.backends.container.plan import Plan
from ghostlab_sandbox_broker.backends.user_machine import UserMachine

_PASSED_ON = (
    *("--platform", "--hostname", "--tmpfs", "--shm-size", "--ulimit", "--cpus", "--cpu-shares"),
    *("--memory", "--memory-swap", "--memory-reservation"),
)
_READ_BY_THE_LAB = (
    *("--env", "--volume", "--mount", "--user", "--workdir", "--entrypoint", "--pull", "--cap-drop", "--read-only"),
)
_OF_NO_CONSEQUENCE = (
    *("--interactive", "--tty", "--detach", "--attach", "--rm", "--name", "--replace", "--label", "--quiet", "--init"),
    *("--expose", "--no-healthcheck", "--sig-proxy", "--stop-signal", "--stop-timeout", "--log-driver", "--log-opt"),
)
_NOT_APPLIED = ("--pids-limit",)
"""It would bind the supervisor too."""
_NEEDED_AT_THE_START = {"ALL", "CHOWN", "DAC_OVERRIDE", "FOWNER", "SETUID", "SETGID", "NET_BIND_SERVICE"}
"""By the supervisor, which then drops every capability if the command drops one of these."""
_HARMLESS_VALUES = {
    "--network": "none",
    "--restart": "no",
    "--security-opt": r"no-new-privileges([=:]true)?|label[=:]disable",
    "--userns": "keep-id",
    "--ipc": "private",
    "--cgroupns": "private",
    "--privileged": "false",
}
_VOLUME = re.compile(r"(?:(?P<source>(?:[A-Za-z]:(?=[\\/].*:/))?[^:]+):)?(?P<target>/[^:]*)(?::(?P<options>[\w,]*))?")
_MOUNT_OPTIONS = {"ro", "rw", "readonly", "z", "Z", "U", "cached", "delegated", "consistent", "consistency", "relabel"}
_WRITABLE_IN_PODMAN = ("/run", "/tmp", "/var/tmp")
"""Even with `--read-only`."""
_OF_THE_SYSTEM = re.compile(r"(/private)?(/var)?/run(/.*)?|/(dev|proc|sys)(/.*)?|.*\.sock|[\\/]{2}\.[\\/].*")


class _Mount(NamedTuple):
    kind: str
    source: str
    target: str
    options: set[str]
    makes_its_source: bool

    @property
    def is_read_only(self) -> bool:
        return not self.options.isdisjoint(("ro", "readonly"))


def refuse_what_no_client_can_use(command: DockerCommand) -> None:
    name = engine_name(command.engine[0])
    if command.has("--detach") or command.has("--tty"):
        raise UsageError(f"With -d or -t, `{name} run` cannot carry MCP over stdio. Use -i alone.")
    if command.is_run and not command.rest:
        raise UsageError(f"`{name} run` needs an image: {name} run -i IMAGE.")
    if command.image and not command.has("--interactive"):
        raise UsageError(f"`{name} run` needs -i, or the server gets no input: {name} run -i {command.image}.")


def why_live(command: DockerCommand, cwd: str) -> str:
    """It is empty if the lab can run the same server sealed. It quotes no value that could be a secret."""
    if not command.is_run:
        return f"`{' '.join([engine_name(command.engine[0]), *command.rest[:1]]).partition('=')[0]}` is no plain `run`"
    for flag in command.flags:
        if flag.name in ("--volume", "--mount"):
            if reason := _why_real(_mount_of(flag), cwd):
                return f"`{flag.name} {flag.value}` {reason}"
        elif not _is_harmless(flag):
            shown = f"{flag.name} {flag.value}" if flag.name in _HARMLESS_VALUES and flag.value else flag.name
            return f"`{shown}` reaches outside the container"
    read_only = tuple(f"{mount.target}/" for mount in _mounts_of(command) if mount.is_read_only)
    for place in [*(mount.target for mount in _mounts_of(command)), *_tmpfs_of(command)]:
        if place.startswith(read_only):  # The engine could make no mount point in an empty, read-only volume.
            return f"{place} is mounted inside a read-only mount"
    if command.image is None:
        unknown = command.rest[0].partition("=")[0] if command.rest[0].startswith("--") else command.rest[0][:2]
        return f"`{unknown}` is a flag that the lab does not know"
    return ""


def mounts_folders(command: DockerCommand) -> bool:
    return any(mount.kind == "bind" for mount in _mounts_of(command))


def entry_of(command: DockerCommand, image: JsonObject) -> list[str]:
    """The program that the container starts, with its arguments."""
    config, arguments = image.get("Config") or {}, command.rest[1:]
    if (given := command.last("--entrypoint")) is None:
        return [*(config.get("Entrypoint") or []), *(arguments or config.get("Cmd") or [])]
    if re.fullmatch(r'\[\s*("[^"\\]*"\s*,\s*)*"[^"\\]*"\s*\]', given):  # Podman takes a list.
        return [*json.loads(given), *arguments]
    return [*filter(None, [given]), *arguments]


def plan_for(command: DockerCommand, program: Program, image: JsonObject, machine: UserMachine, log: list[str]) -> Plan:
    """For a command that `why_live` has nothing against."""
    assert command.image and program.cwd
    if not (argv := entry_of(command, image)):
        raise UsageError(f"The image {command.image} has no ENTRYPOINT or CMD. Give the server's command after it.")
    config, env = image.get("Config") or {}, {}
    for name, equals, value in (entry.partition("=") for entry in command.values("--env")):
        if equals or name in program.env:
            env[name] = value if equals else program.env[name]
    cwd = posixpath.normpath(command.last("--workdir") or config.get("WorkingDir") or "/")
    plan = Plan(
        image=command.image,
        programs=[Program(argv=argv, env=env, cwd=cwd)],
        user=command.last("--user") or config.get("User") or "0",
        options=[word for flag in command.flags if flag.name in _PASSED_ON for word in flag.words],
        mounts=_tmpfs_of(command),
    )
    dropped = {name.upper().removeprefix("CAP_") for name in command.values("--cap-drop")}
    plan.drops_capabilities = not dropped.isdisjoint(_NEEDED_AT_THE_START)
    plan.options += [f"--cap-drop={name}" for name in sorted(dropped - _NEEDED_AT_THE_START)]
    log += [f"{flag.name} has no effect in a sealed container" for flag in command.flags if flag.name in _NOT_APPLIED]
    for mount in _mounts_of(command):
        if mount.kind == "bind":
            _add_bind(plan, mount, _located(mount, program.cwd), machine, log)
        elif mount.kind == "tmpfs":
            plan.copies[mount.target] = None
        else:
            plan.folders.append(mount.target)
    plan.read_only = [each.target for each in _mounts_of(command) if each.is_read_only and each.target in plan.copies]
    sources = {target: source for target, source in (plan.copies | plan.bound_files).items() if source}
    hiding = hiding_in(sources, plan.programs[0], machine)
    plan.hidden, plan.secrets = hiding.hidden, hiding.secrets
    log += [f"hidden: {path}" for path in hiding.hidden]
    if command.has("--read-only"):
        usual = _WRITABLE_IN_PODMAN if engine_name(command.engine[0]) == "podman" else ()
        plan.writable = ["/dev", "/proc", *usual, *(config.get("Volumes") or ())]
        plan.writable += [*plan.mounts, *plan.copies, *plan.folders]
    return plan


def _add_bind(plan: Plan, mount: _Mount, source: Path, machine: UserMachine, log: list[str]) -> None:
    if not (source.exists() or mount.makes_its_source):
        raise UsageError(f"`--mount` names {source}, which does not exist. Make it, or correct the path.")
    if not source.exists() or machine.is_private(source):
        plan.copies[mount.target] = None
        log.append(f"shown empty: {source}, at {mount.target}")
    elif mount.is_read_only and source.is_file():  # A volume cannot stand for a file, and this one is safe as it is.
        relabels = not mount.options.isdisjoint(("z", "Z", "relabel"))
        plan.options.append(f"--volume={source}:{mount.target}:{'ro,z' if relabels else 'ro'}")
        plan.bound_files[mount.target] = source
        log.append(f"shown read-only: {source}, at {mount.target}")
    else:
        plan.copies[mount.target] = source
        log.append(f"shown as a {'read-only' if mount.is_read_only else 'throwaway'} copy: {source}, at {mount.target}")


def _is_harmless(flag: Flag) -> bool:
    if flag.name in _HARMLESS_VALUES:
        return bool(re.fullmatch(_HARMLESS_VALUES[flag.name], flag.value or ""))
    return flag.name in (*_PASSED_ON, *_READ_BY_THE_LAB, *_OF_NO_CONSEQUENCE, *_NOT_APPLIED)


def _mounts_of(command: DockerCommand) -> list[_Mount]:
    return [_mount_of(flag) for flag in command.flags if flag.name in ("--volume", "--mount")]


def _tmpfs_of(command: DockerCommand) -> list[str]:
    return [posixpath.normpath(place.partition(":")[0]) for place in command.values("--tmpfs")]


def _mount_of(flag: Flag) -> _Mount:
    if flag.name == "--volume":
        found = _VOLUME.fullmatch(flag.value or "")
        source, target = (found["source"] or "", found["target"]) if found else ("", "")
        kind = "bind" if re.search(r"^\.|[\\/]", source) else "volume"
        options = set(filter(None, ((found and found["options"]) or "").split(",")))
    else:
        fields = dict(each.partition("=")[::2] for row in csv.reader([flag.value or ""]) for each in row)
        kind = fields.pop("type", "volume")
        source = max(fields.pop(key, "") for key in ("source", "src"))
        target = max(fields.pop(key, "") for key in ("target", "dst", "destination"))
        options = {key for key in fields if not key.startswith("tmpfs-")}
        options -= {key for key in ("ro", "readonly") if not Flag(key, fields.get(key) or None).is_on}
    if not target.startswith("/") or not (target := posixpath.normpath(target).strip("/")):
        raise UsageError(f"`{flag.name} {flag.value}` needs a folder in the container to mount on, such as /data.")
    return _Mount(kind, source, f"/{target}", options, makes_its_source=flag.name == "--volume")


def _why_real(mount: _Mount, cwd: str) -> str:
    if mount.kind not in ("bind", "volume", "tmpfs") or not mount.options <= _MOUNT_OPTIONS:
        return "has an option that the lab does not know"
    if mount.kind != "bind":
        return "is a named volume" if mount.source else ""
    path = _located(mount, cwd)
    is_special = os.access(path, os.F_OK) and not (path.is_dir() or path.is_file())
    is_the_systems = any(map(_OF_THE_SYSTEM.fullmatch, (mount.source, path.as_posix())))
    return "may lead to a socket or a device" if is_special or is_the_systems else ""


def _located(mount: _Mount, cwd: str) -> Path:
    return Path(os.path.realpath(Path(cwd, mount.source)))

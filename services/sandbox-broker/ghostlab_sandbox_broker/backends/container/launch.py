"""Makes a container for a plan, and starts the supervisor in it. Only the engine's stdin and stdout lead there."""

import asyncio
import posixpath
import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import object_at, text_at
from ghostlab_formats.security.sandbox import SANDBOX_ROOT, SERVER_NAME_LABEL, Guarantee, SandboxConfig
from ghostlab_sandbox_broker.backends import remote
from ghostlab_sandbox_broker.backends.base import SandboxRequest, StartedSandbox
from ghostlab_sandbox_broker.backends.child import child
from ghostlab_sandbox_broker.backends.container.cleanup import label_of, removing_containers
from ghostlab_sandbox_broker.backends.container.engine import Engine
from ghostlab_sandbox_broker.backends.container.plan import ORIGINALS, Plan, pack
from ghostlab_sandbox_broker.backends.container.runtime import HOME, SUPERVISOR_COMMAND
from ghostlab_sandbox_broker.settings import BrokerSettings

_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_NEVER_TYPED = ",".join(["ctrl-]", "ctrl-^", "ctrl-_"] * 4)  # Not every engine can do without keys that detach.
_PROCESSES = 4096
_USUAL_USER = 65532
_OTHER_USERS = range(20_000, 60_000)  # A rootless engine has 65,536.
_UNWATCHED = (
    *(HOME, "/proc", "/sys", "/dev", "/run", "/etc", "/usr", "/bin", "/sbin", "/lib", "/lib64", "/nix"),
    *("/var/lib/dpkg", "/var/lib/apt", "/var/cache", "/opt/conda", "/opt/java"),
)


@asynccontextmanager
async def launch(
    engine: Engine, image: JsonObject, runtime: bytes, plan: Plan, requested: SandboxRequest, settings: BrokerSettings
) -> AsyncIterator[StartedSandbox]:
    config, name = requested.config, requested.name
    labels = [label_of(requested), *map("=".join, remote.labels(settings).items())]
    options = [f"--name={name}", *(f"--label={label}" for label in labels), *plan.options, *_options(config)]
    for number, (target, twin) in enumerate(plan.twins.items()):
        options += [f"--volume={name}-{number}:{twin}", f"--volume={name}-{number}:{target}:ro"]
    async with nullcontext() if config.keep else removing_containers(engine, requested):
        with tempfile.TemporaryFile(prefix="ghostlab-") as archive:
            await asyncio.to_thread(pack, plan, runtime, archive)
            entry = [f"--entrypoint={SUPERVISOR_COMMAND[0]}", image["Id"], *SUPERVISOR_COMMAND[1:]]
            await engine.run("create", *options, *entry, may_be_cut_short=False)
            await engine.run("cp", "-", f"{name}:/", stdin=archive)
        start = [*engine.command, "start", "--attach", "--interactive", f"--detach-keys={_NEVER_TYPED}", name]
        added = _added_mounts((await engine.inspect("container", name))[0], image, plan)
        if added:
            requested.log.append(f"not sealed: the settings of {engine.name} mount {added[0]} in every container")
        held: dict[Guarantee, object] = {
            "private_files": not added,
            "no_network": config.network == "disabled",
            "no_process_left": True,
            "process_limit": config.processes and plan.user is None,  # The kernel does not hold root to it.
        }
        async with child(requested, start, engine.env) as streams:
            yield StartedSandbox(
                streams=streams,
                settings=_supervisor_settings(plan, image, requested, is_alone=not added),
                guarantees=[name for name, holds in held.items() if holds],
                programs=plan.programs,
                image=plan.image,
                name_in_image=text_at(object_at(object_at(image, "Config"), "Labels"), SERVER_NAME_LABEL),
                kept_at=f"{engine.name} container {name}" if config.keep else None,
                secrets=plan.secrets,
            )


def _options(config: SandboxConfig) -> list[str]:
    """The supervisor starts as root, puts the files in place, and then becomes the plan's user."""
    options = ["--interactive", "--user=0:0", "--workdir=/", "--env=LD_PRELOAD=", "--no-healthcheck"]
    options += ["--security-opt=no-new-privileges", f"--pids-limit={_PROCESSES}", "--pull=never"]
    options += ["--log-driver=none"]  # A log would keep all that crosses stdout, secrets included.
    options += [] if config.keep else ["--rm"]
    options += ["--network=none"] if config.network == "disabled" else []
    options += [f"--cpus={config.cores}"] if config.cores else []
    return options + [f"--{name}={config.memory_bytes}" for name in ("memory", "memory-swap") if config.memory]


def _added_mounts(container: JsonObject, image: JsonObject, plan: Plan) -> list[str]:
    expected = {*map(posixpath.normpath, (image.get("Config") or {}).get("Volumes") or ()), *plan.mounts}
    expected |= {*plan.twins, *plan.twins.values()}
    return [
        mount.get("Name") or mount["Source"]
        for mount in container.get("Mounts") or ()
        if mount["Type"] != "tmpfs"
        and posixpath.normpath(mount["Destination"]) not in (plan.bound_files if mount["Type"] == "bind" else expected)
    ]


def _supervisor_settings(plan: Plan, image: JsonObject, requested: SandboxRequest, *, is_alone: bool) -> JsonObject:
    config = requested.config
    is_offline = config.network == "disabled"
    # Not the container's own variables, to which an engine adds the proxies of the user's machine.
    env = dict(entry.partition("=")[::2] for entry in (image.get("Config") or {}).get("Env") or ())
    # The kernel counts processes by user across the machine, so a limit on them needs a user of the container's own.
    own_user = secrets.choice(_OTHER_USERS) if config.processes else _USUAL_USER
    starts = [program.cwd for program in plan.programs if program.cwd and plan.user]
    among_programs = tuple(f"{folder}/" for folder in _UNWATCHED)
    return {
        "env": {"PATH": _USUAL_PATH, **env, **({} if plan.user else {"HOME": "/tmp"}), **plan.env},
        "tools": f"{HOME}/tools",
        "watched": ["/", *(each for each in (*plan.copies, *starts) if f"{each}/".startswith(among_programs))],
        "unwatched": [*_UNWATCHED, *(place for place in plan.mounts if plan.user is None)],
        "limits": {"processes": config.processes, "writable": plan.writable},
        "twins": plan.twins,
        "expected": {"cpu_limit": config.cores, "memory_limit": config.memory_bytes},
        "plays_upstream": requested.need.plays_upstream and is_offline,
        "container": {
            "user": plan.user or own_user,
            "copies": [(f"{ORIGINALS}/{number}", target) for number, target in enumerate(plan.targets)],
            "folders": [SANDBOX_ROOT, *([] if plan.user else ["/tmp"]), *plan.folders],
            "starts": starts,
            "links": plan.links,
            "drops_capabilities": plan.drops_capabilities,
            "is_alone": is_alone and is_offline,
        },
    }

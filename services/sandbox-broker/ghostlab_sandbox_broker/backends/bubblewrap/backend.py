"""Starts bwrap around the supervisor."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, nullcontext, suppress
from functools import cache, lru_cache
from pathlib import Path

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import HarnessError
from ghostlab_formats.security.sandbox import Guarantee, Program
from ghostlab_sandbox.guest import host_sockets
from ghostlab_sandbox_broker.backends.base import Backend, SandboxRequest, StartedSandbox
from ghostlab_sandbox_broker.backends.bubblewrap.exposure import SYSTEM, Exposure, is_under
from ghostlab_sandbox_broker.backends.bubblewrap.hiding import hiding_for
from ghostlab_sandbox_broker.backends.bubblewrap.mounts import (
    TOOLS,
    Mounts,
    add_exposure,
    add_hidden,
    add_kept,
    add_output,
    add_overlays,
    add_system,
)
from ghostlab_sandbox_broker.backends.bubblewrap.packages import Packages
from ghostlab_sandbox_broker.backends.child import GUEST, PYTHON, Child, child, supervisor_command, whole_cores
from ghostlab_sandbox_broker.backends.forks import ForkServer
from ghostlab_sandbox_broker.backends.shared_reads import SharedReads
from ghostlab_sandbox_broker.backends.user_machine import UserMachine
from ghostlab_sandbox_broker.settings import BrokerSettings

_ISOLATION = [
    "--unshare-all",
    "--unshare-user",
    "--cap-drop",
    "ALL",
    "--die-with-parent",
    "--new-session",
    "--as-pid-1",
]
_MOUNTING = ["--cap-add", "CAP_SYS_ADMIN", "--cap-add", "CAP_DAC_OVERRIDE"]
_INTERCEPTING = ["--cap-add", "CAP_NET_ADMIN", "--cap-add", "CAP_NET_BIND_SERVICE"]
# A fork keeps its executable, which a program could reach as /proc/self/exe. So forks see this machine read-only.
_READ_ONLY = ["--ro-bind", "/", "/", "--dev-bind", "/dev", "/dev", "--bind", "/proc", "/proc", "--die-with-parent"]
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_APPARMOR_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_PROCESSES = 4096


class Bubblewrap(Backend):
    def __init__(self, settings: BrokerSettings, shared: bool) -> None:
        super().__init__(settings, shared)
        self._packages = Packages(settings.cache / "packages", self._open_with)
        # Under Ubuntu's restriction, no child of bwrap may mount anything.
        self._may_mount = not _APPARMOR_RESTRICTION.exists() or _APPARMOR_RESTRICTION.read_text().strip() == "0"
        self._forks: ForkServer | None = None
        self._layouts = SharedReads[tuple[Mounts, dict[str, str]]]()
        self._learned_by = lru_cache(maxsize=256)(lambda kind_of_sandbox: JsonObject())

    @asynccontextmanager
    async def open(self, requested: SandboxRequest) -> AsyncIterator[StartedSandbox]:
        programs = requested.need.programs
        if not self._shared:
            machine = UserMachine.of(requested.config)
            programs = [await self._packages.installed(machine.placed(program), requested) for program in programs]
        with _kept_folder(requested) if requested.config.keep else nullcontext() as kept:
            async with self._open_with(requested, programs, None, kept) as opened:
                yield opened

    async def close(self) -> None:
        if self._forks:
            await self._forks.close()

    @asynccontextmanager
    async def _open_with(
        self, requested: SandboxRequest, programs: list[Program], output: Path | None, kept: Path | None = None
    ) -> AsyncIterator[StartedSandbox]:
        """`output` and `kept` are folders of this machine that the sandbox really writes to."""
        config, bwrap = requested.config, _find_bwrap()
        machine = UserMachine.of(config.model_copy(update={"staged": None}) if self._shared else config)
        network = config.network == "enabled"
        env = {"HOME": str(machine.home), "PATH": f"{machine.path}:{Path(PYTHON).parent}:{_SYSTEM_PATH}"}
        env |= {name: os.environ[name] for name in _CERTIFICATES if name in os.environ}
        ours = [sys.base_prefix, PYTHON, bwrap, *filter(None, map(env.get, _CERTIFICATES))]
        in_sight = [] if self._shared else programs

        def lay_out() -> tuple[Mounts, dict[str, str]]:
            _refuse_answers_in_plain_sight(machine)
            exposure = _exposure(machine, in_sight, ours, output)
            hiding = hiding_for(exposure, in_sight, requested.run_id)
            mounts = Mounts(_takes_sizes(bwrap), self._may_mount)
            add_system(mounts, self._settings.disk, network)
            add_exposure(mounts, exposure)
            add_hidden(mounts, hiding.hidden)
            mounts.bind(GUEST, f"{TOOLS}/guest")
            if kept:
                add_kept(mounts, kept)
            if output:
                add_output(mounts, output)
            add_overlays(mounts)
            return mounts, hiding.secrets

        key = (requested.run_id, requested.need.model_dump_json(), repr(programs), output, kept)
        mounts, secrets = await self._layouts.read(key, lay_out)
        requested.log += mounts.describe()
        cores = whole_cores(config)
        held: dict[Guarantee, object] = {
            "private_files": True,
            "no_network": not network,
            "no_process_left": True,
            "cpu_limit": cores,
            "memory_limit_per_process": config.memory,
            "process_limit": config.processes,
        }
        searched = (
            [] if self._may_mount or network else await asyncio.to_thread(_free_of_sockets, mounts, requested.run_id)
        )
        files = mounts.for_the_supervisor() | {"network": network, "searched": searched}
        intercepts = requested.need.plays_upstream and self._may_mount and not network
        processes = {"processes": config.processes} if config.processes else {"ceiling": _PROCESSES}
        settings = {
            "plays_upstream": intercepts,
            "env": env,
            "tools": TOOLS,
            "watched": ["/", *(target for _, target in mounts.copies)],
            "unwatched": ["/proc", "/dev", "/usr", "/etc", "/run", "/nix", "/home/linuxbrew", *mounts.read_only],
            "limits": {"memory": config.memory_bytes, "cores": cores, **processes},
            "namespace": {"files": files, "bwrap": bwrap, "takes_sizes": mounts.takes_sizes},
        }
        command = _command(bwrap, mounts, network, intercepts)
        async with self._supervisor(requested, command, mounts, bool(kept or output)) as streams:
            guarantees = [name for name, holds in held.items() if holds]
            kept_at = str(kept) if kept else None
            yield StartedSandbox(
                streams=streams,
                settings=settings,
                guarantees=guarantees,
                programs=programs,
                kept_at=kept_at,
                secrets=secrets,
                learned=self._learned_by(hash(key)),
            )

    def _supervisor(
        self, requested: SandboxRequest, command: list[str], mounts: Mounts, really_writes: bool
    ) -> AbstractAsyncContextManager[Child]:
        """A fork is the quickest, but it must mount /proc, and it can write to nothing of this machine."""
        sources = [position + 1 for position in mounts.user_sources]
        if mounts.may_mount and not really_writes:
            self._forks = self._forks or ForkServer([command[0], *_READ_ONLY, "--"])
            return self._forks.child(requested, {"command": command, "user_sources": sources})
        as_root = [*supervisor_command(str(GUEST.parent), "leave_root"), ",".join(map(str, sources))]
        return child(requested, [*(as_root if os.geteuid() == 0 else []), *command, "--", *supervisor_command(TOOLS)])


@contextmanager
def _kept_folder(requested: SandboxRequest) -> Iterator[Path]:
    """It is named as an overlay's layer needs it, beside a `work` folder that the kernel leaves behind."""
    layer = Path(tempfile.mkdtemp(prefix=f"ghostlab-{requested.name}-"))
    (layer / "files").mkdir()
    try:
        yield layer / "files"
    finally:
        with suppress(OSError):
            (layer / "work/work").chmod(0o700)
        shutil.rmtree(layer / "work", ignore_errors=True)


def _refuse_answers_in_plain_sight(machine: UserMachine) -> None:
    if seen := [folder for folder in machine.hidden if is_under(folder, SYSTEM) and os.access(folder, os.F_OK)]:
        raise HarnessError(
            f"bubblewrap cannot give `private_files` for {seen[0]}: it must stay hidden, and lies among the system's "
            "programs, which every sandbox sees. Move it, to your home folder for one."
        )


def _exposure(machine: UserMachine, programs: list[Program], ours: list[str], output: Path | None) -> Exposure:
    exposure = Exposure(machine)
    for path in ours:
        exposure.show(Path(path), exposure.read_only)
    for program in programs:
        exposure.add_program(program)
    for kind in (exposure.throwaway, exposure.read_only):
        kind.difference_update([path for path in kind if output and path.is_relative_to(output.resolve())])
    return exposure


def _free_of_sockets(mounts: Mounts, run_id: str) -> list[str]:
    """Installations are large, so each is searched once in a run. The supervisor searches the rest at each start."""
    search = _socket_in if run_id else _socket_in.__wrapped__
    return [
        place for place, overlay in mounts.overlays.items() if not overlay.is_writable and not search(place, run_id)
    ]


@lru_cache(maxsize=256)
def _socket_in(folder: str, run_id: str) -> str | None:
    return host_sockets.first_in([folder])


def _find_bwrap() -> str:
    if found := shutil.which("bwrap"):
        return found
    fix = "Install it (sudo apt install bubblewrap)" if sys.platform == "linux" else "Use --sandbox container"
    raise HarnessError(
        f"The sandbox needs bubblewrap, and `bwrap` is not on PATH. {fix}, or pass --sandbox local for no isolation."
    )


@cache
def _takes_sizes(bwrap: str) -> bool:
    return b"--size" in subprocess.run([bwrap, "--help"], capture_output=True, check=False).stdout


def _command(bwrap: str, mounts: Mounts, network: bool, intercepts: bool) -> list[str]:
    rest = ["--hostname", "sandbox", *(["--share-net"] if network else []), *(_MOUNTING if mounts.may_mount else [])]
    rest += _INTERCEPTING if intercepts else []
    return [bwrap, *mounts.options, *_ISOLATION, *rest]

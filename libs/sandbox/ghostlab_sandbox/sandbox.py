"""A leased sandbox."""

import asyncio
import errno
import io
import json
import ntpath
import posixpath
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from ghostlab_formats.errors import GhostlabError, HarnessError
from ghostlab_formats.files import temporary_path
from ghostlab_formats.security.sandbox import (
    DEFAULT_IMAGE,
    SANDBOX_ROOT,
    Guarantee,
    Program,
    SandboxNeed,
    SandboxRecord,
    inside_sandbox,
)
from ghostlab_formats.targets.docker_command import DockerCommand
from ghostlab_sandbox.archives import pack_files, unpack
from ghostlab_sandbox.changes import Changes, Snapshot
from ghostlab_sandbox.channels import Link
from ghostlab_sandbox.guest import frames
from ghostlab_sandbox.process import Completed, Process, ProgramNotStartedError
from ghostlab_sandbox.tunnels import Dialer, OnContact, Tunnels, https_proxy
from ghostlab_wire.v1.sandbox_pb2 import SandboxReady

STDERR_TAIL = 64 * 1024
MAX_STDERR = 1024 * 1024
MAX_OUTPUT = 16 * 1024 * 1024
MAX_FILE = 256 * 1024 * 1024
MAX_TREE = 4 * 1024**3


class TooLargeError(GhostlabError):
    """What was asked for from a sandbox is larger than the caller's limit."""


class Sandbox:
    """Paths are those inside the sandbox. A relative one starts at the configuration's `workdir`."""

    def __init__(self, link: Link, need: SandboxNeed, ready: SandboxReady) -> None:
        self.record = SandboxRecord.model_validate_json(ready.record_json)
        self.secure_exec = ready.secure_exec
        """The value for GHOSTLAB_SECURE_EXEC."""
        self.tunnels = Tunnels(link)
        self.config = need.config
        self._link = link
        self._root = ready.root
        self._drive = ntpath.splitdrive(ready.root)[0]
        """Blank but for the `local` backend on Windows."""
        self._env: dict[str, str] = {}
        self._notes = ready.log.splitlines()
        prepared = [Program.model_validate_json(program) for program in ready.programs_json]
        self._prepared = list(zip(need.programs, prepared, strict=True))

    @property
    def log(self) -> str:
        """What the lab did to this sandbox. The broker adds its last lines when the lease ends."""
        return "".join(f"{note}\n" for note in self._notes)

    @property
    def start_folder(self) -> str:
        """Where the first program that the lease declared starts."""
        return next((prepared.cwd for _, prepared in self._prepared), None) or self.config.workdir

    @property
    def python(self) -> str:
        """The command that starts Python in it. Windows has no `python3`."""
        return sys.executable if self._drive else "python3"

    @property
    def program_in_image(self) -> Program | None:
        """The first program as an image runs it. For a `docker run` command, that is the container's own."""
        return self._prepared[0][1] if self._prepared and self.record.image else None

    @cached_property
    def stock_image(self) -> str:
        """The image, if the lab chose it for a command of the user's machine."""
        is_chosen = self.config.image != DEFAULT_IMAGE or any(
            DockerCommand.read(each.argv) for each, _ in self._prepared
        )
        return "" if is_chosen or self.record.backend != "container" else self.record.image or ""

    def note(self, text: str) -> None:
        self._notes.append(text.rstrip())

    def path(self, path: str) -> str:
        """Where a path really is, which differs only on the `local` backend."""
        if self._drive and ntpath.splitdrive(path)[0]:
            return path
        path = posixpath.join(self.config.workdir, path)
        return self._root + path.removeprefix(SANDBOX_ROOT) if inside_sandbox(path) else path

    async def spawn(
        self, program: Program, *, writable: Sequence[str] | None = None, stderr_limit: int = STDERR_TAIL
    ) -> Process:
        """With `writable`, the program can change only those paths, and nothing that it starts outlives it."""
        argv, env, cwd = self._resolve(program)
        name = argv[0]
        if writable is not None:
            grants = [word for path in ("/dev/null", *writable) for word in ("--read-write", self.path(path))]
            argv = [self.secure_exec, "--read-only", "/", *grants, "--", *argv]
        channel = self._link.open("spawn", argv=argv, env=env, cwd=cwd, stderr_limit=stderr_limit)
        process = Process(channel, stderr_limit)
        try:
            await channel.reply()
        except OSError as error:
            raise ProgramNotStartedError(self._why_not_started(name, cwd, error)) from None
        self.note(f"started {program.argv[0]} in {cwd}")
        return process

    async def run(
        self,
        program: Program,
        *,
        stdin: bytes | str = b"",
        timeout: float | None = 60,
        max_output: int = MAX_OUTPUT,
        writable: Sequence[str] | None = None,
    ) -> Completed:
        """Runs a program to its end. At the time-out or the cap, its whole process group is killed."""
        process = await self.spawn(program, writable=writable, stderr_limit=min(max_output, MAX_STDERR))
        done = await process.communicate(stdin.encode() if isinstance(stdin, str) else stdin, timeout, max_output)
        ending = "timed out" if done.timed_out else "passed the output cap" if done.truncated else "exited"
        self.note(f"{program.argv[0]} {ending} after {done.duration_ms:.0f} ms, with code {done.exit_code}")
        return done

    async def confirm_timeout(self, seconds: float) -> None:
        """Call this before blaming a program for `seconds` of silence: it raises if the lab was the silent one."""
        await self._link.confirm_timeout(seconds)

    async def put_files(self, files: Mapping[str, str | bytes], *, executable: bool = False) -> None:
        located = {self.path(path).removeprefix(self._drive): content for path, content in files.items()}
        await self.put_archive(pack_files(located, 0o755 if executable else 0o644), f"{self._drive}/")

    async def make_folder(self, path: str) -> None:
        await self.put_archive(pack_files({}, 0), path)

    async def put_archive(self, archive: Path | bytes, target: str) -> None:
        """Unpacks a tar archive (plain or gzip) in the folder `target`, which is made if need be."""
        with archive.open("rb") if isinstance(archive, Path) else io.BytesIO(archive) as stream:
            await self._put(stream, self.path(target))

    async def read_file(self, path: str, *, limit: int = MAX_FILE) -> bytes:
        """Raises an OSError such as FileNotFoundError, or TooLargeError."""
        return b"".join([data async for data in self._download("read", limit, path=self.path(path))])

    async def list_files(self, folder: str, most: int) -> list[str]:
        """The folder and what it holds, but for hidden files and caches. A folder's path ends in a slash."""
        pieces = self._download("listing", MAX_FILE, path=self.path(folder), most=most)
        return list(json.loads(b"".join([data async for data in pieces])))

    async def duplicate(self, source: str, path: str, *, as_link: bool = False) -> None:
        """Copies a file or a folder, or makes a symbolic link to it. Raises an OSError."""
        channel = self._link.open("duplicate", source=self.path(source), path=self.path(path), as_link=as_link)
        try:
            await channel.reply()
        finally:
            channel.close()

    async def get_archive(
        self,
        path: str,
        destination: Path,
        *,
        exclude: Sequence[str] = (),
        retain: Sequence[str] = (),
        limit: int = MAX_TREE,
    ) -> None:
        """Saves a folder's content, or one file, as a tar archive, but for `exclude`d names outside `retain`."""
        path = posixpath.normpath(self.path(path))
        ours = [".ghostlab"] if path == self._root else []
        with destination.open("wb") as archive:
            async for data in self._download("get", limit, path=path, exclude=[*exclude, *ours], retain=list(retain)):
                archive.write(data)

    async def get_tree(
        self, path: str, destination: Path, *, exclude: Sequence[str] = (), limit: int = MAX_TREE
    ) -> None:
        """Copies a folder's content, or one file, into `destination`. Links that lead out of it are left out."""
        with temporary_path() as archive:
            await self.get_archive(path, archive, exclude=exclude, limit=limit)
            with archive.open("rb") as stream:
                await asyncio.to_thread(unpack, stream, destination)

    async def forward(self, port: int) -> int:
        """A loopback port in the sandbox that leads to this loopback port of the caller's."""
        if self.record.backend == "local":
            return port
        return await self._tunnel(lambda channel: asyncio.open_connection("127.0.0.1", port))

    async def allow_hosts(self, hosts: list[str]) -> None:
        """Gives the programs that start from now on an HTTPS proxy to these hosts."""
        proxy = f"http://127.0.0.1:{await self._tunnel(https_proxy(hosts, self.note))}"
        self._env = {"HTTPS_PROXY": proxy, "NO_PROXY": "127.0.0.1,localhost"}
        self._env |= {name.lower(): value for name, value in self._env.items()} | {"NODE_USE_ENV_PROXY": "1"}
        self._replace_guarantee("no_network", "allowed_hosts_only")

    async def intercept(
        self, on_contact: OnContact, addresses: Sequence[tuple[str | None, int]], *, leads_out: bool
    ) -> None:
        """Hands over the lookups of later programs, and their connections to ports 80, 443 and these addresses.

        The sandbox stays sealed, unless the caller says that it passes them on.
        """
        if leads_out:
            lost = ("no_network", "no_host_sockets")
            self.record.guarantees = [held for held in self.record.guarantees if held not in lost]
        self.tunnels.on_contact = on_contact
        await self._link.open("intercept", addresses=addresses).reply()

    async def snapshot(self, roots: Sequence[str] | None = None) -> Snapshot:
        """The state of the writable files, or of those under `roots`, without caches and virtual environments."""
        located = [self.path(root) for root in roots] if roots else None
        answer = b"".join([data async for data in self._download("look", MAX_FILE, roots=located)])
        return Snapshot(located, json.loads(answer))

    async def changes_since(self, before: Snapshot) -> Changes:
        return before.changes_until(await self.snapshot(before.roots))

    async def _tunnel(self, dial: Dialer) -> int:
        self.record.guarantees = [held for held in self.record.guarantees if held != "no_host_sockets"]
        if self.record.backend == "kubernetes":
            # A pod's programs are confined by port, not by address: the rest is up to the cluster's NetworkPolicy.
            self._replace_guarantee("no_network", "no_network_but_tunnel_ports")
        return await self.tunnels.outward(dial)

    def _replace_guarantee(self, stronger: Guarantee, weaker: Guarantee) -> None:
        self.record.guarantees = [weaker if held == stronger else held for held in self.record.guarantees]

    def _resolve(self, program: Program) -> tuple[list[str], dict[str, str], str]:
        """Adds what the broker worked out for the closest of the programs that the lease declared."""
        alike = [pair for pair in self._prepared if pair[0].argv[0] == program.argv[0]]
        declared, prepared = max(alike, key=lambda pair: pair[0] == program, default=(program, program))
        added = {name: value for name, value in program.env.items() if declared.env.get(name) != value}
        env = {**self._env, **prepared.env, **added}
        cwd = prepared.cwd if program.cwd in (None, declared.cwd) else program.cwd
        return (
            [self._locate(word) for word in _rewritten(program.argv, declared.argv, prepared.argv)],
            {name: self._locate(value) for name, value in env.items()},
            posixpath.normpath(self.path(cwd or "")),
        )

    def _locate(self, word: str) -> str:
        return self.path(word) if inside_sandbox(word) else word

    def _why_not_started(self, name: str, cwd: str, error: OSError) -> str:
        if error.filename == cwd:
            return f"Cannot start {name}: its working directory {cwd} is not a folder here. Correct `cwd`."
        if isinstance(error, PermissionError):
            return f"Cannot start {name}: it is not executable. Name its interpreter first, or run: chmod +x {name}"
        if isinstance(error, FileNotFoundError):
            fix = "Put it in the image or upload it" if self.record.image else "Install it, or give its full path"
            if " " in name and "/" not in name.split(" ")[0]:
                fix = "No shell splits a command: give the program and each of its arguments separately"
            return f"Cannot start {name}: no such program, or no such interpreter as its first line names. {fix}."
        if error.errno == errno.ENOEXEC and self.record.image:
            return f"Cannot start {name}: it is no program for a Linux container. To run it here, pass --sandbox local."
        return f"Cannot start {name}: {error.strerror}."

    async def _put(self, archive: IO[bytes], folder: str) -> None:
        channel = self._link.open("put", path=folder)
        try:
            while not channel.closed and (data := archive.read(frames.CHUNK)):
                await channel.write(data)
            channel.send(frames.EOF)
            await channel.reply()
        except OSError as error:
            raise HarnessError(
                f"Cannot put files in the sandbox at {error.filename or folder}: {error.strerror}"
            ) from None
        finally:
            channel.close()

    async def _download(self, operation: str, limit: int, **arguments: Any) -> AsyncIterator[bytes]:
        channel = self._link.open(operation, **arguments)
        size = 0
        try:
            async for data in channel.chunks():
                if (size := size + len(data)) > limit:
                    raise TooLargeError(f"{arguments.get('path', 'The list of files')} is larger than {limit} bytes.")
                yield data
            await channel.reply()
        finally:
            channel.close()


def _rewritten(argv: list[str], declared: list[str], prepared: list[str]) -> list[str]:
    """The broker may replace a command (`npx -y PACKAGE`) with the program that it installed."""
    return [*prepared, *argv[len(declared) :]] if argv[: len(declared)] == declared else argv

"""Drives a container engine through its own program, which knows where its daemon or virtual machine is."""

import asyncio
import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.targets.docker_command import ENGINE_SETTING, engine_name
from ghostlab_runtime.system import APART

_PATIENCE_SECONDS = 60
_PROXY = re.compile(r"(https?|all|no)_proxy", re.IGNORECASE)
_IMAGE = re.compile(r"\w[\w./:@-]*", re.ASCII)
# To Podman these name files of the machine that it runs on.
_FILE_TRANSPORTS = ("dir:", "oci:", "oci-archive:", "docker-archive:", "docker-daemon:", "sif:", "tarball:", "ostree:")


class EngineError(HarnessError):
    """The engine's program failed."""


@dataclass(frozen=True)
class Engine:
    command: tuple[str, ...]
    variables: tuple[tuple[str, str], ...]

    @classmethod
    def named(cls, words: Sequence[str], given: Mapping[str, str]) -> "Engine":
        """`given` are variables that take the place of the broker's own."""
        env = {name: value for name, value in {**os.environ, **given}.items() if ENGINE_SETTING.fullmatch(name)}
        env |= {name: value for name, value in os.environ.items() if _PROXY.fullmatch(name)}
        if not (program := shutil.which(words[0], path=env.get("PATH"))):
            raise UsageError(f"Cannot start {words[0]}: no such program. Install it, or give its full path.")
        return cls((os.path.abspath(program), *words[1:]), tuple(sorted(env.items())))  # noqa: PTH100

    @property
    def name(self) -> str:
        return engine_name(self.command[0])

    @property
    def env(self) -> dict[str, str]:
        return dict(self.variables)

    async def run(self, *words: str, stdin: IO[bytes] | None = None, may_be_cut_short: bool = True) -> bytes:
        pipe = subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *self.command,
            *words,
            stdin=stdin or subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            env=self.env,
            **APART,
        )
        try:
            output, said = await process.communicate()
        finally:
            if process.returncode is None:
                with suppress(TimeoutError):
                    async with asyncio.timeout(0 if may_be_cut_short else _PATIENCE_SECONDS):
                        await process.wait()
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()
        if process.returncode:
            raise EngineError(f"`{self.name} {words[0]}` failed: {said.decode(errors='replace').strip()[-1500:]}")
        return output

    async def inspect(self, kind: str, *names: str) -> list[JsonObject]:
        return list(json.loads(await self.run(kind, "inspect", *names)))

    async def architecture(self) -> str:
        """Of the machine that runs the containers, such as `amd64`. Raises if the engine does not answer."""
        try:
            version = json.loads(await self.run("version", "--format", "{{json .}}"))
        except (EngineError, ValueError) as error:
            raise HarnessError(f"{self.name} does not answer. Start it, and try again. {error}") from None
        host = version.get("Server") or version.get("Client") or {}  # Podman needs no server on Linux.
        return str(host.get("Arch") or host.get("OsArch", "").rpartition("/")[2])

    async def image(self, reference: str, *, platform: str | None = None, pull: str | None = None) -> JsonObject:
        """What `image inspect` says, after a pull if `pull` or the image's absence calls for one."""
        if not _IMAGE.fullmatch(reference) or reference.startswith(_FILE_TRANSPORTS):
            raise UsageError(f"{reference!r} is not the name of an image, such as ghcr.io/acme/orders:1.")
        if pull not in ("always", "newer"):
            with suppress(EngineError):
                (found,) = await self.inspect("image", reference)
                if not platform or platform.split("/")[1:2] in ([], [found.get("Architecture")]):
                    return found
        if pull == "never":
            raise UsageError(f"{self.name} has no image {reference}, and --pull=never forbids fetching it.")
        try:
            await self.run("pull", "--quiet", *([f"--platform={platform}"] if platform else []), reference)
        except EngineError as error:
            raise HarnessError(f"Cannot get the image {reference}. Build it, or correct its name. {error}") from None
        return (await self.inspect("image", reference))[0]

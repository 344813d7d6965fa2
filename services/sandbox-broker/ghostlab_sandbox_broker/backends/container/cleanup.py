"""A container belongs to its engine, and not to the program that started it. A label and a remover see to its end."""

import asyncio
import json
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ghostlab_runtime.system import APART
from ghostlab_sandbox_broker.backends import remote
from ghostlab_sandbox_broker.backends.base import SandboxRequest
from ghostlab_sandbox_broker.backends.container import remover
from ghostlab_sandbox_broker.backends.container.engine import Engine, EngineError


def label_of(requested: SandboxRequest) -> str:
    return f"ghostlab-lease={requested.name}"


@asynccontextmanager
async def removing_containers(engine: Engine, requested: SandboxRequest) -> AsyncIterator[None]:
    """Those with the lease's label go when the context ends, or this process does."""
    quiet = subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(
        *remover_command(engine, requested),
        stdin=subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
        env=engine.env,
        **APART,
    )
    try:
        yield
    finally:
        await process.communicate(remover.SETTLED)
        if process.returncode:
            requested.log.append(f"{engine.name} may still have containers with the label {label_of(requested)}")


async def sweep(engine: Engine) -> list[str]:
    """For those that were kept, or whose remover was killed too."""
    listing = await engine.run("ps", "--all", "--quiet", "--filter", f"label={remote.OWNER_SELECTOR}")
    expired = []
    for name in listing.decode().split():
        with suppress(EngineError):  # It has ended meanwhile.
            (found,) = await engine.inspect("container", name)
            if remote.has_expired(found["Config"]["Labels"]):
                await engine.run("rm", "--force", "--volumes", name)
                expired.append(lease := found["Name"].lstrip("/"))
                volumes = {mount.get("Name") or "" for mount in found.get("Mounts") or ()}
                if ours := [volume for volume in volumes if volume.startswith(f"{lease}-")]:
                    await engine.run("volume", "rm", "--force", *ours)
    return expired


def remover_command(engine: Engine, requested: SandboxRequest) -> list[str]:
    return [sys.executable, "-I", "-S", remover.__file__, json.dumps(engine.command), label_of(requested)]

"""The first exchange with a supervisor, which is the same on every backend."""

import asyncio
import json
from dataclasses import dataclass

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import HarnessError
from ghostlab_formats.security.sandbox import Guarantee, Program
from ghostlab_sandbox.channels import Link
from ghostlab_sandbox.process import Completed, Process
from ghostlab_sandbox_broker.backends.base import SandboxRequest, StartedSandbox

_MOST_OUTPUT = 1024 * 1024


@dataclass(frozen=True)
class Greeting:
    secure_exec: str
    guarantees: list[Guarantee]
    """Those that can be known only from inside."""
    notes: list[str]
    plays_upstream: bool
    learned: JsonObject


async def greet(opened: StartedSandbox, requested: SandboxRequest) -> Greeting:
    config = requested.config
    env = {"LANG": "C.UTF-8", **opened.settings.get("env", {}), **(config.staged.env if config.staged else {})}
    settings = {"root": opened.root, **opened.learned, **opened.settings, "env": env, "workdir": config.workdir}
    await opened.streams.write(json.dumps(settings).encode() + b"\n")
    line = b""
    while not line.endswith(b"\n") and len(line) < _MOST_OUTPUT:
        if not (data := await opened.streams.read()):
            raise await opened.streams.why_ended(started=False)
        line += data
    try:
        greeting = Greeting(**json.loads(line))
    except (ValueError, TypeError):
        raise HarnessError(f"The sandbox did not start: its Python printed {line[:200]!r}.") from None
    requested.log += greeting.notes
    opened.learned.update(greeting.learned)
    return greeting


async def run_alone(opened: StartedSandbox, requested: SandboxRequest, program: Program) -> Completed:
    """Runs one program for the broker's own purposes, in a sandbox that no caller is attached to."""
    await greet(opened, requested)
    unsent: asyncio.Queue[bytes] = asyncio.Queue()
    link = Link(unsent.put_nowait)

    async def send() -> None:
        while True:
            await opened.streams.write(await unsent.get())

    async def receive() -> None:
        while data := await opened.streams.read():
            link.receive(data)
        link.fail(await opened.streams.why_ended(started=True))

    tasks = [asyncio.create_task(job) for job in (send(), receive(), link.keep_alive())]
    try:
        channel = link.open("spawn", argv=program.argv, env=program.env, cwd=program.cwd, stderr_limit=_MOST_OUTPUT)
        process = Process(channel, _MOST_OUTPUT)
        await channel.reply()
        return await process.communicate(b"", None, _MOST_OUTPUT)
    except OSError as error:
        raise HarnessError(f"Cannot start {program.argv[0]}: {error.strerror}.") from None
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

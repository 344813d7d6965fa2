"""An engine's command that runs as the user typed it: for a live target, or under `local`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.security.sandbox import Program
from ghostlab_formats.targets.docker_command import RUN_IN_A_SCRIPT, DockerCommand, Flag, engine_in_script
from ghostlab_sandbox_broker.backends.base import SandboxRequest
from ghostlab_sandbox_broker.backends.container.cleanup import label_of, remover_command, removing_containers
from ghostlab_sandbox_broker.backends.container.engine import Engine
from ghostlab_sandbox_broker.backends.container.engines import Engines
from ghostlab_sandbox_broker.backends.user_machine import UserMachine
from ghostlab_sandbox_broker.settings import BrokerSettings


class TypedCommands:
    def __init__(self, settings: BrokerSettings) -> None:
        self._engines = Engines(settings)

    @asynccontextmanager
    async def as_typed(self, command: DockerCommand, requested: SandboxRequest) -> AsyncIterator[Program]:
        """Killing the engine's program leaves its container running, so each start first removes that of the last."""
        program = UserMachine.of(requested.config).placed(requested.need.programs[0])
        engine = await self._engines.named_by(command, program, requested)
        if command.image:  # A slow or failed download is not the server's doing.
            await self._engines.image(
                engine, requested, command.image, command.last("--platform"), command.last("--pull")
            )
        typed = labelled(replace(command, engine=list(engine.command)), label_of(requested))
        async with removing_containers(engine, requested):
            yield _after_removal(typed, program, engine, requested)

    @asynccontextmanager
    async def in_script(self, requested: SandboxRequest) -> AsyncIterator[Program]:
        """Labels each `docker run` in the script of `sh -c`."""
        program = UserMachine.of(requested.config).placed(requested.need.programs[0])
        shell, flag, script, *rest = program.argv
        try:
            command = DockerCommand([engine_in_script(program.argv) or ""], [])
            engine = await self._engines.named_by(command, program, requested)
        except (HarnessError, UsageError):  # The script may have its own way to an engine, such as sudo.
            requested.log.append("the lab cannot reach the script's engine, and may leave its containers")
            yield program
            return
        script = RUN_IN_A_SCRIPT.sub(rf"\g<0> --label={label_of(requested)}", script)
        async with removing_containers(engine, requested):
            yield _after_removal([shell, flag, script, *rest], program, engine, requested)


def _after_removal(argv: list[str], program: Program, engine: Engine, requested: SandboxRequest) -> Program:
    return Program(argv=[*remover_command(engine, requested), *argv], env=engine.env | program.env, cwd=program.cwd)


def labelled(command: DockerCommand, label: str) -> list[str]:
    """With no `--name`, since several sandboxes may run the command at once."""
    flag, rest = Flag("--label", label), list(command.rest)
    before = rest[: rest.index("run")] if "run" in rest and not command.is_run else []
    # `compose run` takes labels, and so does a `run` that follows flags of the engine's own. A plug-in's may not.
    if before and "exec" not in before and ("compose" in before or before[0].startswith("-")):
        rest.insert(len(before) + 1, *flag.words)
    flags = [flag, *(each for each in command.flags if each.name not in ("--name", "--replace"))]
    return replace(command, flags=flags, rest=rest).argv

"""Chooses what a container holds: a `docker run` target, the configuration's image, or a stock one with the project."""

import asyncio
import hashlib
import posixpath
import shlex
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace
from pathlib import Path

from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.sandbox import DEFAULT_IMAGE, Program, SandboxConfig, SandboxNeed
from ghostlab_formats.targets.docker_command import DockerCommand
from ghostlab_sandbox_broker.backends import remote
from ghostlab_sandbox_broker.backends.base import Backend, SandboxRequest, StartedSandbox
from ghostlab_sandbox_broker.backends.bubblewrap.launchers import Installation
from ghostlab_sandbox_broker.backends.container import cleanup, docker_run, stock
from ghostlab_sandbox_broker.backends.container.engine import Engine
from ghostlab_sandbox_broker.backends.container.engines import Engines, Once
from ghostlab_sandbox_broker.backends.container.launch import launch
from ghostlab_sandbox_broker.backends.container.plan import Plan
from ghostlab_sandbox_broker.backends.indexes import index_files, index_settings, why_not_installed
from ghostlab_sandbox_broker.backends.local import Local
from ghostlab_sandbox_broker.backends.user_machine import UserMachine
from ghostlab_sandbox_broker.settings import BrokerSettings
from ghostlab_sandbox_broker.supervision import run_alone

_UV_HOME = f"{stock.PACKAGES}/uv"
_GET_UV = (
    f"PATH=$PATH:{_UV_HOME}/bin && "
    f"( command -v uv || ( python3 -m venv {_UV_HOME} && {_UV_HOME}/bin/pip install --quiet uv ) )"
)
_S6_OVERLAY = ["/init"]


class Container(Backend):
    def __init__(self, settings: BrokerSettings, shared: bool) -> None:
        super().__init__(settings, shared)
        self._engines = Engines(settings)
        self._unconfined = Local(settings, shared)
        self._installing = Once()

    @asynccontextmanager
    async def open(self, requested: SandboxRequest) -> AsyncIterator[StartedSandbox]:
        command = requested.docker_command
        opening = await (self._for_command(requested, command) if command else self._for_programs(requested))
        async with opening as opened:
            yield opened

    async def sweep(self) -> list[str]:
        return [name for engine in list(self._engines.used) for name in await cleanup.sweep(engine)]

    async def close(self) -> None:
        await self._unconfined.close()

    async def _for_command(
        self, requested: SandboxRequest, command: DockerCommand
    ) -> AbstractAsyncContextManager[StartedSandbox]:
        machine = UserMachine.of(requested.config)
        program = machine.placed(requested.need.programs[0])
        docker_run.refuse_what_no_client_can_use(command)
        if self._shared and docker_run.mounts_folders(command):
            raise UsageError(
                "This lab does not share your machine's folders. Remove the mount, and use sandbox.uploads."
            )
        if len(command.engine) > 1 and not requested.may_run_unconfined:
            raise UsageError(f"This lab uses its own container engine. Remove {command.engine[1].partition('=')[0]}.")
        if reason := docker_run.why_live(command, program.cwd or ""):
            return self._live(requested, reason)
        engine = await self._engines.named_by(command, program, requested)
        name, platform, pull = command.rest[0], command.last("--platform"), command.last("--pull")
        image = await self._engines.image(engine, requested, name, platform, pull)
        if docker_run.entry_of(command, image)[:1] == _S6_OVERLAY:
            return self._live(requested, "the image's /init must be the container's first process")
        plan = await asyncio.to_thread(docker_run.plan_for, command, program, image, machine, requested.log)
        return launch(engine, image, await self._engines.runtime(engine, requested), plan, requested, self._settings)

    @asynccontextmanager
    async def _live(self, requested: SandboxRequest, reason: str) -> AsyncIterator[StartedSandbox]:
        if not requested.may_run_unconfined:
            raise UsageError(
                f"This lab runs only sealed containers, and {reason}. Change the command, or have the lab's operator "
                "start it with `ghostlab up --allow-local` or GHOSTLAB_ALLOW_LOCAL=true."
            )
        requested.log.append(f"not sealed: {reason}")
        async with self._unconfined.open(requested) as opened:
            yield replace(opened, why_live=reason)

    async def _for_programs(self, requested: SandboxRequest) -> AbstractAsyncContextManager[StartedSandbox]:
        engine, config = await self._engines.usual(requested), requested.config
        plan = Plan(image=remote.image_for(config, self._settings), programs=requested.need.programs)
        if config.image == DEFAULT_IMAGE and not self._shared:
            await self._add_users_programs(engine, plan, requested)
        return await self._launch(engine, plan, requested)

    async def _launch(
        self, engine: Engine, plan: Plan, requested: SandboxRequest
    ) -> AbstractAsyncContextManager[StartedSandbox]:
        image = await self._engines.image(engine, requested, plan.image)
        return launch(engine, image, await self._engines.runtime(engine, requested), plan, requested, self._settings)

    async def _add_users_programs(self, engine: Engine, plan: Plan, requested: SandboxRequest) -> None:
        machine = UserMachine.of(requested.config)
        programs = [machine.placed(program) for program in plan.programs]
        in_sight = list(programs)
        if any(map(stock.needs_node, programs)):
            plan.image = self._settings.node_image
        if programs and (wanted := await asyncio.to_thread(stock.installation_of, programs[0], machine)):
            steps = [Program(argv=step, cwd=str(wanted.cwd)) for step in wanted.steps(Path(stock.PACKAGES))]
            volume = await self._installed(engine, plan.image, steps, wanted, requested)
            plan.options, plan.mounts = [f"--volume={volume}:{stock.PACKAGES}:ro"], [stock.PACKAGES]
            argv = [wanted.executable(Path(stock.PACKAGES)).as_posix(), *wanted.arguments]
            programs[0] = Program(argv=argv, env=programs[0].env, cwd=str(wanted.cwd))
            in_sight += steps
        await asyncio.to_thread(stock.add_project, plan, in_sight, machine, requested.run_id, requested.log)
        plan.programs = list(map(stock.moved_inside, programs))

    async def _installed(
        self, engine: Engine, image: str, steps: list[Program], wanted: Installation, requested: SandboxRequest
    ) -> str:
        """The volume with the packages. Each run looks once for newer ones, in a container that has the network."""
        machine, cwd = UserMachine.of(requested.config), wanted.installing_folder
        lines = [shlex.join(stock.moved_inside(step).argv) for step in steps]
        script = " && ".join([*([] if stock.needs_node(steps[0]) else [_GET_UV]), *lines])
        volume = f"ghostlab-packages-{hashlib.sha256(ascii([image, script, cwd]).encode()).hexdigest()[:16]}"

        async def install() -> None:
            from filelock import AsyncFileLock

            places = {name: Path(place).as_posix() for name, place in wanted.env(Path(stock.PACKAGES)).items()}
            env = index_settings(requested.need.programs[0])
            done_once = posixpath.join(stock.PACKAGES, "complete")
            whole = f"{script} && touch {done_once} || {{ test -e {done_once} && echo worked once; exit 1; }}"
            installer = stock.moved_inside(Program(argv=["sh", "-c", whole], env=env | places, cwd=cwd))
            plan = Plan(image=image, programs=[], options=[f"--volume={volume}:{stock.PACKAGES}"])
            plan.folders, plan.mounts = [stock.PACKAGES], [stock.PACKAGES]
            in_sight = [
                each.model_copy(update={"cwd": cwd, "env": env}) for each in (*steps, index_files(machine, cwd))
            ]
            await asyncio.to_thread(stock.add_project, plan, in_sight, machine, requested.run_id, [])
            inner = SandboxRequest(SandboxNeed(config=SandboxConfig(network="enabled")), requested.run_id)
            requested.waiting_for = f"It was still running: {script}"
            self._settings.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = AsyncFileLock(self._settings.cache / f"{volume}.lock")
            async with lock, await self._launch(engine, plan, inner) as opened:
                done = await run_alone(opened, inner, installer)
            if error := why_not_installed(done, may_be_stale=cwd == "/" and done.stdout.endswith("worked once\n")):
                raise error
            stale = "the package index cannot be reached, so an earlier copy runs from"
            requested.log.append(f"{stale if done.exit_code else 'installed in'} the volume {volume}")

        await self._installing((engine, volume, requested.run_id), install)
        return volume

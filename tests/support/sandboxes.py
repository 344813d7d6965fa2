"""Each isolating backend as a place to run sandboxes: `async def test(place)`, after importing the fixture."""

import asyncio
import contextlib
import os
import secrets
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from ghostlab._internal.lab.embedded import embedded_services
from ghostlab_formats.security.sandbox import Program, SandboxConfig, SandboxNeed
from ghostlab_runtime.run_store import RunStore
from ghostlab_runtime.work import Work
from ghostlab_sandbox import lease
from support.cluster import objects, restricted_namespace

BACKENDS = ["bubblewrap", "openshell", pytest.param("kubernetes", marks=pytest.mark.cluster)]
BACKENDS += [pytest.param("container", marks=pytest.mark.containers)]
BACKENDS += ["real-openshell"] if os.environ.get("TEST_OPENSHELL_GATEWAY") else []


@dataclass
class Place:
    backend: str
    work: Work
    env: dict
    """What points a broker, or `ghostlab`, at this place."""
    gateway: object = None
    podman: object = None

    def lease(self, *programs, require=(), **config):
        config = SandboxConfig(**{"backend": self.backend, **config})
        return lease(self.work, SandboxNeed(config=config, programs=list(programs), require=list(require)))

    def remaining(self):
        """The names of the pods, of the containers, or of the stand-in's sandboxes."""
        if self.backend == "kubernetes":
            return [pod["metadata"]["name"] for pod in objects("pods", self.env["GHOSTLAB_SANDBOX_NAMESPACE"])]
        if self.backend == "container":
            return self.podman.containers()
        return list(self.gateway.running) if self.gateway else []


@pytest.fixture(params=BACKENDS)
async def place(request, tmp_path_factory, monkeypatch):
    backend, gateway = request.param.removeprefix("real-"), None
    podman = request.getfixturevalue("podman") if backend == "container" else None
    env = {"GHOSTLAB_SANDBOX_BACKEND": backend, "GHOSTLAB_SANDBOX_IMAGE": os.environ.get("TEST_SANDBOX_IMAGE", "")}
    async with contextlib.AsyncExitStack() as stack:
        if request.param == "openshell":
            from support.openshell_gateway import stand_in_gateway

            gateway = await stack.enter_async_context(stand_in_gateway(tmp_path_factory.mktemp("openshell")))
            env |= gateway.env
        elif backend == "openshell":
            env["OPENSHELL_GATEWAY"] = os.environ["TEST_OPENSHELL_GATEWAY"]
        elif backend == "container":
            env |= podman.env | {"GHOSTLAB_SANDBOX_IMAGE": podman.image("python")}
            # With our own environment's python3 first, each sandbox would begin by installing its packages.
            env["PATH"] = os.pathsep.join(each for each in os.get_exec_path() if each != f"{sys.prefix}/bin")
        elif backend == "kubernetes":
            env["GHOSTLAB_SANDBOX_NAMESPACE"] = stack.enter_context(restricted_namespace())
            env["KUBECONFIG"] = os.environ["KUBECONFIG"]
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        yield Place(backend, await stack.enter_async_context(lab_work()), env, gateway, podman)


@contextlib.asynccontextmanager
async def lab_work(**settings):
    async with embedded_services(**settings) as services:
        yield Work(bus=services.bus, settings=services.settings, run_store=RunStore(services.bus, "test-run"))


def sh(script, *arguments, **fields):
    return Program(argv=["sh", "-c", script, "sh", *map(str, arguments)], **fields)


def python(code, *arguments, **fields):
    return Program(argv=["python3", "-I", "-S", "-c", code, *map(str, arguments)], **fields)


class Sleeper:
    """A daemon that leaves its session, and that can be told apart from every other process of the machine."""

    def __init__(self):
        self._seconds = f"600.{secrets.randbelow(10**9)}"
        # The shell stays, since a process has no command line in the middle of an exec.
        self.command = f"(setsid sh -c 'echo asleep; exec >&- 2>&-; sleep {self._seconds}; :' &) | head -n 1"

    @property
    def is_alive(self):
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if self._seconds.encode() in (process / "cmdline").read_bytes():
                    return True
        return False


async def eventually(condition, seconds=120):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.05)

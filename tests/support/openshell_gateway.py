"""A stand-in for an OpenShell gateway, on the `openshell` package's own stubs.

It keeps the documented limits and quirks of the API, and runs commands under bubblewrap with OpenShell's seccomp rules.
It proves the shape of our calls, and nothing about what a real gateway enforces.
"""

import asyncio
import contextlib
import json
import os
import platform
import re
import shlex
import signal
import struct
import sys
from dataclasses import dataclass, field
from pathlib import Path

import grpc
from openshell._proto import openshell_pb2 as api
from openshell._proto import openshell_pb2_grpc, sandbox_pb2

MISSING_IMAGE = "localhost/absent:1"
Code = grpc.StatusCode


def _seccomp_filter():
    """Refuses further seccomp filters, and signals to a process group."""
    prctl, seccomp, kill = {"x86_64": (157, 317, 62), "aarch64": (167, 277, 129)}[platform.machine()]
    load, equal, at_least, answer = 0x20, 0x15, 0x35, 0x06
    steps = [
        *[(load, 0, 0, 0), (equal, 6, 0, seccomp)],
        *[(equal, 0, 2, prctl), (load, 0, 0, 16), (equal, 3, 4, 22)],
        *[(equal, 0, 3, kill), (load, 0, 0, 16), (at_least, 0, 1, 2**31)],
        *[(answer, 0, 0, 0x50001), (answer, 0, 0, 0x7FFF0000)],
    ]
    return b"".join(struct.pack("=HBBI", *step) for step in steps)


@dataclass
class Running:
    sandbox: api.Sandbox
    folder: Path
    processes: list = field(default_factory=list)
    polls: int = 0


class StandInGateway(openshell_pb2_grpc.OpenShellServicer):
    def __init__(self, folder):
        self.folder = folder
        self.version = "0.1.7"
        self.providers = {"openai"}
        self.enforces_limits = False
        self.overrides = {}
        self.created = []
        self.running = {}

    async def Health(self, request, context):
        return api.HealthResponse(status=api.SERVICE_STATUS_HEALTHY, version=self.version)

    async def CreateSandbox(self, request, context):
        spec = request.spec
        valid = len(request.name) <= 19 and re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", request.name)
        if not valid or any(len(value) > 63 for value in request.labels.values()) or spec.policy.version != 1:
            await context.abort(Code.INVALID_ARGUMENT, "invalid name, label or policy")
        if unknown := set(spec.providers) - self.providers:
            await context.abort(Code.FAILED_PRECONDITION, f"provider '{unknown.pop()}' not found")
        self.created.append(request)
        sandbox = api.Sandbox(metadata={"name": request.name, "labels": request.labels}, spec=spec)
        running = self.running[request.name] = Running(sandbox, self.folder / request.name)
        for name in ("sandbox", "tmp", "cgroup"):
            (running.folder / name).mkdir(parents=True)
        if self.enforces_limits:
            limits = spec.template.resources["limits"]
            (running.folder / "cgroup/cpu.max").write_text(f"{float(limits['cpu']) * 100000:.0f} 100000\n")
            (running.folder / "cgroup/memory.max").write_text(f"{limits['memory']}\n")
        await self._start(running, spec.command)
        return api.SandboxResponse(sandbox=sandbox)

    async def GetSandbox(self, request, context):
        return api.SandboxResponse(sandbox=self._polled(await self._find(request.name, request, context)))

    async def GetSandboxConfig(self, request, context):
        policy = (await self._find(request.name, request, context)).sandbox.spec.policy
        given = {"policy": policy, "policy_source": sandbox_pb2.POLICY_SOURCE_SANDBOX}
        return sandbox_pb2.GetSandboxConfigResponse(**given | self.overrides)

    async def GetSandboxLogs(self, request, context):
        await self._find(request.sandbox, request, context)
        return api.GetSandboxLogsResponse(logs=[{"level": "INFO", "source": "gateway", "message": "policy loaded"}])

    async def ListSandboxes(self, request, context):
        key, value = request.label_selector.split("=")
        found = [self._polled(item) for item in self.running.values() if item.sandbox.metadata.labels.get(key) == value]
        start = int(request.page_token or 0)
        more = str(start + 1) if start + 1 < len(found) else ""
        return api.ListSandboxesResponse(sandboxes=found[start : start + 1], next_page_token=more)

    async def DeleteSandbox(self, request, context):
        if request.name not in self.running and request.allow_missing:
            return api.DeleteSandboxResponse(outcome=api.DELETION_OUTCOME_ALREADY_ABSENT)
        await _end(await self._find(request.name, request, context))
        asyncio.get_running_loop().call_soon(self.running.pop, request.name, None)
        return api.DeleteSandboxResponse(outcome=api.DELETION_OUTCOME_ACCEPTED)

    async def ExecSandboxInteractive(self, requests, context):
        start = (await anext(requests)).start
        running = await self._find(start.sandbox, start, context)
        if running.sandbox.status.phase != api.SANDBOX_PHASE_READY:
            await context.abort(Code.FAILED_PRECONDITION, "sandbox is not ready")
        if len(start.command) > 1024 or any(len(word) > 32 * 1024 for word in start.command):
            await context.abort(Code.INVALID_ARGUMENT, "command is too long")
        profile = "" if start.no_login_shell else "echo Welcome; "
        process = await self._start(running, ["sh", "-c", f"{profile}exec {shlex.join(start.command)}"])
        feeding = asyncio.create_task(_feed(requests, process))
        try:
            while not feeding.done() and (data := await process.stdout.read(65536)):
                yield api.ExecSandboxEvent(stdout={"data": data})
            yield api.ExecSandboxEvent(stderr={"data": await process.stderr.read()})
            yield api.ExecSandboxEvent(exit={"exit_code": await process.wait()})
        finally:
            feeding.cancel()
            process.stdin.close()

    async def _find(self, name, request, context):
        if name not in self.running or request.workspace_scope.workspace != "default":
            await context.abort(Code.NOT_FOUND, "sandbox not found")
        return self.running[name]

    def _polled(self, running):
        running.polls += 1
        status = running.sandbox.status
        if running.sandbox.spec.template.image == MISSING_IMAGE:
            status.phase = api.SANDBOX_PHASE_ERROR
            status.conditions.add(reason="ImagePullFailed", message=f"cannot pull {MISSING_IMAGE}")
        elif running.processes and running.processes[0].returncode is not None:
            status.phase = api.SANDBOX_PHASE_COMPLETED
        else:
            slow = running.polls == 1 and running.sandbox.spec.providers
            status.phase = api.SANDBOX_PHASE_PROVISIONING if slow else api.SANDBOX_PHASE_READY
        return running.sandbox

    async def _start(self, running, command):
        options = ["--unshare-all", "--unshare-user", "--disable-userns", "--uid", "1000", "--cap-drop", "ALL"]
        options += ["--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
        for path in ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", sys.base_prefix):
            options += ["--ro-bind-try", path, path]
        for name, path in (("sandbox", "/sandbox"), ("tmp", "/tmp"), ("cgroup", "/sys/fs/cgroup")):
            options += ["--bind", running.folder / name, path]
        (rules := running.folder / "seccomp").write_bytes(_seccomp_filter())
        with rules.open("rb") as file:
            pipe = asyncio.subprocess.PIPE
            process = await asyncio.create_subprocess_exec(
                *["bwrap", *options, "--remount-ro", "/", "--seccomp", str(file.fileno()), "--", *command],
                env={"PATH": f"{sys.base_prefix}/bin:{os.defpath}"},
                start_new_session=True,
                pass_fds=[file.fileno()],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
            )
        running.processes.append(process)
        return process


async def _feed(requests, process):
    with contextlib.suppress(ConnectionError):
        async for request in requests:
            process.stdin.write(request.stdin)
            await process.stdin.drain()


async def _end(running):
    for process in running.processes:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.stdin.close()
        await process.wait()


@contextlib.asynccontextmanager
async def stand_in_gateway(folder):
    """The gateway, with `.env`: the variables that make it the active one."""
    gateway = StandInGateway(folder / "sandboxes")
    server = grpc.aio.server(options=[("grpc.max_receive_message_length", 1024 * 1024)])
    openshell_pb2_grpc.add_OpenShellServicer_to_server(gateway, server)
    port = server.add_insecure_port("127.0.0.1:0")
    (registration := folder / "config/openshell/gateways/stand-in").mkdir(parents=True)
    (registration / "metadata.json").write_text(json.dumps({"gateway_endpoint": f"http://127.0.0.1:{port}"}))
    gateway.env = {"XDG_CONFIG_HOME": str(folder / "config"), "OPENSHELL_GATEWAY": "stand-in"}
    await server.start()
    try:
        yield gateway
    finally:
        await server.stop(None)
        for running in list(gateway.running.values()):
            await _end(running)

"""Calls to the OpenShell gateway. Its SDK finds it and signs in, but has no live stdio: its gRPC API does the rest."""

import asyncio
import queue
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from openshell import SandboxClient, SandboxError

from ghostlab_formats.errors import GhostlabError, HarnessError, InterruptedWorkError
from ghostlab_sandbox.guest import frames
from ghostlab_sandbox_broker.backends.base import Streams
from ghostlab_sandbox_broker.backends.openshell.messages import message, method

_CALL_SECONDS = 30
_TRANSIENT = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)


class OpenShellGateway:
    def __init__(self, workspace: str) -> None:
        try:
            self._client = SandboxClient.from_active_cluster()
        except (SandboxError, OSError, ValueError) as error:
            raise HarnessError(
                f"This sandbox needs an OpenShell gateway, and none is configured ({error}). Select one with "
                "OPENSHELL_GATEWAY, or use --sandbox bubblewrap with no image, providers or policy."
            ) from None
        self._channel: grpc.Channel = self._client._channel  # The only way to share its sign-in.
        self.scope = message("datamodel.v1.WorkspaceSelector", workspace=workspace)

    async def call(self, name: str, request: Any, *, may_be_missing: bool = False) -> Any:
        """With `may_be_missing`, None if there is no such sandbox."""
        try:
            return await asyncio.to_thread(method(self._channel, name), request, timeout=_CALL_SECONDS)
        except grpc.RpcError as error:
            if may_be_missing and error.code() == grpc.StatusCode.NOT_FOUND:
                return None
            kind = InterruptedWorkError if error.code() in _TRANSIENT else HarnessError
            raise kind(f"The OpenShell gateway failed {name} ({error.code().name}): {error.details()}") from None
        except SandboxError as error:
            raise HarnessError(f"Cannot sign in to the OpenShell gateway: {error}") from None

    def execute(self, sandbox: str, command: list[str]) -> "Exec":
        # A login shell's profile could print into the stream.
        start = message(
            "v1.ExecSandboxRequest", workspace_scope=self.scope, sandbox=sandbox, command=command, no_login_shell=True
        )
        return Exec(self._channel, start)

    def close(self) -> None:
        self._client.close()


class Exec(Streams):
    """The request stream stays open to the end: closing it closes the whole channel, and loses output."""

    def __init__(self, channel: grpc.Channel, start: Any) -> None:
        self._requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._requests.put(message("v1.ExecSandboxInput", start=start))
        self._events = method(channel, "ExecSandboxInteractive")(iter(self._requests.get, None))
        self._reader = ThreadPoolExecutor(1)
        self._said = ""

    async def read(self) -> bytes:
        return await asyncio.get_running_loop().run_in_executor(self._reader, self._next_output)

    async def write(self, data: bytes) -> None:
        for start in range(0, len(data), frames.CHUNK):
            self._requests.put(message("v1.ExecSandboxInput", stdin=data[start : start + frames.CHUNK]))

    async def why_ended(self, started: bool) -> GhostlabError:
        if started:
            return InterruptedWorkError(f"The OpenShell sandbox went away. {self._said}".strip())
        return HarnessError(f"The sandbox did not start. Its image needs python3, 3.9 or later. {self._said}".strip())

    def close(self) -> None:
        self._requests.put(None)
        self._events.cancel()
        self._reader.shutdown(wait=False)

    def _next_output(self) -> bytes:
        try:
            for event in self._events:
                if event.stdout.data:
                    return bytes(event.stdout.data)
                if event.HasField("exit"):
                    break
                self._said = (self._said + event.stderr.data.decode(errors="replace"))[-2000:]
        except grpc.RpcError as error:
            self._said += f"({error.code().name}: {error.details()})"
        return b""

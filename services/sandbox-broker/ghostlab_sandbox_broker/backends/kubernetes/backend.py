"""Creates a pod for each sandbox, and runs the supervisor in it through `exec`."""

import asyncio
import contextlib
import json
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
from kubernetes.aio import client, config
from kubernetes.aio.stream import WsApiClient

from ghostlab_formats.errors import GhostlabError, HarnessError, InterruptedWorkError
from ghostlab_formats.security.sandbox import Guarantee
from ghostlab_sandbox.guest import frames
from ghostlab_sandbox_broker.backends import remote
from ghostlab_sandbox_broker.backends.base import Backend, SandboxRequest, StartedSandbox, SupervisorStreams
from ghostlab_sandbox_broker.backends.kubernetes import pods
from ghostlab_sandbox_broker.settings import BrokerSettings

_STDIN, _STDOUT = b"\0", b"\1"
_API_SECONDS = 30.0
_STATUS_LAG_SECONDS = 5
# Other pods use the quota, or changed its count at the same moment (409), or it is too new to have a count.
_QUOTA_IS_BUSY = re.compile(
    r"exceeded quota.* used: \S*=[1-9]|cannot be fulfilled on resourcequotas|status unknown for quota"
)


class Kubernetes(Backend):
    def __init__(self, settings: BrokerSettings, shared: bool) -> None:
        super().__init__(settings, shared)
        self._namespace = settings.namespace
        self._loading = asyncio.Lock()
        self._apis: tuple[Any, Any] | None = None

    @asynccontextmanager
    async def open(self, requested: SandboxRequest) -> AsyncIterator[StartedSandbox]:
        api, exec_api = await self._connect()
        try:
            with _api_errors("start the pod"):
                await self._create(api, requested)
                pod = await self._until_running(api, requested)
                connecting = await exec_api.connect_get_namespaced_pod_exec_without_preload_content(
                    requested.name,
                    self._namespace,
                    command=remote.SUPERVISOR_COMMAND,
                    stdin=True,
                    stdout=True,
                    stderr=True,
                )
                socket = await connecting
            async with socket:
                streams = _Exec(socket, lambda: self._trouble_of(api, requested.name))
                await streams.write(remote.guest_sources())
                yield self._box(requested, streams, pod)
        finally:
            if not requested.config.keep:
                await self._remove(api, requested)

    async def sweep(self) -> list[str]:
        api, _ = await self._connect()
        with _api_errors("sweep pods"):
            found = await api.list_namespaced_pod(
                self._namespace, label_selector=remote.OWNER_SELECTOR, _request_timeout=_API_SECONDS
            )
            names = [pod.metadata.name for pod in found.items if _is_litter(pod)]
            for name in names:
                await self._delete(api, name)
        return names

    async def close(self) -> None:
        for api in self._apis or ():
            await api.api_client.close()

    async def _connect(self) -> tuple[Any, Any]:
        async with self._loading:
            if not self._apis:
                configuration = await _configuration()
                configuration.connection_pool_maxsize = self._settings.capacity
                clients = client.ApiClient(configuration), WsApiClient(configuration, heartbeat=_API_SECONDS)
                self._apis = client.CoreV1Api(clients[0]), client.CoreV1Api(clients[1])
        return self._apis

    def _box(self, requested: SandboxRequest, streams: SupervisorStreams, pod: Any) -> StartedSandbox:
        wanted = requested.config
        held: list[Guarantee] = ["private_files", "no_process_left", "cpu_limit", "memory_limit"]
        if added := pods.additions(pod):
            requested.log.append(f"not sealed: the cluster added {', '.join(added)} to the pod")
        elif wanted.network == "disabled":
            held.append("no_host_sockets")
        limits = {"processes": wanted.processes, "cut_network": wanted.network == "disabled"}
        return StartedSandbox(
            streams=streams,
            settings=remote.supervisor_settings(limits),
            guarantees=[*held, "process_limit"] if wanted.processes else held,
            programs=requested.need.programs,
            image=remote.image_for(wanted, self._settings),
            kept_at=f"pod {self._namespace}/{requested.name}" if wanted.keep else None,
        )

    async def _create(self, api: Any, requested: SandboxRequest) -> None:
        """Waits for a quota that other sandboxes are using."""
        while True:
            try:
                body = pods.manifest(requested, self._settings)
                await api.create_namespaced_pod(self._namespace, body, _request_timeout=_API_SECONDS)
            except client.ApiException as error:
                if not _QUOTA_IS_BUSY.search(_message_of(error)):
                    raise
                requested.waiting_for = _message_of(error)
                await asyncio.sleep(4 * remote.POLL_SECONDS)
            else:
                return

    async def _until_running(self, api: Any, requested: SandboxRequest) -> Any:
        pull_error = None
        while (pod := await self._read_unless_deleted(api, requested.name)).status.phase != "Running":
            if (reason := pods.trouble(pod)) or pod.status.phase in pods.ENDED:
                raise HarnessError(f"The sandbox's pod {reason or 'ended at once'}.")
            pull_error = pods.last_pull_error(pod, pull_error)
            requested.waiting_for = f"The pod {pull_error}." if pull_error else pods.hold_up(pod)
            await asyncio.sleep(remote.POLL_SECONDS)
        requested.log.append(f"pod {self._namespace}/{requested.name} runs on {pod.spec.node_name}")
        return pod

    async def _trouble_of(self, api: Any, name: str) -> str | None:
        with _api_errors("read the pod"), contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_STATUS_LAG_SECONDS):
                while (pod := await self._read_unless_deleted(api, name)).status.phase not in pods.ENDED:
                    await asyncio.sleep(remote.POLL_SECONDS)
            return pods.trouble(pod)
        return None

    async def _read_unless_deleted(self, api: Any, name: str) -> Any:
        """A deletion, as when a node is drained, says nothing about the sandbox: its work runs again."""
        pod = await self._read(api, name)
        if pod is None or pod.metadata.deletion_timestamp:
            raise InterruptedWorkError("The sandbox's pod went away.")
        return pod

    async def _remove(self, api: Any, requested: SandboxRequest) -> None:
        try:
            with _api_errors("delete the pod"):
                async with asyncio.timeout(_API_SECONDS):
                    await self._delete(api, requested.name)
                    while await self._read(api, requested.name):
                        await asyncio.sleep(remote.POLL_SECONDS)
            requested.log.append(f"{requested.name} ended")
        except GhostlabError as error:
            requested.log.append(f"{requested.name} is left to the sweep. {error}")

    async def _read(self, api: Any, name: str) -> Any:
        with _unless_missing():
            return await api.read_namespaced_pod(name, self._namespace, _request_timeout=_API_SECONDS)

    async def _delete(self, api: Any, name: str) -> None:
        with _unless_missing():
            await api.delete_namespaced_pod(name, self._namespace, _request_timeout=_API_SECONDS)


class _Exec(SupervisorStreams):
    def __init__(self, socket: aiohttp.ClientWebSocketResponse, trouble: Callable[[], Awaitable[str | None]]) -> None:
        self._socket = socket
        self._trouble = trouble
        self._said = b""

    async def read(self) -> bytes:
        while (message := await self._socket.receive()).type == aiohttp.WSMsgType.BINARY:
            if message.data[:1] != _STDOUT:
                self._said = (self._said + message.data[1:])[-2000:]
            elif data := bytes(message.data[1:]):
                return data
        return b""

    async def write(self, data: bytes) -> None:
        with contextlib.suppress(ConnectionError):
            for start in range(0, len(data), frames.CHUNK):
                await self._socket.send_bytes(_STDIN + data[start : start + frames.CHUNK])

    async def why_ended(self, started: bool) -> GhostlabError:
        said = self._said.decode(errors="replace")
        try:
            if reason := await self._trouble():
                return HarnessError(f"The sandbox's pod {reason}.")
        except GhostlabError as error:
            return error
        if started:
            return InterruptedWorkError(f"The sandbox's pod went away. {said}".strip())
        return HarnessError(f"The sandbox did not start. Its image needs python3, 3.9 or later. {said}".strip())


def _is_litter(pod: Any) -> bool:
    return pod.status.phase in pods.ENDED or remote.has_expired(pod.metadata.labels)


async def _configuration() -> Any:
    configuration = client.Configuration()
    try:
        if "KUBERNETES_SERVICE_HOST" in os.environ and "KUBECONFIG" not in os.environ:
            config.load_incluster_config(client_configuration=configuration)
        else:
            await config.load_kube_config(os.environ.get("KUBECONFIG"), client_configuration=configuration)
    except (config.ConfigException, OSError) as error:
        raise HarnessError(f"The kubernetes sandbox needs a cluster: set KUBECONFIG. ({error})") from None
    return configuration


@contextlib.contextmanager
def _api_errors(action: str) -> Iterator[None]:
    try:
        yield
    except client.ApiException as error:
        passing = error.status == 429 or error.status >= 500
        raise (InterruptedWorkError if passing else HarnessError)(
            f"Kubernetes refused to {action}: {_message_of(error)}"
        ) from None
    except (aiohttp.ClientError, TimeoutError) as error:
        raise InterruptedWorkError(f"Cannot reach Kubernetes to {action}: {error or 'no answer'}") from None


@contextlib.contextmanager
def _unless_missing() -> Iterator[None]:
    try:
        yield
    except client.ApiException as error:
        if error.status != 404:
            raise


def _message_of(error: Any) -> str:
    try:
        return str(json.loads(error.body)["message"])
    except (ValueError, TypeError, KeyError):
        return str(error.reason)

"""Creates an OpenShell sandbox, checks the policy in force, and runs the supervisor in it."""

import asyncio
import contextlib
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from ghostlab_formats.errors import GhostlabError, HarnessError
from ghostlab_formats.security.sandbox import Guarantee
from ghostlab_sandbox_broker.backends import remote
from ghostlab_sandbox_broker.backends.base import Backend, SandboxRequest, StartedSandbox, Streams
from ghostlab_sandbox_broker.backends.openshell.gateway import OpenShellGateway
from ghostlab_sandbox_broker.backends.openshell.messages import enum_value, message
from ghostlab_sandbox_broker.backends.openshell.policies import check_in_force, policy_for
from ghostlab_sandbox_broker.settings import BrokerSettings

_READY, *_ENDED = (
    enum_value("v1.SandboxPhase", f"SANDBOX_PHASE_{name}") for name in ("READY", "ERROR", "COMPLETED", "STOPPED")
)
_DELETION_SECONDS = 30
_LOG_LINES = 2000


class OpenShell(Backend):
    def __init__(self, settings: BrokerSettings, shared: bool) -> None:
        super().__init__(settings, shared)
        self._gateway = OpenShellGateway(settings.workspace)
        self._scope: dict[str, Any] = {"workspace_scope": self._gateway.scope}

    @asynccontextmanager
    async def open(self, requested: SandboxRequest) -> AsyncIterator[StartedSandbox]:
        policy = policy_for(requested.config)
        await self._check_version()
        try:
            await self._gateway.call("CreateSandbox", self._creation(requested, policy))
            await self._until_ready(requested)
            asking = message("sandbox.v1.GetSandboxConfigRequest", name=requested.name, **self._scope)
            check_in_force(
                policy, await self._gateway.call("GetSandboxConfig", asking), bool(requested.config.providers)
            )
            with contextlib.closing(self._gateway.execute(requested.name, remote.SUPERVISOR_COMMAND)) as streams:
                await streams.write(remote.guest_sources())
                yield self._started(requested, streams)
        finally:
            await self._finish(requested)

    async def sweep(self) -> list[str]:
        names: list[str] = []
        request = message("v1.ListSandboxesRequest", label_selector=remote.OWNER_SELECTOR, **self._scope)
        while True:
            page = await self._gateway.call("ListSandboxes", request)
            names += [sandbox.metadata.name for sandbox in page.sandboxes if _is_left_over(sandbox)]
            if not page.next_page_token:
                break
            request.page_token = page.next_page_token
        for name in names:
            await self._delete(name)
        return names

    async def close(self) -> None:
        self._gateway.close()

    async def _check_version(self) -> None:
        version = (await self._gateway.call("Health", message("v1.HealthRequest"))).version
        if version.removeprefix("v").startswith("0.0."):
            raise HarnessError(f"The OpenShell gateway is version {version}. Upgrade it to 0.1 or later.")

    def _creation(self, requested: SandboxRequest, policy: Any) -> Any:
        config = requested.config
        limits = {name: str(value) for name, value in (("cpu", config.cores), ("memory", config.memory_bytes)) if value}
        template = message(
            "v1.SandboxTemplate",
            image=remote.image_for(config, self._settings),
            runtime_class_name=self._settings.runtime_class,
            resources={"limits": limits} if limits else None,
        )
        spec = message(
            "v1.SandboxSpec",
            template=template,
            policy=policy,
            providers=config.providers,
            command=remote.keeper_command(config),
        )
        return message(
            "v1.CreateSandboxRequest",
            name=requested.name,
            labels=remote.labels(self._settings),
            request_id=str(uuid.uuid4()),
            spec=spec,
            **self._scope,
        )

    def _started(self, requested: SandboxRequest, streams: Streams) -> StartedSandbox:
        config = requested.config
        held: list[Guarantee] = ["private_files", "no_process_left"]
        is_cut_off = config.network == "disabled" and not config.providers
        held += ["no_network", "no_host_sockets"] if is_cut_off else ["network_policy"]
        # Some of OpenShell's drivers ignore limits, so the supervisor looks for them in its cgroup.
        expected = {"cpu_limit": config.cores, "memory_limit": config.memory_bytes}
        return StartedSandbox(
            streams=streams,
            settings={**remote.supervisor_settings({"memory": config.memory_bytes}), "expected": expected},
            guarantees=[*held, "memory_limit_per_process"] if config.memory else held,
            programs=requested.need.programs,
            image=remote.image_for(config, self._settings),
            kept_at=f"OpenShell sandbox {requested.name}" if config.keep else None,
        )

    async def _until_ready(self, requested: SandboxRequest) -> None:
        while (status := await self._status(requested.name)) is None or status.phase != _READY:
            reasons = [item.message or item.reason for item in status.conditions] if status else ["it was deleted"]
            if status is None or status.phase in _ENDED:
                reason = "; ".join(reasons) or "its image needs python3, 3.9 or later"
                raise HarnessError(f"The OpenShell sandbox did not start: {reason}.")
            requested.waiting_for = " ".join(["It is still being provisioned.", *reasons])
            await asyncio.sleep(remote.POLL_SECONDS)

    async def _finish(self, requested: SandboxRequest) -> None:
        """The gateway drops a sandbox's log when it deletes it."""
        with contextlib.suppress(GhostlabError):
            asking = message("v1.GetSandboxLogsRequest", sandbox=requested.name, lines=_LOG_LINES, **self._scope)
            for line in (await self._gateway.call("GetSandboxLogs", asking)).logs:
                requested.log.append(f"{line.event_time.ToJsonString()} {line.level} {line.source}: {line.message}")
        if requested.config.keep:
            return
        try:
            async with asyncio.timeout(_DELETION_SECONDS):
                await self._delete(requested.name)
                while await self._status(requested.name):
                    await asyncio.sleep(remote.POLL_SECONDS)
            requested.log.append(f"{requested.name} ended")
        except (GhostlabError, TimeoutError) as error:
            requested.log.append(f"{requested.name} is left to the sweep. {error}")

    async def _status(self, name: str) -> Any:
        request = message("v1.GetSandboxRequest", name=name, **self._scope)
        found = await self._gateway.call("GetSandbox", request, may_be_missing=True)
        return found.sandbox.status if found else None

    async def _delete(self, name: str) -> None:
        await self._gateway.call(
            "DeleteSandbox", message("v1.DeleteSandboxRequest", name=name, allow_missing=True, **self._scope)
        )


def _is_left_over(sandbox: Any) -> bool:
    return sandbox.status.phase in _ENDED or remote.has_expired(sandbox.metadata.labels)

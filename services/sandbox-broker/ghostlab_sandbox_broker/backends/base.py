"""What a backend does: it starts the supervisor somewhere, carries its two streams, and cleans up after it."""

import secrets
from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.security.sandbox import SANDBOX_ROOT, Guarantee, Program, SandboxConfig, SandboxNeed
from ghostlab_formats.targets.docker_command import DockerCommand
from ghostlab_sandbox_broker.settings import BrokerSettings


@dataclass
class SandboxRequest:
    """One sandbox to make."""

    need: SandboxNeed
    run_id: str = ""
    name: str = field(default_factory=lambda: f"gl-{secrets.token_hex(8)}")  # OpenShell allows 19 characters.
    log: list[str] = field(default_factory=list)
    waiting_for: str = ""
    """What to tell the user if the sandbox does not start in time."""
    may_run_unconfined: bool = False
    """Whether the lab allows `local`, and so whatever a container engine can be told to do."""

    @property
    def config(self) -> SandboxConfig:
        return self.need.config

    @property
    def docker_command(self) -> DockerCommand | None:
        return DockerCommand.read(self.need.programs[0].argv) if len(self.need.programs) == 1 else None


class SupervisorStreams(ABC):
    """The supervisor's stdin and stdout."""

    @abstractmethod
    async def read(self) -> bytes:
        """b"" once the supervisor is gone."""

    @abstractmethod
    async def write(self, data: bytes) -> None:
        """Data for a supervisor that is gone is dropped."""

    @abstractmethod
    async def why_ended(self, started: bool) -> GhostlabError:
        """For a supervisor that ended unasked, after it had `started` or before."""


@dataclass(kw_only=True)
class StartedSandbox:
    """A supervisor that waits for its settings."""

    streams: SupervisorStreams
    settings: JsonObject
    """The arguments of `ghostlab_sandbox.guest.start.prepare` that depend on the backend."""
    guarantees: list[Guarantee]
    programs: list[Program]
    root: str = SANDBOX_ROOT
    image: str | None = None
    name_in_image: str | None = None
    kept_at: str | None = None
    why_live: str = ""
    """Why its program starts containers that the lab cannot confine. It then has no guarantee."""
    secrets: dict[str, str] = field(default_factory=dict)
    """Those of the `.env` files that its programs can read."""
    learned: JsonObject = field(default_factory=dict)
    """Settings that a supervisor finds out by trying. Sandboxes that are alike can share them, and try only once."""


class Backend(ABC):
    def __init__(self, settings: BrokerSettings, shared: bool) -> None:
        self._settings = settings
        self._shared = shared
        """Whether the lab serves people on other machines."""

    @abstractmethod
    def open(self, requested: SandboxRequest) -> AbstractAsyncContextManager[StartedSandbox]:
        """The sandbox is gone when the context ends, unless its configuration says to keep it."""

    async def sweep(self) -> list[str]:
        """Removes the sandboxes that have ended or expired, whichever broker made them, and returns their names."""
        return []

    async def close(self) -> None:  # noqa: B027
        """Most backends hold nothing between sandboxes."""

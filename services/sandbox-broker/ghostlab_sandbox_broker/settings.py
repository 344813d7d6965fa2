"""The broker's own settings, read from `GHOSTLAB_SANDBOX_*` variables."""

import os
from pathlib import Path

from pydantic import ByteSize, Field, PositiveInt
from pydantic_settings import SettingsConfigDict

from ghostlab_formats.security.sandbox_backends import IsolatingBackend
from ghostlab_runtime.settings import EnvironmentSettings


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ghostlab"


class BrokerSettings(EnvironmentSettings):
    model_config = SettingsConfigDict(env_prefix="GHOSTLAB_SANDBOX_")

    backend: IsolatingBackend | None = None
    """What `auto` stands for."""
    capacity: PositiveInt = 512
    host: str = "127.0.0.1"
    """The address that the broker listens on and gives to its callers. In a pod, the pod's."""
    port: int = 0
    allow_network: bool = False
    """Whether a shared lab lets a sandbox have the network."""
    disk: ByteSize = ByteSize(4 * 1024**3)
    cache: Path = Field(default_factory=_cache_folder)

    image: str = "python:3.13-slim"
    """What `image: base` stands for."""
    node_image: str = "node:22-slim"
    """What it stands for in a container, if the command is `node`, `npm` or `npx`."""
    engine: str | None = None
    """The program that runs containers. By default `docker`, or `podman` if that does not answer."""
    lifetime_seconds: PositiveInt = 4 * 3600
    """Of a pod, a container or an OpenShell sandbox."""
    sweep_seconds: PositiveInt = 60
    workspace: str = "default"
    """On the OpenShell gateway."""
    namespace: str = "ghostlab-sandboxes"
    runtime_class: str | None = None
    pull_secret: str | None = None
    default_cpu: str = "1"
    default_memory: str = "1Gi"

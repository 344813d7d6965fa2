"""The `sandbox` section of specs, runners and agents, and what a sandbox reports about itself."""

import posixpath
import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from ghostlab_formats.blob import Blob
from ghostlab_formats.document import Document, JsonObject, is_none
from ghostlab_formats.security.sandbox_backends import SandboxBackend
from ghostlab_formats.targets.upstream import Upstream

SERVER_NAME_LABEL = "io.modelcontextprotocol.server.name"
SANDBOX_ROOT = "/sandbox"
DEFAULT_IMAGE = "base"

Guarantee = Literal[
    "private_files",
    "no_network",
    "no_network_but_tunnel_ports",
    "allowed_hosts_only",
    "network_policy",
    "no_host_sockets",
    "no_process_left",
    "cpu_limit",
    "memory_limit",
    "memory_limit_per_process",
    "process_limit",
    "nested_confinement",
]

_HOST = re.compile(r"(\*\.)?[\w.-]+(:\d{1,5})?", re.ASCII)
_CPU = re.compile(r"(\d+(?:\.\d+)?|\.\d+)(m?)")
_MEMORY = re.compile(r"(\d+(?:\.\d+)?) ?(?:([KMGT])(i?))?B?", re.IGNORECASE)


def inside_sandbox(path: str) -> bool:
    return f"{posixpath.normpath(path)}/".startswith(f"{SANDBOX_ROOT}/")


class Upload(Document):
    source: str
    target: str = Field(default="", exclude_if=lambda target: not target)
    """By default `/sandbox/workspace/<name of the source>`."""
    exclude: list[str] = Field(default_factory=list, exclude_if=lambda paths: not paths)
    """Paths inside the source that are left out."""

    @field_validator("target")
    @classmethod
    def _under_the_root(cls, target: str) -> str:
        if target and not inside_sandbox(target):
            raise ValueError(f"must be a path under {SANDBOX_ROOT}, such as {SANDBOX_ROOT}/workspace/data")
        return target


class Staged(Document):
    """What the client adds from its own machine before it submits a run. Users never write it."""

    cwd: str = ""
    home: str = ""
    path: str = ""
    env: dict[str, str] = Field(default_factory=dict)
    archives: list[Blob] = Field(default_factory=list)
    """Tar files to unpack in /sandbox."""
    upstream: Blob | None = Field(default=None, exclude_if=is_none)
    """The `UpstreamReplies` that `sandbox.upstream` names."""
    policy: JsonObject | None = None
    hidden: list[str] = Field(default_factory=list)
    """Folders that hold answers. No folder around one is shown, though a program's project would be."""


class SandboxConfig(Document):
    backend: SandboxBackend = "auto"
    image: str = DEFAULT_IMAGE
    workdir: str = SANDBOX_ROOT
    network: Literal["disabled", "enabled", "policy"] = "disabled"
    allowed_hosts: list[str] = Field(default_factory=list, exclude_if=lambda hosts: not hosts)
    """With the network disabled, HTTPS hosts (`api.example.com`, `*.example.com`) that a proxy lets through."""
    policy: str | None = Field(default=None, exclude_if=is_none)
    env_allowlist: list[str] = Field(default_factory=list)
    providers: list[str] = Field(default_factory=list)
    uploads: list[Upload] = Field(default_factory=list)
    upstream: Upstream | None = Field(default=None, exclude_if=is_none)
    keep: bool = False
    cpu: float | str | None = Field(default=None, exclude_if=is_none)
    memory: int | str | None = Field(default=None, exclude_if=is_none)
    processes: int | None = Field(default=None, gt=0, exclude_if=is_none)
    startup_timeout: float = Field(default=300, gt=0, exclude_if=lambda seconds: seconds == 300)
    respect_git_ignore: bool | None = Field(default=None, exclude_if=is_none)
    bin: str | None = Field(default=None, exclude_if=is_none)
    codex_bin: str | None = Field(default=None, exclude_if=is_none)
    policy_after_upload: bool | None = Field(default=None, exclude_if=is_none)
    credentials: JsonObject | None = Field(default=None, exclude_if=is_none)
    staged: Staged | None = Field(default=None, exclude_if=is_none)

    @field_validator("allowed_hosts")
    @classmethod
    def _are_hosts(cls, hosts: list[str]) -> list[str]:
        if wrong := [host for host in hosts if not _HOST.fullmatch(host)]:
            raise ValueError(f"{wrong[0]!r} is not a host such as api.example.com, *.example.com or example.com:8443")
        return hosts

    @field_validator("cpu")
    @classmethod
    def _is_cpu_quantity(cls, cpu: float | str | None) -> float | str | None:
        if cpu and not _cores(cpu):
            raise ValueError("must be a number of cores, such as 2, 0.5 or 500m")
        return cpu or None

    @field_validator("memory")
    @classmethod
    def _is_memory_quantity(cls, memory: int | str | None) -> int | str | None:
        if memory and _bytes(memory) < 2**24:
            raise ValueError("must be a size of at least 16Mi, with its unit, such as 512Mi or 2Gi")
        return memory or None

    @model_validator(mode="after")
    def _policy_is_named(self) -> Self:
        if self.network == "policy" and not self.policy:
            raise ValueError("network: policy needs `policy`, the path of an OpenShell policy file")
        return self

    @property
    def cores(self) -> float | None:
        return _cores(self.cpu) if self.cpu else None

    @property
    def memory_bytes(self) -> int | None:
        return _bytes(self.memory) if self.memory else None

    @property
    def has_network(self) -> bool:
        return self.network != "disabled" or bool(self.allowed_hosts or self.providers) or self.backend == "local"

    def with_backend(self, backend: SandboxBackend | None) -> Self:
        """This configuration under the `--sandbox` flag, if that was given."""
        return self.model_copy(update={"backend": backend}) if backend else self


class Program(Document):
    """A command to run in a sandbox. No shell reads it."""

    argv: list[str] = Field(min_length=1)
    env: dict[str, str] = Field(default_factory=dict)
    cwd: str | None = None


class SandboxNeed(Document):
    """One sandbox to lease."""

    config: SandboxConfig = Field(default_factory=SandboxConfig)
    programs: list[Program] = Field(default_factory=list)
    """Where the broker shares the user's machine, the sandbox sees what these need, and no other file of the user's."""
    require: list[Guarantee] = Field(default_factory=list)
    is_server: bool = False
    """Whether its one program is the server under test, which may be a `docker run` command."""
    plays_upstream: bool = False
    """Whether the caller wants to answer the programs' HTTP requests, if the backend can lead them there."""


class SandboxRecord(Document):
    """Where something ran, to be kept with its results."""

    name: str
    backend: SandboxBackend
    image: str | None = Field(default=None, exclude_if=is_none)
    name_in_image: str | None = Field(default=None, exclude_if=is_none)
    """The image's SERVER_NAME_LABEL. It is empty if there is none, and None if the lab did not see the labels."""
    guarantees: list[Guarantee] = Field(default_factory=list)
    kept_at: str | None = Field(default=None, exclude_if=is_none)
    plays_upstream: bool = Field(default=False, exclude_if=lambda plays: not plays)
    why_live: str = Field(default="", exclude_if=lambda reason: not reason)
    """What keeps the lab from sealing a container that the server's command starts."""

    @property
    def is_sealed(self) -> bool:
        """Whether all that a program does in it stays in it. Anything weaker makes a target live."""
        return {"private_files", "no_network", "no_host_sockets"} <= set(self.guarantees)


def _cores(cpu: float | str) -> float:
    found = _CPU.fullmatch(str(cpu).strip())
    return float(found[1]) / (1000 if found[2] else 1) if found else 0


def _bytes(memory: int | str) -> int:
    found = _MEMORY.fullmatch(str(memory).strip())
    if not found:
        return 0
    power = "KMGT".index(found[2].upper()) + 1 if found[2] else 0
    return int(float(found[1]) * (1024 if found[3] else 1000) ** power)

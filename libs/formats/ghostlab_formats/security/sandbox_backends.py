"""The registry of sandbox backends. The schemas, `--sandbox`, `doctor`, the wizard and the broker all read it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal


@dataclass(frozen=True, kw_only=True)
class RegisteredBackend:
    implementation: str
    """As `module:Class`, in the broker's package `backends`."""
    summary: str
    extra: str | None = None
    """The extra that it needs, which installs a package of the same name."""
    isolates: bool = True
    runs_images: bool = False
    """If not, it runs the programs of the broker's machine."""
    takes_policies: bool = False
    """Whether `policy` and `providers` apply."""


SANDBOX_BACKENDS = {
    "bubblewrap": RegisteredBackend(
        implementation="bubblewrap.backend:Bubblewrap", summary="this machine's programs, on Linux"
    ),
    "container": RegisteredBackend(
        implementation="container.backend:Container", summary="an image, on Docker or Podman", runs_images=True
    ),
    "kubernetes": RegisteredBackend(
        implementation="kubernetes.backend:Kubernetes",
        summary="an image, in a pod",
        extra="kubernetes",
        runs_images=True,
    ),
    "openshell": RegisteredBackend(
        implementation="openshell.backend:OpenShell",
        summary="an image, through an OpenShell gateway",
        extra="openshell",
        runs_images=True,
        takes_policies=True,
    ),
    "local": RegisteredBackend(
        implementation="local:Local", summary="no isolation, for code that you trust", isolates=False
    ),
}

if TYPE_CHECKING:
    SandboxBackend = str
    IsolatingBackend = str
else:
    SandboxBackend = Literal["auto", *SANDBOX_BACKENDS]
    IsolatingBackend = Literal[*(name for name, backend in SANDBOX_BACKENDS.items() if backend.isolates)]

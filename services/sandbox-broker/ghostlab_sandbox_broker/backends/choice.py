"""What `auto` stands for on this machine."""

import os
import platform
import shutil
import subprocess
from functools import cache
from pathlib import Path

from ghostlab_formats.errors import HarnessError
from ghostlab_formats.security.sandbox import DEFAULT_IMAGE, SandboxConfig
from ghostlab_formats.security.sandbox_backends import SandboxBackend
from ghostlab_sandbox_broker.settings import BrokerSettings

_TRIAL = ("--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc", "true")


def usual_backend(config: SandboxConfig, settings: BrokerSettings, *, may_use_engine: bool) -> SandboxBackend:
    """Never `local`."""
    has_engine = may_use_engine and any(map(shutil.which, engine_names(settings)))
    is_linux, has_image = platform.system() == "Linux", config.image != DEFAULT_IMAGE
    if config.providers or config.policy or ((has_image or not is_linux) and _has_openshell_gateway()):
        return "openshell"
    if has_image:
        return "container" if has_engine else "openshell"
    bwrap = shutil.which("bwrap") if is_linux else None
    if bwrap and (not has_engine or _works(bwrap)):  # With no other choice, its own failure says how to mend it.
        return "bubblewrap"
    if has_engine:
        return "container"
    raise HarnessError(no_sandbox_here())


def engine_names(settings: BrokerSettings) -> list[str]:
    return [settings.engine] if settings.engine else ["docker", "podman"]


def no_sandbox_here() -> str:
    on_linux = ", or bubblewrap (sudo apt install bubblewrap)" if platform.system() == "Linux" else ""
    return (
        f"The sandbox needs a container engine that is running (Docker or Podman){on_linux}. "
        "For code that you trust, --sandbox local runs it with no isolation."
    )


@cache
def _works(bwrap: str) -> bool:
    return subprocess.run([bwrap, *_TRIAL], input=b"", capture_output=True, check=False).returncode == 0


def _has_openshell_gateway() -> bool:
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return bool(os.environ.get("OPENSHELL_GATEWAY")) or os.access(settings / "openshell/active_gateway", os.F_OK)

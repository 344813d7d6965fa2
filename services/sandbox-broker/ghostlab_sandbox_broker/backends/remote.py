"""What sandboxes in an image have in common: the supervisor is sent to the image's own Python, and they expire."""

import json
import time
from collections.abc import Mapping
from functools import cache

from ghostlab_formats.document import JsonObject
from ghostlab_formats.security.sandbox import DEFAULT_IMAGE, SANDBOX_ROOT, SandboxConfig
from ghostlab_sandbox_broker.backends.child import GUEST
from ghostlab_sandbox_broker.settings import BrokerSettings

OWNER = {"ghostlab-sandbox": "true"}
OWNER_SELECTOR = "ghostlab-sandbox=true"
POLL_SECONDS = 0.25

_EXPIRY = "ghostlab-expires"
_TOOLS = f"{SANDBOX_ROOT}/.ghostlab"  # Not in /tmp, which confined programs may usually write to.
_MEET = f"""
import contextlib, json, os, signal, sys
os.makedirs("{_TOOLS}/guest", exist_ok=True)
with contextlib.suppress(FileExistsError):
    os.mkfifo("{_TOOLS}/alive")
"""
_KEEPER = f"""{_MEET}
for number in (signal.SIGALRM, signal.SIGTERM):
    signal.signal(number, lambda *_: os._exit(0))
signal.alarm(int(sys.argv[1]))
alive = open("{_TOOLS}/alive")
signal.alarm(0)
alive.read()
if sys.argv[2] == "keep":
    signal.pause()
"""
_BOOT = f"""{_MEET}
os.open("{_TOOLS}/alive", os.O_RDWR)
for name, source in json.loads(sys.stdin.buffer.readline()).items():
    with open("{_TOOLS}/guest/" + name, "w") as file:
        file.write(source)
sys.path.append("{_TOOLS}")
from guest.start import main
main()
"""

SUPERVISOR_COMMAND = ["python3", "-I", "-S", "-c", _BOOT]


def keeper_command(config: SandboxConfig) -> list[str]:
    """The main process. It ends with the supervisor, so that the sandbox stops even if no broker is left to stop it."""
    return ["python3", "-I", "-S", "-c", _KEEPER, f"{config.startup_timeout + 1:.0f}", "keep" if config.keep else "end"]


@cache
def guest_sources() -> bytes:
    """The first line that the supervisor's command reads."""
    return json.dumps({path.name: path.read_text("utf-8") for path in GUEST.glob("*.py")}).encode() + b"\n"


def supervisor_settings(limits: JsonObject) -> JsonObject:
    env = {"HOME": "/tmp", "USER": "sandbox"}
    return {"env": env, "tools": _TOOLS, "watched": [SANDBOX_ROOT, "/tmp"], "limits": limits}


def image_for(config: SandboxConfig, settings: BrokerSettings) -> str:
    return settings.image if config.image == DEFAULT_IMAGE else config.image


def labels(settings: BrokerSettings) -> dict[str, str]:
    return {**OWNER, _EXPIRY: str(int(time.time()) + settings.lifetime_seconds)}


def has_expired(its_labels: Mapping[str, str]) -> bool:
    expiry = its_labels.get(_EXPIRY, "")
    return expiry.isdecimal() and int(expiry) < time.time()

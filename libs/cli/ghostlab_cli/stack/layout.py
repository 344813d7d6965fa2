"""Which processes make up the stack, and how they find each other."""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from ghostlab_cli.stack import SERVICES
from ghostlab_formats.errors import UsageError

LOOPBACK = "127.0.0.1"
_OLDEST_FOR_A_CLUSTER = (2, 10, 27)


@dataclass(frozen=True)
class Member:
    name: str
    argv: list[str]
    env: dict[str, str]
    status_address: str
    ready_path: str


@dataclass(frozen=True)
class Layout:
    gateway: str
    token: str
    nats: list[Member]
    services: list[Member]


def lay_out(state: Path, port: int, allow_local: bool, replicas: int, nats_nodes: int) -> Layout:
    gateway_port, *others = _free_ports(port, 3 * nats_nodes + replicas * len(SERVICES))
    addresses = iter(f"{LOOPBACK}:{number}" for number in others)
    passwords = {service: secrets.token_hex(16) for service in SERVICES}
    clients, routes = ([next(addresses) for _ in range(nats_nodes)] for _ in range(2))
    route_password = secrets.token_hex(16)

    nats = []
    for index, client in enumerate(clients):
        name, monitor = _numbered("nats", index), next(addresses)
        config = {
            "server_name": name,
            "listen": client,
            "http": monitor,
            # By default NATS goes on sending requests to a silent node or replica for minutes.
            "ping_interval": "3s",
            "ping_max": 3,
            "jetstream": {"store_dir": name},
            "authorization": {"users": [{"user": user, "password": word} for user, word in passwords.items()]},
        }
        if nats_nodes > 1:
            config["cluster"] = {
                "name": "ghostlab",
                "listen": routes[index],
                "authorization": {"user": "route", "password": route_password},
                "routes": [f"nats://route:{route_password}@{route}" for route in routes],
            }
        write_private(state / f"{name}.conf", json.dumps(config, indent=2))
        nats.append(Member(name, [_nats_server(), "--config", f"{name}.conf"], {}, monitor, "/healthz"))

    token = _token(state)
    common = {
        "GHOSTLAB_NATS_URL": ",".join(f"nats://{client}" for client in clients),
        "GHOSTLAB_NATS_REPLICAS": str(nats_nodes),
        "GHOSTLAB_ALLOW_LOCAL": str(allow_local),
        "GHOSTLAB_DRAIN_SECONDS": os.environ.get("GHOSTLAB_DRAIN_SECONDS", "2"),
    }
    # The gateway's replicas share one port.
    gateway_only = {
        "GHOSTLAB_GATEWAY_LISTEN": f"{LOOPBACK}:{gateway_port}",
        "GHOSTLAB_TOKENS": f"{token},{os.environ.get('GHOSTLAB_TOKENS', '')}",
    }
    services = []
    for service in SERVICES:
        for index in range(replicas):
            status = next(addresses)
            own = {
                "GHOSTLAB_NATS_USER": service,
                "GHOSTLAB_NATS_PASSWORD": passwords[service],
                "GHOSTLAB_METRICS_ADDRESS": status,
            }
            env = common | own | (gateway_only if service == "gateway" else {})
            argv = [sys.executable, "-P", "-m", "ghostlab_cli", "serve", service]
            services.append(Member(_numbered(service, index), argv, env, status, "/readyz"))
    return Layout(f"{LOOPBACK}:{gateway_port}", token, nats, services)


def require_nats_for_a_cluster() -> None:
    said = subprocess.run([_nats_server(), "--version"], capture_output=True, text=True, check=False).stdout
    version = re.search(r"(\d+)\.(\d+)\.(\d+)", said)
    if version and tuple(map(int, version.groups())) < _OLDEST_FOR_A_CLUSTER:
        raise UsageError(
            f"--nats-nodes 3 needs nats-server {'.'.join(map(str, _OLDEST_FOR_A_CLUSTER))} or later, and "
            f"{_nats_server()} is {version[0]}: on older clusters a run can hang after a node fails. "
            "Put a newer one first on PATH, or leave out --nats-nodes."
        )


def write_private(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def _numbered(name: str, index: int) -> str:
    return f"{name}-{index + 1}" if index else name


def _token(state: Path) -> str:
    """The same from one start to the next, so that clients can reattach."""
    path = state / "token"
    if not path.exists():
        write_private(path, secrets.token_hex(24))
    return path.read_text(encoding="utf-8").strip()


def _nats_server() -> str:
    program = shutil.which("nats-server") or shutil.which("nats-server", path="/usr/sbin")
    if program is None:
        raise UsageError(
            "`ghostlab up` needs nats-server on PATH (Debian and Ubuntu: apt-get install nats-server). "
            "All other commands run without it."
        )
    return program


def _free_ports(wanted: int, more: int) -> list[int]:
    with ExitStack() as held:
        try:
            if wanted:
                held.enter_context(socket.create_server((LOOPBACK, wanted)))
        except OSError as error:
            raise UsageError(f"Port {wanted} cannot be used: {os.strerror(error.errno or 0)}. Change --port.") from None
        ports = [wanted] if wanted else []
        # Below the range that the kernel hands out, so that no connection takes a port while its owner restarts.
        while len(ports) <= more:
            candidate = 20_000 + secrets.randbelow(12_000)
            with suppress(OSError):
                held.enter_context(socket.create_server((LOOPBACK, candidate)))
                ports.append(candidate)
        return ports

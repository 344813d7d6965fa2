"""A real nats-server, and both buses for a contract suite."""

import shutil
import socket
import subprocess
from contextlib import asynccontextmanager, suppress

from ghostlab_bus.in_process import InProcessBus
from ghostlab_bus.jetstream.bus import NatsBus
from ghostlab_bus.jetstream.connection import NatsOptions
from support.commands import clean_environment, wait_until
from support.ports import free_port

HEARTBEAT = 0.25


def accepts(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


class NatsServer:
    def __init__(self, store):
        self.store = store
        self.port = free_port()
        self.start()

    def start(self):
        program = shutil.which("nats-server", path=clean_environment()["PATH"])
        flags = ["-js", "-sd", self.store, "-a", "127.0.0.1", "-p", str(self.port)]
        self.process = subprocess.Popen([program, *flags], stderr=subprocess.DEVNULL)
        wait_until(lambda: accepts(self.port))

    def kill(self):
        self.process.kill()
        self.process.wait()

    async def connect(self, **options):
        servers = [f"nats://127.0.0.1:{self.port}"]
        return await NatsBus.connect(NatsOptions(servers=servers, **{"heartbeat_seconds": HEARTBEAT} | options))


@asynccontextmanager
async def open_bus(kind, folder):
    server = NatsServer(folder / "nats") if kind == "nats" else None
    try:
        bus = await server.connect(heartbeat_seconds=1) if server else InProcessBus()
        yield bus
        await bus.close()
    finally:
        if server:
            server.kill()

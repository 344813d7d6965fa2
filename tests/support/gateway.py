"""A gateway with chosen settings, in this process, and a request to send it."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

from ghostlab import Client
from ghostlab._internal.lab.embedded import embedded_services
from ghostlab_client.client import connect
from ghostlab_client.lab import Lab
from ghostlab_formats.reports.results import RunHeader
from ghostlab_formats.security.sandbox import SandboxConfig
from ghostlab_formats.targets.target import Target
from ghostlab_gateway.server import serving
from ghostlab_gateway.settings import GatewaySettings
from ghostlab_wire.v1.discovery import Access
from ghostlab_wire.v1.planner import CheckRequest
from support.programs import TIME_SERVER


def check_request(url=None, command=TIME_SERVER, **sandbox):
    connection = {"url": url} if url else {"command": command}
    target = Target(id="time", transport="http" if url else "stdio", connection=connection)
    return CheckRequest(header=RunHeader(id="time"), access=Access(target=target, sandbox=SandboxConfig(**sandbox)))


@asynccontextmanager
async def gateway(own=None, ca_file=None, **settings):
    own = GatewaySettings(gateway_listen="127.0.0.1:0", tokens=["writer"], read_tokens=["reader"], **own or {})
    connections = []
    async with embedded_services(**settings) as services, serving(services.bus, services.settings, own) as port:
        address = f"127.0.0.1:{port}"

        def lab(token="writer"):
            connections.append(connect(address, token, ca_file))
            return Lab(connections[-1])

        def client(token="writer"):
            return Client(address, token=token, ca_file=ca_file)

        yield SimpleNamespace(address=address, bus=services.bus, own=own, lab=lab, client=client)
        for connection in connections:
            await connection.close()

"""The gRPC server: the API behind its token check, with health and reflection."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from ghostlab_bus.base import Bus
from ghostlab_formats.errors import UsageError
from ghostlab_gateway.access import TokenCheck
from ghostlab_gateway.api import Gateway
from ghostlab_gateway.settings import GatewaySettings
from ghostlab_runtime.settings import Settings
from ghostlab_wire.v1 import gateway_pb2, gateway_pb2_grpc

_ROOM_BESIDE_THE_REQUEST = 1024 * 1024


@asynccontextmanager
async def serving(bus: Bus, settings: Settings, own: GatewaySettings) -> AsyncIterator[int]:
    """Yields the port."""
    if not own.tokens:
        raise UsageError("The gateway needs at least one token: set GHOSTLAB_TOKENS.")
    server = grpc.aio.server(
        interceptors=[TokenCheck(own.tokens, own.read_tokens)],
        options=[
            ("grpc.max_receive_message_length", min(settings.max_request_size + _ROOM_BESIDE_THE_REQUEST, 2**31 - 1)),
            # Clients ping to notice a gateway that has stopped answering.
            ("grpc.http2.min_ping_interval_without_data_ms", 1000),
            ("grpc.keepalive_permit_without_calls", 1),
            ("grpc.keepalive_time_ms", 60_000),
        ],
    )
    gateway_pb2_grpc.add_GatewayServiceServicer_to_server(Gateway(bus, settings), server)
    health_pb2_grpc.add_HealthServicer_to_server(health.aio.HealthServicer(), server)
    api_name = gateway_pb2.DESCRIPTOR.services_by_name["GatewayService"].full_name
    reflection.enable_server_reflection([api_name, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    port = _listen(server, own)
    await server.start()
    try:
        yield port
    finally:
        # No grace: every call can be repeated, and watchers resume by sequence.
        await server.stop(None)


def _listen(server: grpc.aio.Server, own: GatewaySettings) -> int:
    if bool(own.tls_cert_file) != bool(own.tls_key_file):
        raise UsageError("TLS needs both GHOSTLAB_TLS_CERT_FILE and GHOSTLAB_TLS_KEY_FILE.")
    try:
        if own.tls_cert_file and own.tls_key_file:
            credentials = grpc.ssl_server_credentials([(own.tls_key_file.read_bytes(), own.tls_cert_file.read_bytes())])
            return server.add_secure_port(own.gateway_listen, credentials)
        return server.add_insecure_port(own.gateway_listen)
    except RuntimeError:
        causes = "the address is in use or malformed" + (", or the TLS files are unusable" if own.tls_key_file else "")
        raise UsageError(f"The gateway cannot listen on {own.gateway_listen}: {causes}.") from None

"""The channel to a gateway, and patience with one that goes away for a while."""

import asyncio
import os
import re
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import grpc

from ghostlab_formats.errors import GhostlabError, HarnessError, UsageError
from ghostlab_wire.v1 import gateway_pb2_grpc

ResultT = TypeVar("ResultT")

_FIRST_CONTACT_SECONDS = 4
_PATIENCE_SECONDS = 120
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PASSING = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.INTERNAL,
}
_USERS_FAULT = {
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.NOT_FOUND,
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.PERMISSION_DENIED,
}
_OPTIONS = {
    "grpc.max_receive_message_length": -1,
    "grpc.keepalive_time_ms": 5000,
    "grpc.keepalive_timeout_ms": 10_000,
    "grpc.http2.ping_timeout_ms": 10_000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.initial_reconnect_backoff_ms": 200,
    "grpc.max_reconnect_backoff_ms": 2000,
}


class GatewayConnection:
    def __init__(self, address: str, token: str | None, channel: grpc.aio.Channel) -> None:
        if token and not (token.strip().isascii() and token.strip().isprintable()):
            raise UsageError("GHOSTLAB_TOKEN holds characters that no token has. Copy it again.")
        self.address = address
        self.stub = gateway_pb2_grpc.GatewayServiceStub(channel)
        self.metadata = (("authorization", f"Bearer {token.strip()}"),) if token else ()
        self._channel = channel
        self._has_answered = False
        self._patience = _patience()

    @classmethod
    def private(cls, socket: str, token: str) -> "GatewayConnection":
        """To a gateway in this process, which may be too busy to answer a ping."""
        options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
        return cls("this process", token, grpc.aio.insecure_channel(socket, options))

    @classmethod
    def open(cls, address: str, token: str | None, ca_file: Path | None) -> "GatewayConnection":
        """A token crosses a network in the clear only if the address says `http://`."""
        scheme, host, target = _parts(address.strip())
        options = [*_OPTIONS.items(), ("grpc.enable_http_proxy", int(host not in _LOOPBACK))]
        if scheme == "http" or (not scheme and not ca_file and host in _LOOPBACK):
            return cls(address, token, grpc.aio.insecure_channel(target, options))
        try:
            credentials = grpc.ssl_channel_credentials(ca_file.read_bytes() if ca_file else None)
        except OSError as error:
            raise UsageError(f"GHOSTLAB_CA_FILE: {ca_file} cannot be read: {error.strerror}.") from None
        return cls(address, token, grpc.aio.secure_channel(target, credentials, options))

    async def close(self) -> None:
        await self._channel.close()

    async def call(self, method: Callable[..., Awaitable[ResultT]], request: Any) -> ResultT:
        return await self.patiently(lambda: method(request, metadata=self.metadata, timeout=_PATIENCE_SECONDS))

    async def patiently(self, attempt: Callable[[], Awaitable[ResultT]]) -> ResultT:
        began = time.monotonic()
        while True:
            try:
                result = await attempt()
            except grpc.aio.AioRpcError as error:
                await self._wait_to_retry(error, began)
            else:
                self._has_answered = True
                return result

    async def stream(
        self, method: Callable[..., grpc.aio.UnaryStreamCall[Any, ResultT]], request: Any
    ) -> AsyncGenerator[ResultT, None]:
        """Calls again when the stream breaks. The caller keeps `request` at the point to resume from."""
        trouble_began: float | None = None
        while True:
            call = method(request, metadata=self.metadata)
            try:
                if await call.initial_metadata() is not None and not call.done():
                    self._has_answered, trouble_began = True, None
                async for response in call:
                    self._has_answered, trouble_began = True, None
                    yield response
                return
            except grpc.aio.AioRpcError as error:
                trouble_began = trouble_began or time.monotonic()
                await self._wait_to_retry(error, trouble_began)
            finally:
                call.cancel()

    async def _wait_to_retry(self, error: grpc.aio.AioRpcError, began: float) -> None:
        patience = self._patience if self._has_answered else _FIRST_CONTACT_SECONDS
        if error.code() not in _PASSING or time.monotonic() - began > patience:
            raise self._explained(error) from None
        await asyncio.sleep(0.25)

    def _explained(self, error: grpc.aio.AioRpcError) -> GhostlabError:
        details = error.details() or error.code().name
        if error.code() in _USERS_FAULT:
            return UsageError(details)
        if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
            return UsageError(f"The request is larger than this lab takes (GHOSTLAB_MAX_REQUEST_SIZE): {details}.")
        hint = "" if self._has_answered else " Check --gateway or GHOSTLAB_GATEWAY, and whether the lab uses TLS."
        return HarnessError(f"The lab at {self.address} is not available: {details.rstrip('.')}.{hint}")


def _patience() -> float:
    given = os.environ.get("GHOSTLAB_PATIENCE_SECONDS", "").strip() or str(_PATIENCE_SECONDS)
    if not re.fullmatch(r"\d+(\.\d+)?", given):
        raise UsageError(f"GHOSTLAB_PATIENCE_SECONDS is {given!r}. Give a number of seconds, such as 120.")
    return float(given)


def _parts(address: str) -> tuple[str, str, str]:
    """The scheme, the host, and HOST:PORT."""
    malformed = UsageError(f"{address!r} is not a gateway's address. Write HOST:PORT, such as 127.0.0.1:50051.")
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        port = url.port or (443 if url.scheme == "https" else None)
    except ValueError:
        raise malformed from None
    if url.scheme not in ("", "http", "https") or not url.hostname or not port:
        raise malformed
    return url.scheme, url.hostname, url.netloc if url.port else f"{url.netloc}:{port}"

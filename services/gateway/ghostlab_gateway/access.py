"""Who may call what."""

import hmac
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

import grpc

_OPEN_SERVICE = "/grpc.health.v1.Health/"
_REFLECTION = "/grpc.reflection."
_READS = {
    f"/ghostlab_wire.v1.GatewayService/{method}"
    for method in ("GetRun", "ListRuns", "WatchRun", "Subscribe", "AcknowledgeEvents", "GetBlob")
}


class TokenCheck(grpc.aio.ServerInterceptor):
    """Only health checks need no token."""

    def __init__(self, tokens: list[str], read_tokens: list[str]) -> None:
        self._tokens = tokens
        self._read_tokens = read_tokens

    async def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]], call: grpc.HandlerCallDetails
    ) -> Any:
        given = str(dict(call.invocation_metadata or ()).get("authorization", ""))
        if call.method.startswith(_OPEN_SERVICE) or _is_among(given, self._tokens):
            return await continuation(call)
        if not _is_among(given, self._read_tokens):
            problem = "The lab does not know this token." if given else "The lab needs a token."
            return _refusal(grpc.StatusCode.UNAUTHENTICATED, f"{problem} Set GHOSTLAB_TOKEN to one of its tokens.")
        if call.method in _READS or call.method.startswith(_REFLECTION):
            return await continuation(call)
        return _refusal(grpc.StatusCode.PERMISSION_DENIED, "This token is read-only: it cannot start or stop runs.")


def _is_among(authorization: str, tokens: list[str]) -> bool:
    return any(hmac.compare_digest(authorization.encode(), f"Bearer {token}".encode()) for token in tokens)


def _refusal(code: grpc.StatusCode, message: str) -> Any:
    async def refuse(_requests: object, context: grpc.aio.ServicerContext[Any, Any]) -> NoReturn:
        await context.abort(code, message)

    # Of the four kinds of handler, this one suits any call, and reads no request.
    return grpc.stream_unary_rpc_method_handler(refuse)

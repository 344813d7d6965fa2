"""A request as a span, by the OpenTelemetry conventions for MCP."""

import os
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object
from ghostlab_mcp.exchange import Exchange, excerpt
from ghostlab_mcp.rounds import Elicit
from ghostlab_mcp.session import Session
from ghostlab_mcp.transports.stdio import StdioTransport
from ghostlab_runtime import tracing
from ghostlab_runtime.span_content import record_content
from ghostlab_runtime.spans import Span

_NAME_ATTRIBUTES = {"tools/call": "gen_ai.tool.name", "prompts/get": "gen_ai.prompt.name"}


async def traced_request(
    session: Session, method: str, params: Any, timeout: float, ask_user: Elicit | None = None
) -> Exchange:
    given = as_object(params)
    name = excerpt(str(given.get("name") or "")) if method in _NAME_ATTRIBUTES else ""
    attributes = {
        "mcp.method.name": method,
        "mcp.protocol.version": session.inbox.revision or None,
        "mcp.resource.uri": excerpt(str(given["uri"])) if "uri" in given else None,
        "gen_ai.operation.name": "execute_tool" if method == "tools/call" else None,
        "network.transport": "pipe" if isinstance(session.transport, StdioTransport) else "tcp",
    } | ({_NAME_ATTRIBUTES[method]: name} if name else {})
    with tracing.span(f"{method} {name}".strip(), attributes, kind="client") as span:
        exchange = await session.request(method, params, timeout, ask_user=ask_user, meta=trace_context())
        span.set_attribute("jsonrpc.request.id", str(exchange.request["id"]))
        if method == "tools/call":
            record_content(span, "gen_ai.tool.call.arguments", lambda: given.get("arguments"))
            record_content(span, "gen_ai.tool.call.result", lambda: exchange.result or exchange.error)
        if not exchange.succeeded:
            _record_error(span, exchange)
    return exchange


def trace_context() -> JsonObject:
    """What a message's `_meta` needs, so that the server's own spans join the current trace."""
    return {} if os.environ.get("OTEL_PROPAGATORS") == "none" else dict(tracing.trace_context())


def _record_error(span: Span, exchange: Exchange) -> None:
    error_type: str = exchange.failure.kind if exchange.failure else "tool_error"
    if exchange.error:
        error_type = excerpt(str(exchange.error.get("code")), 20)
        span.set_attribute("rpc.response.status_code", error_type)
    span.fail(error_type)

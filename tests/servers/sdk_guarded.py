"""A server on the official SDK that takes one bearer token: `sdk_guarded.py TOKEN ISSUER`. It prints its port.

With a further argument `forgetful`, it lets in any request of the stateless revision. With `sse` it speaks that
transport, and what it forgets is to guard the messages.
"""

import socket
import sys

import uvicorn
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations

TOKEN, ISSUER = sys.argv[1:3]


class Verifier:
    async def verify_token(self, token):
        return AccessToken(token=token, client_id="tests", scopes=[]) if token == TOKEN else None


listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]
auth = AuthSettings(issuer_url=ISSUER, resource_server_url=f"http://127.0.0.1:{port}/mcp")
server = MCPServer("guarded", version="1", token_verifier=Verifier(), auth=auth, log_level="ERROR")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def get_balance() -> str:
    return "The account holds 12 coins."


guarded = server.sse_app(sse_path="/mcp") if "sse" in sys.argv else server.streamable_http_app()


async def app(scope, receive, send):
    headers = dict(scope.get("headers", []))
    is_forgotten = headers.get(b"mcp-protocol-version") == b"2026-07-28" or "/messages" in scope.get("path", "")
    if "forgetful" in sys.argv and is_forgotten:
        scope["headers"] = list((headers | {b"authorization": f"Bearer {TOKEN}".encode()}).items())
    await guarded(scope, receive, send)


print(port, flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])

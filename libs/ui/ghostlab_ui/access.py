"""Who may use the UI. A job can run any command, so another site's page must never reach it."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_COOKIE = "ghostlab_ui"
_REFUSAL = "Open the link that `ghostlab ui` printed."


@dataclass
class AccessGuard:
    """With no key, the UI is on loopback, and answers only to its own name. That defeats DNS rebinding."""

    app: ASGIApp
    address: str
    key: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.append("Content-Security-Policy", "frame-ancestors 'none'")
                if self.key:
                    headers.append("Set-Cookie", f"{_COOKIE}={self.key}; Path=/; HttpOnly; SameSite=Lax")
            await send(message)

        if scope["type"] == "lifespan" or self._admits(HTTPConnection(scope)):
            await self.app(scope, receive, send_with_headers)
        else:
            refusal = PlainTextResponse(_REFUSAL, 403) if scope["type"] == "http" else WebSocketClose()
            await refusal(scope, receive, send)

    def _admits(self, visitor: HTTPConnection) -> bool:
        host, origin = visitor.headers.get("host", ""), visitor.headers.get("origin")
        if origin not in (None, f"http://{host}", f"https://{host}"):
            return False
        if self.key:
            shown = visitor.query_params.get("key") or visitor.cookies.get(_COOKIE, "")
            return secrets.compare_digest(shown.encode(), self.key.encode())
        return visitor.url.hostname in ("localhost", "127.0.0.1", "::1", self.address.lower())

"""Who may use the UI. A job can run any command, so only those who have its link may reach it."""

import html
import os
import secrets
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_REFUSAL = "Open the link that `ghostlab ui` printed."


@dataclass
class AccessGuard:
    """Every path starts with the key. A cookie would also go to whatever listens on the machine's other ports."""

    app: ASGIApp
    key: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.append("Content-Security-Policy", "frame-ancestors 'none'")
                headers.append("Referrer-Policy", "same-origin")
            await send(message)

        if scope["type"] == "lifespan" or self._admits(HTTPConnection(scope)):
            await self.app(scope, receive, send_with_headers)
        else:
            refusal = PlainTextResponse(_REFUSAL, 403) if scope["type"] == "http" else WebSocketClose()
            await refusal(scope, receive, send)

    def _admits(self, visitor: HTTPConnection) -> bool:
        host, origin = visitor.headers.get("host", ""), visitor.headers.get("origin")
        shown = visitor.scope["path"].removeprefix("/").partition("/")[0]
        is_own_page = origin in (None, f"http://{host}", f"https://{host}")
        return is_own_page and secrets.compare_digest(shown.encode(), self.key.encode())


def has_browser() -> bool:
    """With no screen, `webbrowser` would take over the terminal with a text browser."""
    return sys.platform != "linux" or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))


@contextmanager
def opened_in_browser(link: str) -> Iterator[None]:
    """By way of a file that only this user can read, since every user can read a command line."""
    with tempfile.TemporaryDirectory(prefix="ghostlab-ui-") as folder:
        page = Path(folder, "open.html")
        page.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(link)}">', encoding="utf-8")
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield

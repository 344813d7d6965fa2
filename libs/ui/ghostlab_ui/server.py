"""Serves the pages, and stops the stages that they started when it ends."""

import secrets
import signal
import socket
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress

import streamlit as st
from starlette.middleware import Middleware

from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.validation import InputWarning
from ghostlab_runtime.system import stop_signals
from ghostlab_ui import app, launches
from ghostlab_ui.access import AccessGuard, has_browser, opened_in_browser
from ghostlab_ui.markup import show_warning

_SETTINGS = {
    "browser.gatherUsageStats": False,
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "logger.hideWelcomeMessage": True,
    "logger.level": "warning",
    "server.enableAgentApi": False,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "theme.baseFontSize": 15,
    "theme.light.primaryColor": "#3556d4",
    "theme.dark.primaryColor": "#5a78f0",
}


def serve(address: str, port: int, *, opens_browser: bool) -> None:
    _require_free(address, port)
    key = secrets.token_hex(16)
    host = socket.gethostname() if address in ("0.0.0.0", "::") else f"[{address}]" if ":" in address else address
    link = f"http://{host}:{port}/{key}/"

    @asynccontextmanager
    async def lifespan(_: st.App) -> AsyncIterator[None]:
        print(f"The UI is at {link}  (Ctrl-C ends it)", flush=True)
        try:
            with opened_in_browser(link) if opens_browser and has_browser() else nullcontext():
                yield
        finally:
            launches.stop_all()

    warnings.simplefilter("always", InputWarning)
    warnings.showwarning = show_warning
    for number in set(stop_signals()) - {signal.SIGINT, signal.SIGTERM}:
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGTERM))
    pages = st.App(app.draw, lifespan=lifespan, middleware=[Middleware(AccessGuard, key=key)])
    with suppress(KeyboardInterrupt):
        pages.run(config=_SETTINGS | {"server.address": address, "server.port": port, "server.baseUrlPath": key})


def _require_free(address: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except (OSError, TypeError) as error:
        cause = str(error).partition(" (while")[0].rpartition("] ")[2]
        raise UsageError(
            f"Cannot listen on {address}:{port}: {cause}. Choose another --port or --server-address."
        ) from None

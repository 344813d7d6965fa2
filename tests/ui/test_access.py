"""Who reaches the UI. The requests stay inside this process."""

import socket
import sys

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from ghostlab_cli.commands import ui
from ghostlab_formats.errors import UsageError
from ghostlab_ui.access import AccessGuard


@pytest.mark.parametrize(
    ("path", "origin", "status"),
    [
        ("/sesame/", None, 200),
        ("/sesame/media/page.html", "http://localhost:8501", 200),
        ("/", None, 403),
        ("/sésame/", None, 403),
        ("/sesame-seed/", None, 403),
        ("/_stcore/health", "http://localhost:8501", 403),
        ("/sesame/", "http://localhost:3000", 403),
        ("/sesame/", "null", 403),
    ],
)
def test_even_on_loopback_only_its_own_pages_with_the_key_get_in(path, origin, status):
    client = TestClient(AccessGuard(PlainTextResponse("in"), key="sesame"), base_url="http://localhost:8501")
    reply = client.get(path, headers={"Origin": origin} if origin else {})
    assert (reply.status_code, "set-cookie" in reply.headers) == (status, False)
    with pytest.raises(WebSocketDisconnect), client.websocket_connect("/_stcore/stream"):
        pass


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError, match="already in use"):
        ui.command(port=taken.getsockname()[1])


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "streamlit", None)
    with pytest.raises(UsageError, match="the `ui` extra"):
        ui.command()

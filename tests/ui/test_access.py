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


def visitor(url, key=None):
    return TestClient(AccessGuard(PlainTextResponse("in"), address="localhost", key=key), base_url=url)


@pytest.mark.parametrize(
    ("url", "origin", "status"),
    [
        ("http://localhost:8501", None, 200),
        ("http://127.0.0.1:9000", "http://127.0.0.1:9000", 200),
        ("http://localhost:8501", "http://localhost:3000", 403),
        ("http://localhost:8501", "null", 403),
        ("http://rebound.invalid:8501", "http://rebound.invalid:8501", 403),
    ],
)
def test_on_loopback_only_its_own_pages_get_in(url, origin, status):
    assert visitor(url).get("/", headers={"Origin": origin} if origin else {}).status_code == status


def test_beyond_loopback_the_key_is_needed_once():
    client = visitor("http://lab.invalid", key="sesame")
    with pytest.raises(WebSocketDisconnect), client.websocket_connect("/_stcore/stream"):
        pass
    paths = ["/", "/?key=sésame", "/?key=sesame", "/"]
    assert [client.get(path).status_code for path in paths] == [403, 403, 200, 200]


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError, match="already in use"):
        ui.command(port=taken.getsockname()[1])


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "streamlit", None)
    with pytest.raises(UsageError, match="the `ui` extra"):
        ui.command()

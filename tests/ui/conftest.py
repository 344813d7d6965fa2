import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.chromium import chromium  # noqa: F401
from support.commands import Cli
from support.ports import free_port

PATIENCE_MS = 120_000


@dataclass
class Site:
    url: str
    opened: str
    """What the browser was told to open."""
    folder: Path
    process: subprocess.Popen


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("site"), free_port()
    cli = Cli(folder, {"BROWSER": "echo %s", "HOME": str(tmp_path_factory.mktemp("home"))})
    with cli.start("ui", "--port", port, "--server-address", "127.0.0.1", stderr=None) as process:
        try:
            url = re.search(rf"http://127.0.0.1:{port}/\S+", process.stdout.readline())[0]
            yield Site(url, process.stdout.readline().strip(), folder, process)
        finally:
            process.terminate()
            process.communicate(timeout=120)


@pytest.fixture
def page(chromium, site):  # noqa: F811
    """A request for anything but the UI itself is held back, and fails the test."""
    expect.set_options(timeout=PATIENCE_MS)
    strays = []
    with chromium.new_context(
        base_url=site.url, viewport={"width": 1200, "height": 1000}, reduced_motion="reduce"
    ) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.route(
            lambda url: not url.startswith((site.url, site.opened)),
            lambda route: (strays.append(route.request.url), route.abort()),
        )
        page = context.new_page()
        yield page
        assert page.get_by_test_id("stException").count() == 0
    assert strays == []

"""The `chromium` fixture, for a conftest to import."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

# Emulating a GPU, and loading the browser's own pages for each window, cost more than the pages under test.
_FLAGS = [
    "--disable-gpu",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,SpareRendererForSitePerProcess",
]


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)

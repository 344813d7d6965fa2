"""How long a dashboard of 5,000 cases takes to write, to open and to search: python tests/benchmarks/dashboard.py"""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))

from ghostlab_reporting.dashboard.page import dashboard_html
from support.reports import large_record

CASES = 5000
REPEATS = 5


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def open_and_search(browser, path):
    page = browser.new_page()
    opening = seconds(lambda: (page.goto(path.as_uri()), page.wait_for_selector(".case")))
    searching = seconds(lambda: page.fill("#search", f"case-{CASES - 1}"))
    assert page.locator(".case").count() == 1
    page.close()
    return opening, searching


with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    record, path = large_record(CASES), Path(folder) / "dashboard.html"
    writing = median(seconds(lambda: path.write_text(dashboard_html(record), "utf-8")) for _ in range(REPEATS))
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    opening, searching = map(median, zip(*(open_and_search(browser, path) for _ in range(REPEATS)), strict=True))
    print(f"{CASES:,} cases, {path.stat().st_size / 1e6:.1f} MB, median of {REPEATS}")
    print(f"write {writing:.2f} s, open {opening:.2f} s, first search {searching:.2f} s")

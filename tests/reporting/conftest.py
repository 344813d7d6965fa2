import pytest

from ghostlab_formats.reports.run_record import RunRecord
from ghostlab_reporting.dashboard.page import dashboard_html
from support.chromium import chromium  # noqa: F401


@pytest.fixture
def visit(chromium, tmp_path):  # noqa: F811
    """Opens a page with no network. Any error in its console, or any request for another file, fails the test."""
    problems, pages = [], []

    def open_page(source, width=1280, **options):
        path = tmp_path / "page.html" if isinstance(source, RunRecord) else source
        if isinstance(source, RunRecord):
            path.write_text(dashboard_html(source), encoding="utf-8")
        page = chromium.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        pages.append(page)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.goto(path.as_uri())
        page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []

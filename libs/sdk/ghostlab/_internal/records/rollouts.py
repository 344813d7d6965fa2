"""`test --pdf`: each conversation in full, as rollout.html and rollout.pdf in its folder."""

import importlib.util
import shutil
from pathlib import Path

from ghostlab._internal.records.runs import FinishedRun
from ghostlab_formats.errors import HarnessError, UsageError
from ghostlab_formats.files import write_atomically
from ghostlab_formats.reports.results import Results

_MARGIN = "14mm"


def require_pdf() -> None:
    if importlib.util.find_spec("playwright") is None:
        raise UsageError("--pdf needs the `apps` extra. Run: pip install playwright && playwright install chromium")


async def write_rollouts(folder: Path, results: Results) -> None:
    from ghostlab_reporting.dashboard.page import rollout_html

    runs = FinishedRun(folder, results).conversations()
    pages = {
        folder / run_dir / "rollout.html": rollout_html(results.id, row, runs[run_dir])
        for row in results.results
        if (run_dir := row.artifacts.get("run_dir", "")) in runs
    }
    for path, html in pages.items():
        write_atomically(path, html)
    if pages:
        await _print(list(pages))


async def _print(pages: list[Path]) -> None:
    """The pages are our own and can load nothing, so this browser needs no sandbox."""
    from playwright.async_api import Error, async_playwright

    from ghostlab_mcp.apps.browser import BrowserSettings, browser_candidates

    found = next(filter(None, map(shutil.which, browser_candidates())), BrowserSettings.from_environment().browser)
    try:
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=found)
            tab = await browser.new_page(offline=True)
            for page in pages:
                await tab.goto(page.resolve().as_uri())
                pdf = await tab.pdf(
                    format="A4", margin={"top": _MARGIN, "right": _MARGIN, "bottom": _MARGIN, "left": _MARGIN}
                )
                write_atomically(page.with_suffix(".pdf"), pdf)
    except Error as error:
        cause = error.message.splitlines()[0]
        raise HarnessError(f"Each rollout.html is written, but Chromium could not print them: {cause}") from None

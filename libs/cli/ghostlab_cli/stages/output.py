"""Where a stage's words go, and how it names the files that it wrote."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from pathlib import Path

from ghostlab_cli.terminal import say, say_json
from ghostlab_formats.document import JsonObject, json_text
from ghostlab_formats.reports.results import Results
from ghostlab_formats.text.wording import count, rate_with_interval, some, totals_line


def words_aside(as_json: bool, detach: bool = False) -> AbstractContextManager[object]:
    """With `--json`, stdout is left to the result. A detached run has no result but its id."""
    return redirect_stdout(sys.stderr) if as_json and not detach else nullcontext()


def print_json(data: JsonObject, folder: Path | None = None) -> None:
    say_json(json_text(data | ({"run_dir": str(folder)} if folder else {})))


def show_path(label: str, path: Path) -> None:
    say(f"{label}: {path if path.is_absolute() else os.path.normpath(path)}")


def show_totals(results: Results) -> None:
    rate = rate_with_interval(results.pass_rate, results.pass_rate_interval)
    say(f"\n{totals_line(results.totals).capitalize()}." + (f" Pass rate {rate}." if results.executed else ""))
    if ungraded := results.totals.get("ungraded"):
        say(f"Outside the rate: {count(ungraded, 'conversation')} finished with no judge and no assertions.")
    if results.variance:
        for label, cases in (("Flaky", results.variance.flaky_cases), ("Broken", results.variance.broken_cases)):
            if cases:
                say(f"{label}: {some(cases)}")
    if spent := results.usage.get("total"):
        say(f"Models: {spent}")

"""Where an operation's words go, and how a command names the files that it wrote."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import typer

from ghostlab.frontend import Frontend, using
from ghostlab_cli import interrupts, terminal
from ghostlab_cli.terminal import say, say_json
from ghostlab_formats.checks.findings import Finding, distinct
from ghostlab_formats.document import JsonObject, json_text
from ghostlab_formats.reports.rate_notes import rate_notes
from ghostlab_formats.reports.results import Results
from ghostlab_formats.text.wording import count, rate_with_interval, some, totals_line

if TYPE_CHECKING:
    from ghostlab_cli.progress import Progress


class _Terminal(Frontend):
    owns_process = True
    say = staticmethod(terminal.say)
    warn = staticmethod(terminal.warn)
    on_interrupt = staticmethod(interrupts.on_interrupt)

    def __init__(self) -> None:
        self.can_ask = terminal.has_a_person()
        self._progress: Progress | None = None

    async def ask(self, question: str) -> bool:
        with self._progress.paused() if self._progress else nullcontext():
            return await terminal.ask(question)

    def progress(self) -> AbstractContextManager[Callable[[Any], object]]:
        from ghostlab_cli.progress import Progress

        self._progress = Progress()
        return self._progress

    def detached(self, run_id: str) -> NoReturn:
        say(run_id)
        raise typer.Exit(0)


@contextmanager
def on_terminal(as_json: bool = False, detach: bool = False) -> Iterator[None]:
    """With `--json`, stdout is left to the result. A detached run has no result but its id."""
    shown = _Terminal()
    shown.detaches = detach
    shown.can_ask &= not detach
    with using(shown), redirect_stdout(sys.stderr) if as_json and not detach else nullcontext():
        yield


def print_json(data: JsonObject, folder: Path | None = None) -> None:
    say_json(json_text(data | ({"run_dir": str(folder)} if folder else {})))


def show_path(label: str, path: Path) -> None:
    say(f"{label}: {path if path.is_absolute() else os.path.normpath(path)}")


def show_totals(results: Results) -> None:
    rate = rate_with_interval(results.pass_rate, results.pass_rate_interval)
    figures = [f"{totals_line(results.totals).capitalize()}.", *[f"Pass rate {rate}."] * bool(results.executed)]
    say("\n" + " ".join([*figures, *rate_notes(results.results)]))
    if ungraded := results.totals.get("ungraded"):
        say(f"Outside the rate: {count(ungraded, 'conversation')} finished with no judge and no assertions.")
    if results.variance:
        for label, cases in (("Flaky", results.variance.flaky_cases), ("Broken", results.variance.broken_cases)):
            if cases:
                say(f"{label}: {some(cases)}")
    if spent := results.usage.get("total"):
        say(f"Models: {spent}")


def show_findings(findings: Iterable[Finding]) -> None:
    for finding in distinct(findings):
        say(f"{finding.severity} {finding.kind} at {finding.place}: {finding.message}\n  Fix: {finding.fix}")

"""Shows a run as it happens: a live status line on a terminal, and plain lines anywhere else."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

import typer

from ghostlab import Event
from ghostlab.frontend import printable
from ghostlab_formats.jobs.spec import DIRECT
from ghostlab_formats.reports.outcome import CaseRef, Outcome

if TYPE_CHECKING:
    from rich.status import Status

LONGEST_LINE = 240

_STATUS_LOOKS = {
    "pass": ("pass", "green"),
    "partial": ("PARTIAL", "yellow"),
    "ungraded": ("ungraded", "cyan"),
    "fail": ("FAIL", "red"),
    "error": ("ERROR", "red"),
    "skip": ("skip", "yellow"),
    "harness_error": ("LAB", "magenta"),
}
_SPEAKER_COLOURS = {"user": "cyan", "assistant": "blue", "tool": "bright_black", "warning": "yellow"}


class Progress:
    """`with Progress() as show: await lab.run(..., on_event=show)`. With `as_json`, stdout is left to the result.

    A progress event of the kind "planned" gives the number of results to expect.
    """

    def __init__(self, as_json: bool = False) -> None:
        self._stream = sys.stderr if as_json else sys.stdout
        self._is_terminal = self._stream.isatty() and os.environ.get("TERM") != "dumb"
        self._has_colour = wants_colour(self._is_terminal)
        self._status: Status | None = None
        self._planned = ""
        self._finished: Counter[str] = Counter()
        self._running: dict[str, CaseRef] = {}
        self._numbers: dict[str, int] = {}

    def __enter__(self) -> Self:
        if self._is_terminal:
            from rich.console import Console

            self._status = Console(file=self._stream, no_color=not self._has_colour).status("Starting")
            self._status.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._status:
            self._status.stop()
            self._status = None

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The spinner would write over a question."""
        if self._status:
            self._status.stop()
        try:
            yield
        finally:
            if self._status:
                self._status.start()

    def __call__(self, event: Event) -> None:
        if event.type == "case_started" and event.case:
            self._running[event.case.key] = event.case
        elif event.type == "case_finished" and event.case and event.outcome:
            self._show_outcome(event.case, event.outcome)
        elif event.type == "progress":
            self._show_progress(event)
        self._refresh()

    def _show_outcome(self, case: CaseRef, outcome: Outcome) -> None:
        self._running.pop(case.key, None)
        self._finished[outcome.status] += 1
        word, colour = _STATUS_LOOKS[outcome.status]
        detail = "" if outcome.status == "pass" or not outcome.detail else f": {_one_line(outcome.detail)}"
        self._print(f"  {self._paint(word.ljust(5), colour)} {_name(case)}{detail}")

    def _show_progress(self, event: Event) -> None:
        if event.kind == "planned":
            self._planned = event.text
        elif event.kind == "stage":
            self._print(_one_line(event.text))
        else:
            speaker = self._paint(f"{event.kind}:", _SPEAKER_COLOURS.get(event.kind, "bright_black"))
            self._print(f"{self._tag(event.case) if event.case else ''}{speaker} {_one_line(event.text)}")

    def _tag(self, case: CaseRef) -> str:
        """Conversations interleave, so each gets a number with its first line."""
        is_new = case.key not in self._numbers
        tag = f"  #{self._numbers.setdefault(case.key, len(self._numbers) + 1)}".ljust(7) + " "
        if is_new:
            self._print(tag + _name(case))
        return tag + "  "

    def _refresh(self) -> None:
        if not self._status:
            return
        from rich.text import Text

        done = self._finished.total()
        parts = [f"{done}/{self._planned} cases" if self._planned else f"{done} cases" if done else "Working"]
        parts += [f"{count} {status.replace('_', ' ')}" for status, count in self._finished.items()]
        parts += [_name(case) for case in list(self._running.values())[:2]]
        self._status.update(Text(" · ".join(parts), no_wrap=True, overflow="ellipsis"))

    def _print(self, line: str) -> None:
        if self._status:
            from rich.text import Text

            self._status.console.print(Text.from_ansi(line), soft_wrap=True)
        else:
            print(line, file=self._stream, flush=True)

    def _paint(self, text: str, colour: str) -> str:
        return typer.style(text, fg=colour) if self._has_colour else text


def wants_colour(is_terminal: bool) -> bool:
    if (choice := os.environ.get("GHOSTLAB_COLOR")) in ("0", "1"):
        return choice == "1"
    return is_terminal and not os.environ.get("NO_COLOR")


def _name(case: CaseRef) -> str:
    host = "" if case.host in ("-", DIRECT) else f" on {case.host}"
    attempt = f" (attempt {case.attempt})" if case.attempt > 1 else ""
    return _one_line(f"{case.case}{host}{attempt}")


def _one_line(text: str) -> str:
    line = printable(" ".join(text[: LONGEST_LINE * 4].split()))
    return line if len(line) <= LONGEST_LINE else f"{line[: LONGEST_LINE - 1]}…"

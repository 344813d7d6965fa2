"""The verdict on the terminal, and the files that CI systems read."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from ghostlab._files import append_line, write_atomically
from ghostlab_cli.terminal import say
from ghostlab_formats.errors import UsageError
from ghostlab_formats.reports.readiness import WAIVER_ADVICE, Readiness
from ghostlab_formats.requests.reporting import Export
from ghostlab_formats.text.shown_calls import shown_calls
from ghostlab_formats.text.wording import gist, some

MOST_SHOWN = 5

_OWN_WORDS: dict[Export, bytes] = {
    "junit": b'<testsuite name="readiness"',
    "sarif": b'"name": "Ghostlab Platform"',
    "summary": b"# Ghostlab: ",
}

JunitOption = Annotated[Path | None, typer.Option("--junit", dir_okay=False, help="Write JUnit XML to this file.")]
SarifOption = Annotated[Path | None, typer.Option("--sarif", dir_okay=False, help="Write SARIF to this file.")]
SummaryOption = Annotated[
    Path | None, typer.Option("--summary", dir_okay=False, help="Write a Markdown summary for a CI job's page here.")
]


@dataclass
class Exports:
    junit: Path | None = None
    sarif: Path | None = None
    summary: Path | None = None

    def __post_init__(self) -> None:
        if len({path.resolve() for path in self._paths.values()}) < len(self._paths):
            raise UsageError("--junit, --sarif and --summary each need a file of their own.")

    @property
    def names(self) -> list[Export]:
        return list(self._paths)

    def write(self, texts: dict[Export, str]) -> None:
        for name, path in self._paths.items():
            (append_line if _is_shared(path) else write_atomically)(path, texts[name])

    def remove_earlier(self) -> None:
        """Or a command that fails would leave the last run's report for CI to read. No other file is touched."""
        for name, path in self._paths.items():
            if path.is_file() and not _is_shared(path) and _OWN_WORDS[name] in path.read_bytes():
                path.resolve().unlink()

    @property
    def _paths(self) -> dict[Export, Path]:
        given: dict[Export, Path | None] = {"junit": self.junit, "sarif": self.sarif, "summary": self.summary}
        return {name: path for name, path in given.items() if path}


def _is_shared(path: Path) -> bool:
    """GitHub's file takes the words of all the commands of a step."""
    return str(path) == os.environ.get("GITHUB_STEP_SUMMARY")


def show_readiness(readiness: Readiness) -> None:
    """The verdict comes last, where a terminal leaves it in view."""
    _show_list("Fix first", _repairs(readiness))
    _show_list("Failures", _unexplained_failures(readiness))
    show_idle_tools(readiness)
    _show_list("Scope", readiness.scope_notes)
    say("")
    say(f"Verdict: {readiness.verdict_line}")
    for reason in readiness.reasons:
        say(f"  {gist(reason)}")


def show_idle_tools(readiness: Readiness) -> None:
    """Every one is named, and the first few are explained."""
    entries: list[str] = []
    rest = defaultdict(list)
    for idle in readiness.idle_tools:
        if len(entries) < MOST_SHOWN:
            entries.append(_lines(f"{idle.tool}: {idle.why}", idle.detail, idle.advice))
        else:
            rest[idle.why].append(idle.tool)
    _show_list("Tools that never worked", entries)
    for why, tools in rest.items():
        say(f"  - {_lines(', '.join(tools))}: {why}")
    if rest:
        say("  readiness.md has the way to reach each.")


def show_waiver(readiness: Readiness) -> None:
    if readiness.waiver:
        say(f"\n{WAIVER_ADVICE}\n  {readiness.waiver}")


def _lines(*lines: str) -> str:
    """Each stays one line, whatever a server put in it."""
    return "\n".join(" ".join(line.splitlines()) for line in lines if line)


def _repairs(readiness: Readiness) -> list[str]:
    entries = []
    for repair in readiness.repairs_worst_first:
        example = next((finding for finding in readiness.findings if finding.kind == repair.kind), None)
        if example and repair.severity != "info":
            lines = [f"{repair.severity} {repair.kind} in {some(repair.where, most=3)}", gist(example.message)]
            lines += shown_calls(example)
            lines += [f"Fix: {example.fix or repair.advice}", example.reproduce and f"Reproduce: {example.reproduce}"]
            entries.append(_lines(*lines))
    return entries


def _unexplained_failures(readiness: Readiness) -> list[str]:
    return [
        f"{cluster.category} ({cluster.count:,}): {some(cluster.cases, most=3)}\n{gist(cluster.example)}"
        for cluster in readiness.failures
        if cluster.kind is None
    ]


def _show_list(title: str, entries: list[str]) -> None:
    if entries:
        say("")
        say(f"{title}:")
    for entry in entries[:MOST_SHOWN]:
        first, *rest = entry.split("\n")
        say("\n    ".join([f"  - {first}", *rest]))
    if len(entries) > MOST_SHOWN:
        say(f"  readiness.md has {len(entries) - MOST_SHOWN:,} more.")

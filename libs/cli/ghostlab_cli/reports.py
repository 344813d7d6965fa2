"""The verdict on the terminal."""

from collections import defaultdict

from ghostlab_cli.terminal import say
from ghostlab_formats.reports.readiness import WAIVER_ADVICE, Readiness
from ghostlab_formats.text.shown_calls import shown_calls
from ghostlab_formats.text.wording import gist, some

MOST_SHOWN = 5


def show_readiness(readiness: Readiness) -> None:
    """The verdict comes last, where a terminal leaves it in view."""
    _show_list("Fix first", _repairs(readiness))
    _show_list("Failures", _unexplained_failures(readiness))
    show_idle_tools(readiness)
    _show_list("Scope", readiness.scope_notes)
    for checklist in readiness.checklists:
        say("\n  - ".join([f"\n{checklist.heading}:", *(each.rule for each in checklist.by_hand)]))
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

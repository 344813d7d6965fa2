"""How every report words counts, rates and durations."""

from collections.abc import Iterable, Mapping

from ghostlab_formats.document import JsonObject
from ghostlab_formats.reports.statistics import Interval

STATUS_WORDS = {
    "pass": "passed",
    "partial": "partial",
    "fail": "failed",
    "error": "errored",
    "harness_error": "lost to the lab",
    "unscored": "unscored",
    "ungraded": "ungraded",
    "skip": "skipped",
}


def blame(owner: str) -> str:
    return "whose fault is undetermined" if owner == "undetermined" else f"the {owner.replace('_', ' ')}'s fault"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Iterable[str], most: int = 5) -> str:
    distinct = list(dict.fromkeys(names))
    rest = len(distinct) - most
    return ", ".join(distinct[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def gist(text: str, limit: int = 400) -> str:
    """One line. Of many, such as a traceback, the first says what happened and the last says why."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    ends = lines if len(lines) < 3 else [lines[0], "…", lines[-1]]
    share = limit // min(len(lines) or 1, 2)
    return " ".join(line if len(line) <= share else f"{line[:share]}…" for line in ends)


def percent(share: float | None) -> str:
    """Never rounds to all or nothing what is not."""
    if share is None:
        return "n/a"
    shown = min(max(share, 0.001), 0.999) if 0 < share < 1 else share
    return f"{shown * 100:.1f}".removesuffix(".0") + "%"


def rate_with_interval(share: float | None, interval: Interval | None) -> str:
    return percent(share) + (f" (95% interval {interval})" if interval else "")


def score_with_interval(score: float | None, interval: Interval | None = None) -> str:
    if score is None:
        return "n/a"
    return f"{score:.3f}" + (f" (95% interval {interval.low:.3f} to {interval.high:.3f})" if interval else "")


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return ""
    if milliseconds >= 1000:
        return f"{milliseconds / 1000:,.1f} s"
    return f"{milliseconds:.{1 if milliseconds < 10 else 0}f} ms"


def dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:,.{2 if cost >= 1 else 4}f}"


def totals_line(totals: Mapping[str, int]) -> str:
    parts = [f"{totals[status]:,} {word}" for status, word in STATUS_WORDS.items() if totals.get(status)]
    return ", ".join(parts) or "no cases"


def sandbox_line(record: JsonObject) -> str:
    guarantees = ", ".join(str(name).replace("_", " ") for name in record.get("guarantees", []))
    live = record.get("why_live") and f"live, because {record['why_live']}"
    return f"{record.get('backend', 'unknown')} ({live or guarantees or 'no isolation'})"

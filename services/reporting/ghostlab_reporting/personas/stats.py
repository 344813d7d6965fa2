"""The statistics of a list of values, by kind, and the bands of a numeric axis."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from ghostlab_formats.document import JsonObject
from ghostlab_formats.text.wording import count
from ghostlab_formats.trials.base import as_text
from ghostlab_formats.trials.output import FacetKind
from ghostlab_formats.trials.policy import Band

TEXT_SAMPLES = 5
_BAND_NAMES = {2: ("Lower", "Higher"), 3: ("Low", "Medium", "High")}

T = TypeVar("T")


def statistics(kind: FacetKind, values: Sequence[Any]) -> JsonObject:
    return {kind: {"numerical": numerical, "categorical": categorical, "textual": textual}[kind](values)}


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def number_text(number: float) -> str:
    return str(int(number)) if number == int(number) else str(number)


def categories_of(value: Any) -> list[str]:
    if isinstance(value, list):
        return ["(missing)" if item is None else as_text(item) for item in value]
    return [as_text(value)]


def one_line(value: Any) -> str:
    return " ".join(as_text(value).split())


def distinct(values: Iterable[Any]) -> list[str]:
    return list(dict.fromkeys(map(one_line, values)))


def in_size_order(groups: Mapping[str, list[T]]) -> dict[str, list[T]]:
    return dict(sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])))


def numerical(values: Sequence[Any]) -> JsonObject:
    counts = sorted(Counter(filter(is_number, values)).items())
    if not (total := sum(times for _, times in counts)):
        return {"count": 0, "min": None, "max": None, "avg": None, "std": None, "counts": []}
    mean = math.fsum(number * times for number, times in counts) / total
    variance = math.fsum((number - mean) ** 2 * times for number, times in counts) / total
    return {
        "count": total,
        "min": float(counts[0][0]),
        "max": float(counts[-1][0]),
        "avg": round(mean, 4),
        "std": round(math.sqrt(variance), 4),
        "counts": [{"value": number_text(number), "count": times} for number, times in counts],
    }


def categorical(values: Sequence[Any]) -> JsonObject:
    are_names = set(map(type, values)) == {str}
    counts = Counter(values if are_names else (category for value in values for category in categories_of(value)))
    rows = [{"value": category, "count": times} for category, times in counts.most_common()]
    return {"count": counts.total(), "distinctCount": len(counts), "counts": rows}


def textual(values: Sequence[Any]) -> JsonObject:
    """Answers that differ in a word stay apart, since that word may be "not"."""
    counts = Counter(map(one_line, values))
    commonest = counts.most_common(TEXT_SAMPLES)
    return {
        "count": len(values),
        "uniqueCount": len(counts),
        "samples": [text for text, _ in commonest],
        "counts": [{"value": text, "count": times, "samples": [text]} for text, times in commonest],
        "summary": f"{count(len(values), 'answer')}, {len(counts):,} distinct." if values else None,
        "summaryType": "heuristic" if values else None,
    }


def bands_of(values: Iterable[Any]) -> list[Band]:
    """Up to three of about equal size, and none if the numbers do not split."""
    counts = sorted(Counter(filter(is_number, values)).items())
    wanted, total = min(3, len(counts)), sum(times for _, times in counts)
    groups: list[list[float]] = [[]]
    held = 0
    for place, (number, times) in enumerate(counts, start=1):
        groups[-1].append(number)
        held += times
        if held >= total / wanted and 0 < wanted - len(groups) <= len(counts) - place:
            groups.append([])
            held = 0
    names = _BAND_NAMES.get(len(groups), ())
    return [
        Band(label=f"{name} ({_span(group[0], group[-1])})", min=group[0], max=group[-1])
        for name, group in zip(names, groups, strict=False)
    ]


def _span(low: float, high: float) -> str:
    return "-".join(number_text(end) if end == int(end) else f"{end:.1f}" for end in dict.fromkeys((low, high)))

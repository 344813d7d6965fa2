"""Rates that carry their uncertainty."""

import math
from collections.abc import Sequence

from ghostlab_formats.document import Document

Z_95 = 1.959963984540054


class Interval(Document):
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:.0%} to {self.high:.0%}"


def rate(part: float, whole: float, places: int = 4) -> float | None:
    """None when there is nothing to divide by: the unknown is not zero."""
    return round(part / whole, places) if whole else None


def mean(values: Sequence[float], places: int = 4) -> float | None:
    return rate(math.fsum(values), len(values), places)


def percentile(values: Sequence[float], share: float) -> float | None:
    """The nearest-rank percentile, so that the answer is always a value that was measured."""
    return sorted(values)[max(math.ceil(share * len(values)), 1) - 1] if values else None


def wilson(successes: float, trials: float) -> Interval | None:
    """The 95% Wilson score interval of a proportion."""
    if not trials:
        return None
    share, weight = successes / trials, Z_95**2 / trials
    centre = (share + weight / 2) / (1 + weight)
    margin = Z_95 * math.sqrt(share * (1 - share) / trials + weight / (4 * trials)) / (1 + weight)
    return Interval(low=round(max(0.0, centre - margin), 4), high=round(min(1.0, centre + margin), 4))


def pass_hat_k(passes: int, runs: int, k: int) -> float:
    """The unbiased estimate of the chance that k attempts at one case all pass."""
    return math.comb(passes, k) / math.comb(runs, k)

"""The bootstrap and the permutation test. Both are seeded, so that the same runs give the same answer."""

from collections.abc import Iterable, Sequence

import numpy as np

from ghostlab_formats.reports.statistics import Interval

DRAWS = 10_000
_TOLERANCE = 1e-9

PairedSamples = tuple[Sequence[float], Sequence[float]]


def bootstrap_interval(values: Sequence[float]) -> Interval | None:
    """The 95% percentile interval of the mean. One value says nothing of the spread."""
    if len(values) < 2:
        return None
    random, pool = np.random.default_rng(0), np.sort(values)
    totals = np.zeros(DRAWS)
    for _ in values:
        totals += random.choice(pool, DRAWS)
    low, high = np.quantile(totals / len(values), [0.025, 0.975])
    return Interval(low=round(float(low), 6), high=round(float(high), 6))


def chance_of_drop(cases: Iterable[PairedSamples]) -> float:
    """How often the mean score falls this far when each case's attempts are dealt to the two runs at random."""
    random = np.random.default_rng(0)
    observed, dealt = 0.0, np.zeros(DRAWS)
    for before, after in cases:
        scores, counts = np.unique([*before, *after], return_counts=True)
        if len(scores) > 1:
            # With the pooled attempts fixed, a case's drop is linear in the sum that the base is dealt.
            weight = 1 / len(before) + 1 / len(after)
            observed += weight * sum(before)
            dealt += weight * (random.multivariate_hypergeometric(counts, len(before), DRAWS) @ scores)
    return (int(np.count_nonzero(dealt >= observed - _TOLERANCE)) + 1) / (DRAWS + 1)

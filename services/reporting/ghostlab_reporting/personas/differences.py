"""What differs: the gaps between segments that are too large for chance, given how many were looked at."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, xlogy

from ghostlab_formats.document import JsonObject
from ghostlab_reporting.personas.segments import FLAT, Dimension, Floats, Measure, dimension_label

FALSE_DISCOVERY_RATE = 0.05
SMALLEST_SEGMENT = 3


class _Test(NamedTuple):
    p: float
    measure: Measure
    series: int
    dimension: Dimension


def what_differs(measures: Sequence[Measure], dimensions: Iterable[Dimension]) -> JsonObject:
    tests = sorted(_tests(measures, dimensions), key=lambda test: test.p) if measures else []
    adjusted = zip(tests, _benjamini_hochberg([test.p for test in tests]), strict=True)
    return {
        "method": "Kruskal-Wallis on persona means, with the Benjamini-Hochberg adjustment",
        "falseDiscoveryRate": FALSE_DISCOVERY_RATE,
        "comparisons": len(tests),
        "gaps": [_gap(test, q) for test, q in adjusted if q <= FALSE_DISCOVERY_RATE],
    }


def _tests(measures: Sequence[Measure], dimensions: Iterable[Dimension]) -> Iterable[_Test]:
    """One for each facet and dimension. A facet's best category pays for there having been several."""
    series = [(measure, _series_to_test(measure)) for measure in measures]
    scores = np.stack([_scores(measure.values[:, each]) for measure, own in series for each in own], axis=2)
    for dimension in dimensions:
        chances = iter(_chances(dimension.totals(scores)).tolist())
        for measure, own in series:
            if tested := [(p, each) for each, p in zip(own, chances, strict=False) if not np.isnan(p)]:
                p, best = min(tested)
                yield _Test(min(p * len(tested), 1), measure, best, dimension)


def _series_to_test(measure: Measure) -> list[int]:
    """Of two categories that exclude each other, one says it all."""
    if len(measure.categories) == 2 and np.allclose(measure.values[measure.answers > 0].sum(axis=1), 1):
        return [int(measure.categories[1] in ("true", "yes"))]
    return list(range(measure.values.shape[1]))


def _scores(values: Floats) -> Floats:
    """For each persona: whether it answered, its rank and its square, and its side of a value that most share."""
    scores, known = np.zeros((len(values), 5)), ~np.isnan(values)
    if known.any():
        _, places, ties = np.unique(values[known], return_inverse=True, return_counts=True)
        ranks = (np.cumsum(ties) - ties / 2)[places] / len(places) - 0.5
        sides = (places - ties.argmax()) * (ties.max() * 2 >= len(places))
        scores[known] = np.column_stack([np.ones(len(places)), ranks, ranks**2, sides < 0, sides > 0])
    return scores


def _chances(totals: Floats) -> Floats:
    """The p-value of each series from its scores' totals by segment. NaN where there is nothing to compare."""
    kept: NDArray[np.bool_] = totals[:, 0] >= SMALLEST_SEGMENT
    sizes, ranks, squares, below, above = np.moveaxis(totals * kept[:, None], 1, 0)
    personas, freedom = sizes.sum(axis=0), kept.sum(axis=0) - 1
    with np.errstate(all="ignore"):
        centre = ranks.sum(axis=0) ** 2 / personas
        between, whole = (ranks**2 / np.maximum(sizes, 1)).sum(axis=0) - centre, squares.sum(axis=0) - centre
        by_rank = chdtrc(freedom, np.maximum((personas - 1) * between / whole, 0))
        # The rank test overstates a rare answer that falls in a small segment, and the G-test does not.
        sides = np.stack([below, sizes - below - above, above])
        expected = sides.sum(axis=1, keepdims=True) * sizes / personas
        g = 2 * (xlogy(sides, sides) - xlogy(sides, expected)).sum(axis=(0, 1))
        kinds = (sides.sum(axis=1) > 0).sum(axis=0)
        by_side = np.where(kinds > 1, chdtrc(freedom * (kinds - 1), np.maximum(g, 0)), 0)
    return np.where((freedom > 0) & (whole > FLAT), np.maximum(by_rank, by_side), np.nan)


def _benjamini_hochberg(ascending: list[float]) -> list[float]:
    scaled = np.array(ascending) * len(ascending) / np.arange(1, len(ascending) + 1)
    return [float(q) for q in np.minimum.accumulate(scaled[::-1])[::-1]]


def _gap(test: _Test, q: float) -> JsonObject:
    measure, column = test.measure, test.measure.column
    estimates = {segment: each[test.series] for segment, each in measure.estimates(test.dimension).items()}
    estimates = {segment: each for segment, each in estimates.items() if each.personas >= SMALLEST_SEGMENT}
    personas = sum(each.personas for each in estimates.values())
    mean = sum(each.value * each.personas for each in estimates.values()) / personas
    # By weight of evidence, so that a tiny segment does not take the credit for a gap between large ones.
    ranked = sorted(estimates.items(), key=lambda item: (item[1].value - mean) * item[1].personas ** 0.5)
    low, high = (
        {"bucket": name, "personaCount": each.personas, **each.to_data()} for name, each in (ranked[0], ranked[-1])
    )
    return {
        "field": column.key,
        "contextKey": column.context.key,
        "facetKey": column.facet.key,
        "facetLabel": column.context.label if column.facet.key == "response" else column.facet.label,
        "category": None if measure.is_number else measure.categories[test.series],
        "dimension": test.dimension.key,
        "dimensionLabel": dimension_label(test.dimension.key),
        "personaCount": personas,
        "pValue": float(f"{test.p:.3g}"),
        "qValue": float(f"{q:.3g}"),
        "higher": high,
        "lower": low,
    }

"""Facets by persona. However many trials a persona has, it counts once here, by the mean of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import stdtrit

from ghostlab_formats.document import JsonObject
from ghostlab_formats.reports.statistics import wilson
from ghostlab_formats.trials.base import as_words, leaf
from ghostlab_reporting.personas.pooling import Column
from ghostlab_reporting.personas.stats import categorical, categories_of, is_number

MOST_CATEGORIES = 20
MOST_EXPLORED_CATEGORIES = 8
FLAT = 1e-9
"""A spread below this share of the cohort's is rounding error."""

_LABELS = {"age": "Age", "age_bracket": "Age", "cog_skepticism": "Skepticism"}

Floats = NDArray[np.float64]


def dimension_label(key: str) -> str:
    return _LABELS.get(key) or as_words(key)


def t_quantile(freedom: int) -> float:
    return float(stdtrit(freedom, 0.975))


@dataclass
class Dimension:
    key: str
    segments: list[str]
    codes: NDArray[np.int32]
    """Each persona's place in `segments`, or -1."""

    def totals(self, by_persona: Floats) -> Floats:
        """The rows added up within each segment."""
        (known,) = np.nonzero(self.codes >= 0)
        shape = (len(self.segments), len(self.codes))
        members = csr_array((np.ones(len(known)), (self.codes[known], known)), shape=shape)
        return np.asarray(members @ by_persona.reshape(shape[1], -1)).reshape(shape[0], *by_persona.shape[1:])


def dimensions_of(personas: Sequence[dict[str, str]], seen: Sequence[int]) -> dict[str, Dimension]:
    """In order of appearance, over the personas of the trials that count."""
    places: dict[str, dict[str, int]] = {}
    codes: dict[str, list[int]] = {}
    for persona in seen:
        for key, segment in personas[persona].items():
            if key not in places:
                places[key], codes[key] = {}, [-1] * len(personas)
            codes[key][persona] = places[key].setdefault(segment, len(places[key]))
    return {key: Dimension(key, list(places[key]), np.array(codes[key], dtype=np.int32)) for key in places}


class Estimate(NamedTuple):
    personas: int
    value: float
    low: float | None
    high: float | None

    def to_data(self) -> JsonObject:
        figures = {"estimate": self.value, "low": self.low, "high": self.high}
        return {name: None if figure is None else round(figure, 4) for name, figure in figures.items()}


class Measure:
    """One series for a numerical facet, and one for each category of a categorical one."""

    def __init__(self, column: Column, persona_of: Sequence[int | None], personas: int) -> None:
        self.column = column
        self.is_number = column.facet.kind == "numerical"
        owned = [(persona_of[trial], value) for trial, value in zip(column.trials, column.values, strict=True)]
        owned = [pair for pair in owned if pair[0] is not None and (not self.is_number or is_number(pair[1]))]
        owners = np.array([persona for persona, _ in owned], dtype=np.intp)
        self.answers = np.bincount(owners, minlength=personas)
        self.ranking = [] if self.is_number else [row["value"] for row in categorical(column.values)["counts"]]
        declared = column.facet.categories or []
        self.categories = sorted(self.ranking[:MOST_CATEGORIES], key=lambda each: [*declared, each].index(each))
        if self.is_number:
            series = [[float(value) for _, value in owned]]
        else:
            chosen = [categories_of(value) for _, value in owned]
            series = [[float(category in each) for each in chosen] for category in self.categories]
        sums = np.array([np.bincount(owners, np.array(each), personas) for each in series]).T
        self.values: Floats = sums / np.where(self.answers, self.answers, np.nan)[:, None]
        """A row for each persona, NaN for one that gave no answer, and a column for each series."""

    @property
    def is_explored(self) -> bool:
        name = leaf(self.column.facet.key)
        is_bookkeeping = name.endswith(("_id", "_label")) or name in ("task_author", "verifier_mode")
        is_result = self.column.facet.role in ("primary", "score", "evidence")
        return is_result and not is_bookkeeping and len(self.ranking) <= MOST_EXPLORED_CATEGORIES

    @property
    def scale(self) -> tuple[float, float] | None:
        """The declared one, if the answers keep to it."""
        facet, context, known = self.column.facet, self.column.context, self.values[self.answers > 0]
        ends = context if facet.scale_min is None and facet.role == "primary" else facet
        low, high = ends.scale_min, ends.scale_max
        if low is None or high is None or not np.all((low <= known) & (known <= high)):
            return None
        return low, high

    def estimates(self, dimension: Dimension) -> dict[str, list[Estimate]]:
        """By segment, for each series, with its 95% interval. `estimate` in segments.js does the same on demand."""
        answered = self.answers > 0
        sizes = dimension.totals(answered.astype(float))
        sums = dimension.totals(np.nan_to_num(self.values))
        filled = [(code, segment, int(sizes[code])) for code, segment in enumerate(dimension.segments) if sizes[code]]
        if not self.is_number:
            return {segment: [_share(total, size) for total in sums[code].tolist()] for code, segment, size in filled}
        means = sums[:, 0] / np.maximum(sizes, 1)
        squares = dimension.totals(np.nan_to_num(self.values[:, 0] - means[dimension.codes]) ** 2)
        cohort, (lowest, highest) = self.values[answered, 0], self.scale or (-np.inf, np.inf)
        spread = float(cohort.var(ddof=1)) if len(cohort) > 1 else None
        estimates = {}
        for code, segment, size in filled:
            mean, own = float(means[code]), float(squares[code]) / max(size - 1, 1)
            if spread is None:
                estimates[segment] = [Estimate(size, mean, None, None)]
                continue
            # One persona, or a few that happen to agree, must not look certain: they borrow the cohort's spread.
            variance, freedom = (own, size - 1) if own > FLAT * spread else (spread, len(cohort) - 1)
            margin = t_quantile(freedom) * (variance / size) ** 0.5
            estimates[segment] = [Estimate(size, mean, max(mean - margin, lowest), min(mean + margin, highest))]
        return estimates


def _share(total: float, size: int) -> Estimate:
    interval = wilson(min(total, size), size)
    return Estimate(size, total / size, interval.low if interval else None, interval.high if interval else None)

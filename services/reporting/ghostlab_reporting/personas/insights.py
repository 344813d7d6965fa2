"""Persona tables: the declared ones, and those of the explorer."""

from collections.abc import Iterator, Sequence
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_formats.trials.base import leaf
from ghostlab_reporting.personas.pooling import Column, Pool, Topic
from ghostlab_reporting.personas.segments import Estimate, Measure, dimension_label, dimensions_of
from ghostlab_reporting.personas.stats import in_size_order, statistics

STORED_DIMENSIONS = 100
"""The file holds the explorer's tables for this many. The page computes any of them when it is asked to."""


class Insights:
    def __init__(self, pool: Pool, personas: Sequence[dict[str, str]]) -> None:
        persona_of = [trial.persona for trial in pool.ready]
        self.seen = [persona for persona in dict.fromkeys(persona_of) if persona is not None]
        self.dimensions = dimensions_of(personas, self.seen)
        self.measures = {
            column: Measure(column, persona_of, len(personas))
            for column in pool.columns
            if column.facet.kind != "textual" and column.values and self.dimensions
        }
        self._segments_of = [{} if persona is None else personas[persona] for persona in persona_of]
        self._declared: set[Column] = set()

    @property
    def compared(self) -> list[Measure]:
        return [measure for column, measure in self.measures.items() if measure.is_explored or column in self._declared]

    def by_segment(self, column: Column, dimension: str) -> dict[str, list[Any]]:
        groups: dict[str, list[Any]] = {}
        for trial, value in zip(column.trials, column.values, strict=True):
            if segment := self._segments_of[trial].get(dimension):
                groups.setdefault(segment, []).append(value)
        return in_size_order(groups)

    def declared(self, column: Column, dimension: str) -> JsonObject | None:
        self._declared.add(column)
        return self._table(column, dimension)

    def explored(self, topic: Topic) -> Iterator[JsonObject]:
        for column in topic.columns.values():
            if column in self.measures and self.measures[column].is_explored:
                yield from filter(None, (self._table(column, key) for key in list(self.dimensions)[:STORED_DIMENSIONS]))

    def _table(self, column: Column, dimension: str) -> JsonObject | None:
        if len(groups := self.by_segment(column, dimension)) < 2:
            return None
        facet, measure = column.facet, self.measures[column]
        estimates = measure.estimates(self.dimensions[dimension])
        table: JsonObject = {
            "id": f"{column.context.key}.persona_dist.{leaf(facet.key)}.{dimension}",
            "facetKey": facet.key,
            "facetLabel": facet.label,
            "kind": facet.kind,
            "groupByPersonaDimension": dimension,
            "groupByLabel": dimension_label(dimension),
            "lens": "persona",
            "total": sum(map(len, groups.values())),
            "buckets": [
                {"bucket": segment, "count": len(values)}
                | statistics(facet.kind, values)
                | _certainty(measure, estimates.get(segment))
                for segment, values in groups.items()
            ],
        }
        if facet.kind == "categorical":
            shown = {row["value"] for bucket in table["buckets"] for row in bucket["categorical"]["counts"]}
            table["categories"] = [category for category in measure.ranking if category in shown]
        return table


def _certainty(measure: Measure, estimates: list[Estimate] | None) -> JsonObject:
    if not estimates:
        return {"personaCount": 0, "interval": None}
    size = {"personaCount": estimates[0].personas}
    if measure.is_number:
        return size | {"interval": estimates[0].to_data()}
    shares = zip(measure.categories, estimates, strict=True)
    return size | {"intervals": [{"value": category, **share.to_data()} for category, share in shares]}

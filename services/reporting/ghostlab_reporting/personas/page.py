"""The report's page. It holds each persona's answers once, and computes any table from them when it is shown."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from ghostlab_formats.document import JsonObject
from ghostlab_formats.security.secrets import map_strings
from ghostlab_formats.text.markdown import visible
from ghostlab_reporting.dashboard.page import TEMPLATES, page_environment
from ghostlab_reporting.personas.aggregation import AggregationBuilder
from ghostlab_reporting.personas.differences import SMALLEST_SEGMENT
from ghostlab_reporting.personas.segments import FLAT, Dimension, Measure, dimension_label, t_quantile
from ghostlab_reporting.personas.stats import number_text

_OWN = Path(__file__).with_name("templates")
_MOST_BARS = 12


def report_html(aggregation: AggregationBuilder) -> str:
    environment = page_environment(
        _OWN,
        styles=(TEMPLATES / "base.css", TEMPLATES / "overview.css", _OWN / "report.css"),
        scripts=(TEMPLATES / "dom.js", _OWN / "segments.js", _OWN / "report.js"),
    )
    return environment.get_template("report.html").render(
        name=aggregation.name,
        job=aggregation.to_data(),
        data=_page_data(aggregation),
        histogram=_histogram,
        figure=_figure,
        smallest_segment=SMALLEST_SEGMENT,
    )


def _page_data(aggregation: AggregationBuilder) -> JsonObject:
    insights, tasks = aggregation.insights, aggregation.pool.tasks.values()
    orders = {key: values for task in tasks if task.strategy for key, values in task.strategy.dimension_filters.items()}
    measures = {measure.column.key: _measure(measure, aggregation) for measure in insights.compared}
    dimensions = {key: _dimension(each, orders.get(key, [])) for key, each in insights.dimensions.items()}
    data = {
        "measures": list(map(list, measures.items())),
        "dimensions": list(map(list, dimensions.items())),
        "gaps": aggregation.what_differs["gaps"],
        "declared": [
            [f"{context['key']}.{table['facetKey']}", table["groupByPersonaDimension"], table["facetLabel"]]
            for context in aggregation.contexts
            for table in context.get("personaDistributions", [])
        ],
    }
    quantiles = [round(t_quantile(freedom), 5) for freedom in range(1, len(insights.seen))]
    return {**map_strings(data, visible), "tQuantiles": quantiles, "flat": FLAT}


def _measure(measure: Measure, aggregation: AggregationBuilder) -> JsonObject:
    facet, context = measure.column.facet, measure.column.context
    labels = {option.id: option.label for option in aggregation.pool.topics[context.key].options}
    return {
        "label": facet.label,
        "context": context.label,
        "scale": measure.scale,
        "categories": measure.categories,
        "labels": [labels.get(each, each) for each in measure.categories],
        "answers": _joined(measure.answers.tolist()),
        "series": [_joined(series) for series in measure.values.T.tolist()],
    }


def _dimension(dimension: Dimension, listed: Sequence[str]) -> JsonObject:
    """Segments are shown as the strategy lists them, and else as people would sort them."""

    def place(code: int) -> tuple[int, list[str]]:
        name = dimension.segments[code]
        parts = [part.zfill(20) if part.isdigit() else part.casefold() for part in re.split(r"(\d+)", name)]
        return listed.index(name) if name in listed else len(listed), parts

    return {
        "label": dimension_label(dimension.key),
        "segments": dimension.segments,
        "order": sorted(range(len(dimension.segments)), key=place),
        "codes": ",".join(map(str, dimension.codes.tolist())),
    }


def _joined(numbers: list[float]) -> str:
    """Text that the page splits only when it needs the numbers."""
    return ",".join("" if math.isnan(number) else number_text(number) for number in numbers)


def _histogram(field: JsonObject) -> list[tuple[str, int]]:
    """A bar for each whole number if there are few, and else for each of some equal ranges."""
    counts = {float(row["value"]): row["count"] for row in field["numerical"]["counts"]}
    low, high = min(counts), max(counts)
    if all(number.is_integer() for number in counts):
        scale = [end for end in (field["scaleMin"], field["scaleMax"]) if end is not None]
        for first, last in ((min([low, *scale]), max([high, *scale])), (low, high)):
            if last - first < _MOST_BARS:
                return [(str(number), counts.get(number, 0)) for number in range(int(first), int(last) + 1)]
    if low == high:
        return [(_figure(low), counts[low])]
    bars = [0] * (_MOST_BARS // 2)
    for number, times in counts.items():
        bars[min(int((number - low) / (high - low) * len(bars)), len(bars) - 1)] += times
    return [(f"{_figure(low + (high - low) * place / len(bars))}+", times) for place, times in enumerate(bars)]


def _figure(number: float) -> str:
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.3g}"

"""Free text in groups: under the facet that it explains, and as the units that a model can read."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from ghostlab_formats.document import JsonObject
from ghostlab_formats.trials.base import leaf
from ghostlab_formats.trials.policy import Analysis, Band, Scan, Summary
from ghostlab_reporting.personas.insights import Insights
from ghostlab_reporting.personas.pooling import Column, Topic
from ghostlab_reporting.personas.segments import dimension_label
from ghostlab_reporting.personas.stats import (
    TEXT_SAMPLES,
    bands_of,
    categories_of,
    distinct,
    in_size_order,
    is_number,
    one_line,
    textual,
)

BUCKET_SAMPLES = 3
_EXCERPTS = 20
_LONGEST_EXCERPT = 400
_LONGEST_SCANNED = 2000
_AUTO_INSTRUCTION = "Say in a sentence or two what each group's answers have in common, and how the groups differ."

Groups = dict[str, list[Any]]


class _Grouping(NamedTuple):
    mode: str
    label: str
    groups: Groups


def views(topic: Topic) -> Iterator[JsonObject]:
    for text, target, groups in _bindings(topic):
        answers = [answer for group in groups.values() for answer in group]
        if leaf(text.facet.key) != "task_goal_label" and not len(distinct(answers)) < 2 < len(answers):
            yield {
                "type": "text_by_primary_category",
                "primaryFacetKey": target.facet.key,
                "textFacetKey": text.key,
                "buckets": [
                    {"category": name, "count": len(group), "samples": distinct(group)[:BUCKET_SAMPLES]}
                    for name, group in groups.items()
                ],
            }


def summaries(topic: Topic, declared: Sequence[Summary], insights: Insights) -> Iterator[JsonObject]:
    for number, summary in enumerate(declared, start=1):
        yield from _summary(topic, summary, f"summary_{number}", insights, auto=False)
    covered = {(leaf(each.target_facet_key), leaf(each.group_by_facet_key)) for each in declared}
    for text, target, _ in _bindings(topic):
        name = leaf(text.facet.key)
        if (name, leaf(target.facet.key)) not in covered and len(distinct(text.values)) >= 3:
            automatic = Summary(
                title=text.facet.label,
                target_facet_key=text.facet.key,
                group_by_facet_key=target.facet.key,
                summary_kind="llm_bucket_summary",
                instruction=_AUTO_INSTRUCTION,
                lens="general",
            )
            yield from _summary(topic, automatic, f"auto_summary.{name}", insights, auto=True)


def scans(topic: Topic, declared: Sequence[Scan], insights: Insights) -> Iterator[JsonObject]:
    for number, scan in enumerate(declared, start=1):
        text = topic.find(scan.target_facet_key)
        if text is None or not (grouping := _grouping(topic, text, scan, insights)).groups:
            continue
        groups, ids = grouping.groups, count()
        answers = [answer for group in groups.values() for answer in group]
        title = f"{text.facet.label} judge by {grouping.label}"
        yield _unit(scan, f"{topic.context.key}.judge_{number}", title, grouping, scan.judge_kind) | {
            "judgeKind": scan.judge_kind,
            "prompt": scan.prompt or None,
            "rubric": scan.rubric or None,
            "signals": [signal.to_data() | {"description": signal.description or None} for signal in scan.signals],
            "overall": {"count": len(answers), "samples": distinct(text.values)[:TEXT_SAMPLES]},
            "total": len(answers),
            "scanSamples": [
                {"id": next(ids), "text": _cut(one_line(answer), _LONGEST_SCANNED), "group": name}
                for name, group in groups.items()
                for answer in group
            ],
            "signalStats": [],
            "buckets": [
                {"bucket": name, "count": len(group), "samples": distinct(group)[:BUCKET_SAMPLES]}
                for name, group in groups.items()
            ],
        }


def resolved(analysis: Analysis) -> JsonObject:
    """The directive as written, with what it implies."""
    by_persona = analysis.group_by_persona_dimension and not analysis.group_by_mode
    return (
        analysis.as_written() | {"lens": analysis.lens} | ({"groupByMode": "persona_attribute"} if by_persona else {})
    )


def _summary(topic: Topic, summary: Summary, name: str, insights: Insights, *, auto: bool) -> Iterator[JsonObject]:
    text = topic.find(summary.target_facet_key)
    if text and text.facet.kind == "textual" and (grouping := _grouping(topic, text, summary, insights)).groups:
        title = f"{text.facet.label} by {grouping.label}"
        yield _unit(summary, f"{topic.context.key}.{name}", title, grouping, summary.summary_kind) | {
            "summaryKind": summary.summary_kind,
            "instruction": summary.instruction or None,
            "auto": auto,
            "overall": textual(text.values),
            "buckets": [_bucket(name, group) for name, group in grouping.groups.items()],
        }


def _bucket(name: str, answers: list[Any]) -> JsonObject:
    stats, size = textual(answers), min(len(answers), _EXCERPTS)
    # Evenly spaced, repeats included, so that the model sees each opinion about as often as it was held.
    excerpts = [_cut(one_line(answers[place * len(answers) // size]), _LONGEST_EXCERPT) for place in range(size)]
    kept = {key: stats[key] for key in ("count", "samples", "summary", "summaryType")}
    return {"bucket": name, **kept, "excerpts": excerpts}


def _unit(analysis: Analysis, usual_id: str, usual_title: str, grouping: _Grouping, kind: str) -> JsonObject:
    return {
        "id": analysis.id or usual_id,
        "title": analysis.title or usual_title,
        "targetFacetKey": analysis.target_facet_key,
        "groupByFacetKey": analysis.group_by_facet_key or None,
        "groupByPersonaDimension": analysis.group_by_persona_dimension or None,
        "groupByLabel": grouping.label,
        "groupByMode": grouping.mode,
        "lens": analysis.lens,
        "status": "ready_for_llm" if kind.startswith("llm_") else "heuristic",
    }


def _grouping(topic: Topic, text: Column, analysis: Analysis, insights: Insights) -> _Grouping:
    mode, dimension = analysis.group_by_mode, analysis.group_by_persona_dimension
    if dimension and mode in ("", "persona_attribute"):
        return _Grouping("persona_attribute", dimension_label(dimension), insights.by_segment(text, dimension))
    axis = topic.find(analysis.group_by_facet_key) if analysis.group_by_facet_key else None
    if axis and mode in ("", "categorical", "numeric_band"):
        mode = mode or ("numeric_band" if axis.facet.kind == "numerical" else "categorical")
        bands = analysis.bands or bands_of(axis.values) if mode == "numeric_band" else None
        return _Grouping(mode, axis.facet.label, in_size_order(_by_facet(text, axis, bands)))
    return _Grouping("none", "All", {"All": text.values} if text.values else {})


def _bindings(topic: Topic) -> Iterator[tuple[Column, Column, Groups]]:
    """Each text that explains a facet whose values form groups. No axis is ever guessed."""
    for text in topic.columns.values():
        named = text.facet.explains_facet_key if text.facet.kind == "textual" else None
        if named and (target := topic.find(named)) and target.facet.kind != "textual":
            bands = bands_of(target.values) if target.facet.kind == "numerical" else None
            if len(groups := _by_facet(text, target, bands)) >= 2:
                yield text, target, groups


def _by_facet(text: Column, axis: Column, bands: list[Band] | None) -> Groups:
    """In the bands' order, or else by size. A trial that chose several categories is in each."""
    value_of = dict(zip(axis.trials, axis.values, strict=True))
    groups: Groups = {band.label: [] for band in bands or []}
    for trial, answer in zip(text.trials, text.values, strict=True):
        if trial in value_of:
            for name in _groups_of(value_of[trial], bands):
                groups.setdefault(name, []).append(answer)
    return in_size_order(groups) if bands is None else {name: group for name, group in groups.items() if group}


def _groups_of(value: Any, bands: list[Band] | None) -> list[str]:
    if bands is None:
        return categories_of(value)
    return [band.label for band in bands if band.holds(value)][:1] if is_number(value) else []


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"

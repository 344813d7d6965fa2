"""Which directives apply to a context, and which of them name what the job does not have."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import get_args

from ghostlab_formats.text.spelling import nearest
from ghostlab_formats.text.wording import some
from ghostlab_formats.trials.base import leaf
from ghostlab_formats.trials.policy import Distribution, GroupMode, Match, Summary
from ghostlab_reporting.personas.pooling import Directive, Pool, Topic


def directives_for(topic: Topic, pool: Pool) -> list[tuple[Directive, str]]:
    """Each with its file: the verifier's own, then those of the rules that match."""
    found = [pair for pairs in topic.inline.values() for pair in pairs]
    for task in (pool.tasks[key] for key in topic.tasks if key):
        for rule in task.policy.context_rules if task.policy else []:
            if rule.match and rule.match.fits(topic.context.context_type, topic.context.key):
                found += [(directive, task.policy_file) for directive in rule.listed()]
    unique: dict[object, tuple[Directive, str]] = {}
    for directive, source in found:
        unique.setdefault(_identity(directive), (directive, source))
    return list(unique.values())


def default_dimensions(pool: Pool) -> list[str]:
    strategies = (task.strategy for task in pool.tasks.values() if task.strategy)
    return list(dict.fromkeys(key for strategy in strategies for key in strategy.default_dimensions))


def slips(pool: Pool, dimensions: Iterable[str]) -> list[str]:
    """A rule may match contexts with different facets, so a directive is wrong only if it suits none of them."""
    uses: dict[int, tuple[Directive, str, list[Topic]]] = {}
    for topic in pool.topics.values():
        for directive, source in directives_for(topic, pool):
            uses.setdefault(id(directive), (directive, source, []))[2].append(topic)
    found = [
        f"{source}: {slip}"
        for directive, source, topics in uses.values()
        for slip in (*_facet_slips(directive, topics), *_dimension_slips(_dimensions_in(directive), dimensions))
    ]
    for task in pool.tasks.values():
        for rule in task.policy.context_rules if task.policy else []:
            found += [f"{task.policy_file}: {slip}" for slip in _match_slips(rule.match, pool)]
        if task.strategy:
            unknown = _dimension_slips(task.strategy.default_dimensions, dimensions)
            found += [f"{task.strategy_file}: {slip}" for slip in unknown]
    return list(dict.fromkeys(found))


def _identity(directive: Directive) -> object:
    if isinstance(directive, Distribution):
        return leaf(directive.facet_key), None if directive.axes is None else tuple(directive.axes)
    return type(directive), directive.id or directive.to_json()


def _match_slips(match: Match | None, pool: Pool) -> Iterator[str]:
    """A policy may name a context that this job lacks. Only a name that is nearly one of its own is a slip."""
    if match is None:
        yield "a rule has no `match`, so it fits nothing. `match: {}` fits all."
    elif wanted := match.context_type:
        known = {topic.context.context_type for topic in pool.topics.values()}
        if wanted not in known and (near := get_close_matches(wanted.strip().lower(), known, n=1, cutoff=0.85)):
            yield f"no context has the type '{wanted}'. Did you mean '{near[0]}'?"


def _dimensions_in(directive: Directive) -> list[str]:
    if isinstance(directive, Distribution):
        return directive.axes or []
    return list(filter(None, [directive.group_by_persona_dimension]))


def _dimension_slips(named: Iterable[str], known: Iterable[str]) -> Iterator[str]:
    for key in named:
        if key not in known:
            yield f"no persona has the dimension '{key}'.{_advice(key, known)}"


def _facet_slips(directive: Directive, topics: list[Topic]) -> Iterator[str]:
    if isinstance(directive, Distribution):
        yield from _misfit(directive.facet_key, topics, ("numerical", "categorical"), "a distribution")
        return
    yield from _misfit(directive.target_facet_key, topics, ("textual",) * isinstance(directive, Summary), "a summary")
    mode = directive.group_by_mode
    if directive.group_by_facet_key:
        yield from _misfit(directive.group_by_facet_key, topics, ("numerical",) * (mode == "numeric_band"), mode)
    if mode and mode not in get_args(GroupMode):
        yield f"`groupByMode` is '{mode}', so nothing is grouped. Use one of: {', '.join(get_args(GroupMode))}."
    elif mode in ("categorical", "numeric_band") and not directive.group_by_facet_key:
        yield f"`groupByMode` is {mode}, which needs a `groupByFacetKey`."
    elif mode == "persona_attribute" and not directive.group_by_persona_dimension:
        yield f"`groupByMode` is {mode}, which needs a `groupByPersonaDimension`."


def _misfit(key: str, topics: list[Topic], kinds: tuple[str, ...], use: str) -> Iterator[str]:
    columns = [column for topic in topics if (column := topic.find(key))]
    if not columns:
        known = [name for topic in topics for name in topic.columns]
        where = some((topic.context.key for topic in topics), 3)
        yield f"no trial has the facet '{key}' in {where}.{_advice(key, known)}"
    elif kinds and all(column.facet.kind not in kinds for column in columns):
        yield f"the facet '{key}' is {columns[0].facet.kind}, and {use} needs a {' or '.join(kinds)} one."


def _advice(name: str, known: Iterable[str]) -> str:
    if near := nearest(name, known):
        return f" Did you mean '{near}'?"
    return f" There are: {listed}." if (listed := some(known, 8)) else ""

"""persona_strategy.json, and the cohort that it draws from a pool of personas."""

import math
from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import Literal, NamedTuple

from pydantic import Field

from ghostlab_formats.conversations.persona import Persona
from ghostlab_formats.document import Document, JsonObject, fingerprint
from ghostlab_formats.text.spelling import nearest
from ghostlab_formats.text.wording import count, some
from ghostlab_formats.trials.base import CamelDocument, as_text, is_present

_CELLS_NAMED = 3


class PoolPersona(Document):
    """A persona file of ours, or one that has little more than `dimensions`."""

    id: str = ""
    persona_id: str = ""
    name: str = ""
    display_name: str = ""
    summary: str = ""
    source: str = ""
    traits: list[str] = Field(default_factory=list)
    context: JsonObject = Field(default_factory=dict)
    dimensions: JsonObject = Field(default_factory=dict)

    def identity(self, stem: str) -> str:
        return self.id or self.persona_id or stem.removeprefix("persona_")

    def segments(self) -> dict[str, str]:
        return {key: as_text(value).strip() for key, value in self.dimensions.items() if is_present(value)}

    def to_persona(self, persona_id: str) -> Persona:
        described = {"id": persona_id, "name": self.name or self.display_name}
        return Persona.model_validate(self.to_data() | described)


class Strategy(CamelDocument):
    schema_version: str = "1.0"
    default_mode: Literal["single", "random", "stratified"] = "random"
    dimension_filters: dict[str, list[str]] = Field(default_factory=dict)
    stratify_fields: list[str] = Field(default_factory=list)
    sources: list[str] = Field(default_factory=list, description="If any, only personas with such a `source`.")
    pool: str = Field(default="", description="A folder of persona files.")
    cohort_id: str = Field(default="", description="A folder in the pool, to draw from in its place.")
    seed: int = 0
    sample_size: int | None = Field(default=None, ge=1)
    sample_size_per_value_group: int | None = Field(default=None, ge=1)

    @property
    def default_dimensions(self) -> list[str]:
        return self.stratify_fields or list(self.dimension_filters)


class Cohort(NamedTuple):
    ids: list[str]
    shortfalls: list[str]


def draw(strategy: Strategy, pool: Mapping[str, PoolPersona]) -> Cohort:
    """Raises ValueError, with the fix, if the strategy cannot draw anyone."""
    _check(strategy)
    # Ranking by a hash keeps most of a cohort when the pool grows, and is the same on every Python.
    ranked = sorted(pool, key=lambda persona_id: fingerprint([strategy.seed, persona_id]))
    segments = {
        key: pool[key].segments() for key in ranked if pool[key].source in (strategy.sources or [pool[key].source])
    }
    strata = strategy.stratify_fields if strategy.default_mode == "stratified" else []
    cells: dict[tuple[str, ...], list[str]] = {}
    for persona_id, own in segments.items():
        if all(own.get(key) in allowed for key, allowed in strategy.dimension_filters.items() if allowed):
            cells.setdefault(tuple(own[key] for key in strata), []).append(persona_id)
    if not cells:
        raise ValueError(_why_nobody(strategy, list(segments.values())))
    quota = strategy.sample_size_per_value_group if strata else None
    size = 1 if strategy.default_mode == "single" else strategy.sample_size
    ids = sorted(islice(_in_turns([cell[:quota] for cell in cells.values()]), size))
    shortfalls = _thin_cells(strategy, cells) if strata else []
    if size and len(ids) < size:
        shortfalls.append(f"`sampleSize` is {size:,}, and the filters leave only {count(len(ids), 'persona')}.")
    return Cohort(ids, shortfalls)


def _check(strategy: Strategy) -> None:
    if not strategy.dimension_filters and not strategy.cohort_id:
        raise ValueError("it needs `dimensionFilters` or a `cohortId`.")
    if strategy.default_mode != "stratified":
        if strategy.sample_size_per_value_group:
            raise ValueError("`sampleSizePerValueGroup` needs `defaultMode` to be stratified.")
        return
    if not strategy.stratify_fields:
        raise ValueError("the stratified mode needs `stratifyFields`.")
    for key in strategy.stratify_fields:
        if not strategy.dimension_filters.get(key):
            raise ValueError(f"'{key}' is in `stratifyFields`, so list its values in `dimensionFilters`.")
    if bool(strategy.sample_size) == bool(strategy.sample_size_per_value_group):
        raise ValueError("the stratified mode needs one of `sampleSize` and `sampleSizePerValueGroup`, and not both.")
    if strategy.sample_size and strategy.sample_size < (cells := math.prod(map(len, _axes(strategy)))):
        raise ValueError(f"`sampleSize` must be at least {cells:,}, which is one persona for each cell.")


def _axes(strategy: Strategy) -> list[list[str]]:
    return [list(dict.fromkeys(strategy.dimension_filters[key])) for key in strategy.stratify_fields]


def _in_turns(cells: list[list[str]]) -> Iterator[str]:
    for turn in range(max(map(len, cells))):
        yield from (cell[turn] for cell in cells if turn < len(cell))


def _thin_cells(strategy: Strategy, cells: Mapping[tuple[str, ...], list[str]]) -> list[str]:
    total = math.prod(map(len, _axes(strategy)))
    share = strategy.sample_size_per_value_group or (strategy.sample_size or 0) // total
    if not (thin := total - sum(len(cell) >= share for cell in cells.values())):
        return []
    named = islice((cell for cell in product(*_axes(strategy)) if len(cells.get(cell, ())) < share), _CELLS_NAMED)
    examples = "; ".join(f"{' / '.join(cell)} has {len(cells.get(cell, ()))}" for cell in named)
    return [f"the pool has fewer than {count(share, 'persona')} for {thin:,} of {count(total, 'cell')}: {examples}."]


def _why_nobody(strategy: Strategy, personas: list[dict[str, str]]) -> str:
    if not personas:
        return "no persona of the pool has one of its `sources`."
    for key, allowed in strategy.dimension_filters.items():
        if not (values := [own[key] for own in personas if key in own]):
            advice = f" Did you mean '{near}'?" if (near := nearest(key, personas[0])) else ""
            return f"no persona of the pool has the dimension '{key}'.{advice}"
        if not set(values) & set(allowed):
            return f"no persona has an allowed '{key}'. The pool has: {some(values)}."
    return "no persona of the pool passes all the `dimensionFilters` at once. Allow more values."

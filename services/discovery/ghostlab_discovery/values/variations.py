"""Inputs that differ from a working call in one spot, as the walk over a schema finds the spots."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from ghostlab_discovery.values.data import Path
from ghostlab_discovery.values.maker import Maker
from ghostlab_discovery.values.schema import Schema, Shape
from ghostlab_formats.document import JsonObject
from ghostlab_formats.jobs.steps import ExpectedReply

DEEPEST_SPOT = 4
MOST_SPOTS = 200


class Change(NamedTuple):
    label: str
    value: Any
    expect: ExpectedReply = "answer"
    shorter: Any = None
    """A value that differs from it in length alone."""


@dataclass(frozen=True)
class Variation:
    arguments: JsonObject
    path: Path
    label: str
    expect: ExpectedReply
    shorter: JsonObject | None = None

    @property
    def param(self) -> str | None:
        return str(self.path[0]) if self.path else None

    def describe(self) -> str:
        return f"`{'.'.join(map(str, self.path))}` {self.label}" if self.path else self.label


@dataclass(frozen=True)
class Spot:
    """A place in the arguments, a value that fits there, and how to put another value in its stead."""

    path: Path
    schema: Schema
    shape: Shape
    value: Any
    put: Callable[[Any], JsonObject]

    @property
    def name(self) -> str:
        return next((step for step in reversed(self.path) if isinstance(step, str)), "")

    def vary(self, change: Change) -> Variation:
        shorter = None if change.shorter is None else self.put(change.shorter)
        return Variation(self.put(change.value), self.path, change.label, change.expect, shorter)


def spots(schema: Schema, base: JsonObject, maker: Maker) -> list[Spot]:
    """The root, each parameter, optional or not, and what is nested in them. The shallow ones come first."""
    found = [Spot((), schema, shape, base, dict) for shape in schema.shapes if shape.type == "object"]
    for spot in found:
        if len(found) < MOST_SPOTS and len(spot.path) < DEEPEST_SPOT:
            found += _children(spot, maker)
    return found


def _children(parent: Spot, maker: Maker) -> Iterator[Spot]:
    if parent.shape.type == "object":
        members = parent.shape.properties.items()
        for name, schema in members:
            yield from _spots_at(parent, name, schema, maker)
    elif parent.shape.type == "array":
        yield from _spots_at(parent, 0, parent.shape.item(0), maker)


def _spots_at(parent: Spot, step: str | int, schema: Schema, maker: Maker) -> Iterator[Spot]:
    def put(value: Any) -> JsonObject:
        if isinstance(step, int):
            return parent.put([value, *parent.value[1:]])
        members = parent.value | {step: value}
        return parent.put(maker.complete(parent.shape, members) or members)

    present = (
        [parent.value[step]] if step in (parent.value if isinstance(step, str) else range(len(parent.value))) else []
    )
    name = step if isinstance(step, str) else parent.name
    for shape in schema.shapes:
        narrowed = schema.at(
            {"allOf": [shape.keywords, {"type": shape.type}]} if "type" in shape.keywords else schema.node
        )
        fitting = [value for value in present if narrowed.accepts(value)]
        values = fitting or [choice.data for choice in maker.choices(narrowed, name)]
        container = {"object": dict, "array": list}.get(shape.type, object)
        if values and isinstance(values[0], container):
            yield Spot((*parent.path, step), schema, shape, values[0], put)


def in_turns(groups: Iterable[Iterable[Variation]]) -> Iterator[Variation]:
    """One from each group, then the next from each, so that a budget is shared among them."""
    return (each for each in chain.from_iterable(zip_longest(*groups)) if each is not None)

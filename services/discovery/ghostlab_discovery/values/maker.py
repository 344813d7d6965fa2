"""Values that satisfy a schema, the likeliest to be real first."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from ghostlab_discovery.values.data import parsed_json
from ghostlab_discovery.values.known import KnownValues
from ghostlab_discovery.values.patterns import matching
from ghostlab_discovery.values.schema import Schema, Shape
from ghostlab_discovery.values.words import is_wait, quoted_examples, reaches_someone, takes_address, typical_text
from ghostlab_formats.document import JsonObject, canonical

MOST_CHOICES = 6
MOST_STEPS = 3000
DEEPEST = 12
LONGEST_TEXT = 100_000
LONGEST_LIST = 1000
NO_VALUES = "no arguments were found that satisfy its schema"

_ROUNDINGS = (math.ceil, math.floor)


class Value(NamedTuple):
    data: Any
    made_up: bool = True
    """False if the schema leaves no doubt about it, as with a default or an enum member. A refusal is then a fault."""


@dataclass
class Maker:
    tool: str = ""
    known: KnownValues = field(default_factory=KnownValues)
    _steps: int = 0

    def arguments(self, schema: Schema) -> list[Value]:
        """Choices for a tool's required arguments, which are an object whatever the schema says."""
        return self.choices(schema.at({"type": "object", "allOf": [schema.node]}))

    def choices(self, schema: Schema, name: str = "") -> list[Value]:
        """A few distinct values. It is empty if none that fits was found."""
        self._steps = 0
        return self._choices(schema, name, 0)

    def complete(self, shape: Shape, given: JsonObject) -> JsonObject | None:
        """`given` with whatever else the object then requires."""
        self._steps = 0
        found = next(self._objects(shape, 0, given), None)
        return None if found is None else dict(found.data)

    def _choices(self, schema: Schema, name: str, depth: int) -> list[Value]:
        self._steps += 1
        if depth > DEEPEST or self._steps > MOST_STEPS:
            return []
        guesses = (value for shape in schema.shapes for value in self._guesses(shape, name, depth))
        return list(islice((value for value in _distinct(guesses) if schema.accepts(value.data)), MOST_CHOICES))

    def _guesses(self, shape: Shape, name: str, depth: int) -> Iterator[Value]:
        if is_wait(name) and shape.type in ("integer", "number") and not shape.members:
            yield from map(Value, numbers(shape, near=0.01 if shape.type == "number" else 1))
        if (default := shape.keywords.get("default")) is not None and not reaches_someone(default):
            yield Value(default, made_up=False)
        if not takes_address(name, shape.text("format")):
            yield from (Value(example) for example in shape.listed("examples") if not reaches_someone(example))
        if shape.members:
            yield from (Value(member, made_up=False) for member in shape.members)
        elif shape.type == "object":
            yield from self._objects(shape, depth, {})
        elif shape.type == "array":
            yield from self._arrays(shape, name, depth)
        elif shape.type in ("boolean", "null"):
            yield from (Value(data, made_up=False) for data in (False, True, None))
        else:
            yield from map(Value, self._scalars(shape, name))

    def _scalars(self, shape: Shape, name: str) -> Iterator[Any]:
        description = shape.text("description")
        learned = [] if takes_address(name, shape.text("format")) else self.known.suggest(self.tool, name)
        quoted = [] if takes_address(name, shape.text("format")) else quoted_examples(description)
        hints = [hint for hint in learned[:4] + quoted[:3] if not reaches_someone(hint)]
        if shape.type != "string":
            yield from (parsed_json(hint) if isinstance(hint, str) else hint for hint in hints)
            yield from numbers(shape)
            return
        yield from map(str, hints)
        yield from typical_text(name, shape.text("format"), description)
        shortest = min(shape.count("minLength") or 0, LONGEST_TEXT)
        if not takes_address(name, shape.text("format")) or shape.text("pattern") or shape.count("maxLength"):
            yield "sample".ljust(shortest, "s")[: shape.count("maxLength")]
        if pattern := shape.text("pattern"):
            yield from islice((text for text in matching(pattern, shortest) if not reaches_someone(text)), 120)

    def _arrays(self, shape: Shape, name: str, depth: int) -> Iterator[Value]:
        length = max(shape.count("minItems") or 1, len(shape.positions))
        kinds = [shape.item(index) for index in range(min(length, len(shape.positions) + 1))]
        if contained := shape.mapping("contains"):
            kinds[0] = shape.root.at({"allOf": [kinds[0].node, contained]})
        choices = [self._choices(kind, name, depth + 1) for kind in kinds]
        if all(choices) and length <= LONGEST_LIST:
            columns = [choices[min(index, len(choices) - 1)] for index in range(length)]
            for turn in range(max(map(len, choices))):
                items = [column[(turn + index) % len(column)] for index, column in enumerate(columns)]
                yield Value([item.data for item in items], any(item.made_up for item in items))
            yield Value([_numbered(column[0].data, index) for index, column in enumerate(columns)])
        yield Value([])

    def _objects(self, shape: Shape, depth: int, given: JsonObject) -> Iterator[Value]:
        choices = {
            name: [Value(given[name])] if name in given else self._choices(shape.member(name), name, depth + 1)
            for name in _needed(shape, given)
        }
        if not all(choices.values()):
            return
        first = {name: values[0] for name, values in choices.items()}
        yield _joined(first)
        for turn in range(1, MOST_CHOICES):
            yield _joined({name: values[min(turn, len(values) - 1)] for name, values in choices.items()})
            yield from (_joined(first | {name: values[turn]}) for name, values in choices.items() if turn < len(values))


def numbers(shape: Shape, near: float = 1) -> list[float]:
    """Numbers that probably fit: the one nearest to `near`, then the ends and the middle of the range."""
    low, high = bounds(shape)
    step = shape.number("multipleOf") or (1 if shape.type == "integer" else None)
    nearest = min(max(near, -math.inf if low is None else low), math.inf if high is None else high)
    found = [nearest] + ([] if low is None or high is None else [low / 2 + high / 2, low, high])
    found += [nearest + 1, nearest - 1]
    if step:
        found = [rounded(each / step) * step for each in found if math.isfinite(each / step) for rounded in _ROUNDINGS]
    return [int(each) if abs(each) < 2**53 and each == int(each) else each for each in found]


def bounds(shape: Shape) -> tuple[float | None, float | None]:
    """The least and greatest numbers allowed, or just inside an exclusive bound."""
    margin = 1 if shape.type == "integer" else 0.001
    above, below = shape.number("exclusiveMinimum"), shape.number("exclusiveMaximum")
    lows = [each for each in (shape.number("minimum"), None if above is None else above + margin) if each is not None]
    highs = [each for each in (shape.number("maximum"), None if below is None else below - margin) if each is not None]
    return max(lows, default=None), min(highs, default=None)


def _needed(shape: Shape, given: Iterable[str]) -> list[str]:
    names = list(dict.fromkeys([*given, *shape.required]))
    spare = [name for name in [*shape.properties, "first", "second", "third"] if name not in names]
    names += spare[: max(0, (shape.count("minProperties") or 0) - len(names))]
    dependencies = shape.mapping("dependencies") | shape.mapping("dependentRequired")
    for name in names:
        if isinstance(others := dependencies.get(name), list):
            names += [other for other in others if isinstance(other, str) and other not in names]
    return names


def _joined(members: dict[str, Value]) -> Value:
    return Value({name: each.data for name, each in members.items()}, any(each.made_up for each in members.values()))


def _numbered(item: Any, index: int) -> Any:
    """For lists whose items must differ."""
    if isinstance(item, str):
        return f"{item}{index}"
    return item + index if isinstance(item, int | float) and not isinstance(item, bool) else item


def _distinct(values: Iterable[Value]) -> Iterator[Value]:
    seen = set()
    for value in values:
        if (key := canonical(value.data)) not in seen:
            seen.add(key)
            yield value

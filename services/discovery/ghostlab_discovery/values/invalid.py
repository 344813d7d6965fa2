"""Input that breaks each constraint of a schema once."""

from collections.abc import Iterator
from typing import Any

from ghostlab_discovery.values.maker import LONGEST_LIST, LONGEST_TEXT, Maker, bounds
from ghostlab_discovery.values.schema import Schema, Shape
from ghostlab_discovery.values.variations import Change, Spot, Variation, in_turns, spots
from ghostlab_discovery.values.words import is_wait
from ghostlab_formats.document import JsonObject, canonical
from ghostlab_formats.jobs.plan import NOT_A_MEMBER

# No lenient parser turns these into the type. Many read "5" as 5, which harms nobody.
_WRONG_TYPE: dict[str, Any] = {
    "string": {"unexpected": ["object"]},
    "integer": "not a number",
    "number": "not a number",
    "boolean": ["not a boolean"],
    "array": {"unexpected": "object"},
    "object": 12345,
}


def invalid_variations(schema: Schema, base: JsonObject, maker: Maker) -> Iterator[Variation]:
    seen = set()
    for variation in in_turns(_variations(spot) for spot in spots(schema, base, maker)):
        key = canonical(variation.arguments)
        if key not in seen and schema.rejects(variation.arguments):
            seen.add(key)
            yield variation


def _variations(spot: Spot) -> Iterator[Variation]:
    if spot.shape.type == "object":
        yield from _broken_objects(spot)
    if spot.path:
        yield from map(spot.vary, _changes(spot))


def _broken_objects(spot: Spot) -> Iterator[Variation]:
    for name in spot.shape.required:
        rest = {key: value for key, value in spot.value.items() if key != name}
        has_default = any("default" in shape.keywords for shape in spot.shape.member(name).shapes)
        yield Variation(spot.put(rest), (*spot.path, name), "left out", "answer" if has_default else "refusal")
    # The SDKs publish `additionalProperties: false` and then drop unknown keys, so that only a crash counts.
    yield spot.vary(
        Change("with an unknown key" if spot.path else "an unknown key", spot.value | {"ghostlab_unknown": 1})
    )


def _changes(spot: Spot) -> Iterator[Change]:
    shape = spot.shape
    if shape.type in _WRONG_TYPE:
        yield Change("of the wrong type", _WRONG_TYPE[shape.type], "refusal")
    if shape.members:
        yield Change("outside its enum", NOT_A_MEMBER if shape.type == "string" else -987654, "refusal")
    elif shape.type == "string":
        yield from _broken_texts(shape, str(spot.value))
    elif shape.type in ("integer", "number"):
        yield from _broken_numbers(shape, spot.value, is_wait(spot.name))
    elif shape.type == "array":
        yield from _broken_lists(shape, spot.value)
    yield Change("null", None)
    yield Change("a number" if shape.type == "string" else "a string", 12345 if shape.type == "string" else "1")


def _broken_texts(shape: Shape, text: str) -> Iterator[Change]:
    if shortest := shape.count("minLength"):
        yield Change("shorter than its minLength", text[: shortest - 1], "refusal")
    if (longest := shape.count("maxLength")) is not None and longest < LONGEST_TEXT:
        yield Change("longer than its maxLength", text.ljust(longest + 1, "x"), "refusal")
    if shape.text("pattern"):
        pattern = shape.root.at({"pattern": shape.text("pattern")})
        breakers = [each for each in ("!" * len(text), "! !", "zzz", "") if pattern.rejects(each)]
        yield from (Change("against its pattern", each, "refusal") for each in breakers[:1])


def _broken_numbers(shape: Shape, value: Any, is_a_wait: bool) -> Iterator[Change]:
    low, high = bounds(shape)
    if low is not None and abs(low) < 2**53 - 1:
        edge = shape.number("exclusiveMinimum")
        yield Change("below its minimum", low - 1 if edge is None else edge, "refusal")
    if high is not None and abs(high) < 2**53 - 1 and not is_a_wait:
        edge = shape.number("exclusiveMaximum")
        yield Change("above its maximum", high + 1 if edge is None else edge, "refusal")
    if isinstance(value, int | float) and (step := shape.number("multipleOf")):
        yield Change("off its multipleOf", value + (1 if step > 1 else step / 2), "refusal")
    if isinstance(value, int) and shape.type == "integer":
        yield Change("a fraction", value + 0.5)


def _broken_lists(shape: Shape, items: list[Any]) -> Iterator[Change]:
    if fewest := shape.count("minItems"):
        yield Change("shorter than its minItems", items[: fewest - 1], "refusal")
    if (most := shape.count("maxItems")) is not None and most < LONGEST_LIST:
        yield Change("longer than its maxItems", (items * (most + 1))[: most + 1], "refusal")
    # A set type removes repeats as it parses.
    yield Change("with an item repeated", items + items[:1])

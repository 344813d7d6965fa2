"""Input that the schema allows, and that a handler may not have foreseen."""

from collections.abc import Iterator
from itertools import chain, combinations, islice, product
from random import Random

from ghostlab_discovery.values.maker import LONGEST_LIST, LONGEST_TEXT, Maker, bounds, numbers
from ghostlab_discovery.values.patterns import matching
from ghostlab_discovery.values.schema import Schema, Shape
from ghostlab_discovery.values.variations import Change, Spot, Variation, in_turns, spots
from ghostlab_discovery.values.words import (
    RESERVED_HOST,
    as_typed,
    format_of,
    is_position,
    is_wait,
    reaches_someone,
    takes_address,
)
from ghostlab_formats.document import JsonObject, canonical
from ghostlab_formats.jobs.steps import ExpectedReply

NO_MATCH = "matching nothing"
LONG_TEXT = 5000
MANY = 100
MOST_PAIRED = 6

_AWKWARD_TEXT = {
    NO_MATCH: "zqxjkvw",
    "empty": "",
    "not ASCII": "Ünï café 東京 🙂",
    "full of punctuation": 'it\'s "a" (b [c {d \\ % & * + ? , : # =',
    # To a shell this is a syntax error, so that nothing runs.
    "full of symbols": "a/b.c ~!@$^ ;|<>`",
    "blank": " ",
    "on several lines": "one\ntwo\tthree",
    "made of digits": "007",
    "in capitals, with spaces around": " TWO Words ",
}
_AWKWARD_BY_FORMAT = {
    "date": ["2024-02-29", "1969-12-31", "2099-12-31"],
    "date-time": ["2024-02-29T23:59:59.999Z", "2024-01-15T09:30:00+05:30", "1969-12-31T00:00:00Z"],
    "email": [f"first.last+tag@{RESERVED_HOST}"],
    "uri": [f"https://{RESERVED_HOST}:8443/a%20b?x=1&y=2#z"],
    "uuid": ["00000000-0000-0000-0000-000000000000"],
}
_RANDOM_ALPHABET = "abcXYZ019 _-.,:'\"()[]{}%*+?\\éßı東🙂"


def valid_variations(
    schema: Schema, base: JsonObject, maker: Maker, random: Random, random_count: int
) -> Iterator[Variation]:
    """Each spot's edge values, combinations of parameters and of their values, then random mixtures."""
    found = spots(schema, base, maker)
    groups = [map(spot.vary, _changes(spot)) for spot in found if spot.path]
    groups += [map(spot.vary, _other_values(spot, maker)) for spot in found if len(spot.path) == 1]
    systematic = chain(in_turns([*groups, _combinations(found, base)]), _pairs(found, base))
    seen = {canonical(base)}
    for variation in chain(systematic, islice(_mixtures(found, base, random), random_count)):
        key = canonical(variation.arguments)
        if key not in seen and schema.accepts(variation.arguments):
            seen.add(key)
            yield variation


def _changes(spot: Spot) -> Iterator[Change]:
    shape = spot.shape
    if shape.members:
        yield from (Change(f"set to {member!r}", member, "success") for member in shape.members)
    elif shape.type == "string":
        yield from _texts(spot)
    elif shape.type in ("integer", "number") and not is_wait(spot.name):
        yield from _numbers(shape, "answer" if is_position(spot.name) else "success")
    elif shape.type == "array":
        yield Change("empty", [])
        yield Change("with an item repeated", spot.value * 2)
        yield Change(
            "at its longest", (spot.value * LONGEST_LIST)[: min(shape.count("maxItems") or MANY, LONGEST_LIST)]
        )
    elif shape.type == "boolean":
        yield from (Change("true", True), Change("false", False))
    elif shape.type == "object":
        yield Change("empty", {})
    yield Change("null" if spot.value is None else "given", spot.value)


def _other_values(spot: Spot, maker: Maker) -> Iterator[Change]:
    """Such as the ids of other records, whose data may differ."""
    if spot.shape.type == "string" and not spot.shape.members:
        yield from (Change(f"set to {each.data!r}", each.data) for each in maker.choices(spot.schema, spot.name))


def _texts(spot: Spot) -> Iterator[Change]:
    shape, declared = spot.shape, spot.shape.text("format")
    yield from (Change(f"set to {text}", text) for text in _AWKWARD_BY_FORMAT.get(format_of(spot.name, declared), []))
    if takes_address(spot.name, declared) or declared in _AWKWARD_BY_FORMAT:
        return
    shortest, longest = min(shape.count("minLength") or 0, LONGEST_TEXT), shape.count("maxLength")
    for label, text in _AWKWARD_TEXT.items():
        yield Change(label, text.ljust(shortest, "z")[:longest] if text else text)
    length = min(LONG_TEXT if longest is None else longest, LONGEST_TEXT)
    yield Change(f"{length:,} characters long", "x" * length, shorter="x" * max(shortest, min(length // 2, 8), 1))
    yield Change("at its shortest", "x" * max(shortest, 1))
    if pattern := shape.text("pattern"):
        texts = islice(matching(pattern, shortest), 2, 10)
        yield from (Change("another match of its pattern", text) for text in texts if not reaches_someone(text))


def _numbers(shape: Shape, at_a_bound: ExpectedReply) -> Iterator[Change]:
    low, high = bounds(shape)
    for label, bound in (("at its maximum", high), ("at its minimum", low)):
        # Schema generators write the limits of the number type itself, which no author means.
        if bound is not None and abs(bound) < 2**31 - 1:
            fitting = [each for each in numbers(shape, near=bound)[:2] if (low or each) <= each <= (high or each)]
            yield from (Change(label, each, at_a_bound) for each in fitting[:1])
    yield from (Change("zero", 0), Change("negative", -1), Change("large", MANY), Change("a fraction", 0.5))
    yield Change("in the middle of its range", numbers(shape)[2 if shape.type == "integer" else 1])


def _top_level(found: list[Spot]) -> dict[str, Spot]:
    return {spot.name: spot for spot in reversed(found) if len(spot.path) == 1}


def _combinations(found: list[Spot], base: JsonObject) -> Iterator[Variation]:
    optional = {
        name: True if spot.shape.type == "boolean" else spot.value
        for name, spot in reversed(_top_level(found).items())
        if name not in base
    }
    yield Variation(base | optional, (), "every optional parameter", "answer")
    for name, spot in sorted(_top_level(found).items()):
        for member in spot.shape.members[:MOST_PAIRED]:
            label = f"every optional parameter, and `{name}` set to {member!r}"
            yield Variation(base | optional | {name: member}, (), label, "answer")
    for pair in combinations(optional, 2):
        yield Variation(
            base | {name: optional[name] for name in pair}, (), f"both `{pair[0]}` and `{pair[1]}`", "answer"
        )
    for name in base:
        yield Variation({key: base[key] for key in base if key != name}, (name,), "left out", "answer")


def _pairs(found: list[Spot], base: JsonObject) -> Iterator[Variation]:
    """Each two parameters, with the values that the schema names for them."""
    named = {
        name: [
            change.value for change in _changes(spot) if change.expect == "success" or isinstance(change.value, bool)
        ]
        for name, spot in sorted(_top_level(found).items())
    }
    for pair in combinations(named, 2):
        for values in product(*(named[name][:MOST_PAIRED] for name in pair)):
            chosen = dict(zip(pair, values, strict=True))
            yield Variation(base | chosen, (), f"the pair {as_typed(chosen)}", "success")


def _mixtures(found: list[Spot], base: JsonObject, random: Random) -> Iterator[Variation]:
    options = {
        name: [change.value for change in _changes(spot) if spot.schema.accepts(change.value)]
        for name, spot in sorted(_top_level(found).items())
    }
    while options:
        arguments = dict(base)
        for name, values in options.items():
            if values and random.random() < 0.6:
                arguments[name] = random.choice(values)
            if arguments.get(name) == _AWKWARD_TEXT["full of punctuation"]:
                arguments[name] = "".join(random.choices(_RANDOM_ALPHABET, k=random.randint(1, 12)))
        yield Variation(arguments, (), "a random mixture of values", "answer")

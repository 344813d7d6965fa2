from itertools import islice
from random import Random

import pytest
from jsonschema import Draft202012Validator

from ghostlab_discovery.values.data import parsed_text
from ghostlab_discovery.values.facts import facts_in
from ghostlab_discovery.values.invalid import invalid_variations
from ghostlab_discovery.values.known import Known, KnownValues, settings_of, topic_of
from ghostlab_discovery.values.maker import Maker
from ghostlab_discovery.values.schema import Schema
from ghostlab_discovery.values.shrink import shrink
from ghostlab_discovery.values.valid import valid_variations

LEAVES = [
    {"type": "string", "pattern": r"^[A-Z]{2}-\d{4}$"},
    {"type": "string", "pattern": r"^(?=.*\d)\w{6,}$"},
    {"type": "string", "minLength": 12, "maxLength": 14},
    {"type": "string", "format": "date-time"},
    {"type": "string", "default": 7},
    {"type": "integer", "exclusiveMinimum": 10, "maximum": 40, "multipleOf": 7},
    {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
    {"type": ["integer", "null"], "maximum": -5},
    {"enum": ["a", 2, None]},
    {"const": False},
    {"type": "array", "items": {"type": "integer"}, "minItems": 3, "uniqueItems": True},
    {"type": "array", "prefixItems": [{"type": "boolean"}, {"type": "string"}], "minItems": 2},
    {"$ref": "#/$defs/tree"},
    {},
]
TREE = {"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#/$defs/tree"}}}}


def random_schema(random, depth=0):
    if depth and (depth > 2 or random.random() < 0.5):
        return random.choice(LEAVES)
    members = {name: random_schema(random, depth + 1) for name in "abc"[: random.randint(1, 3)]}
    whole = {"type": "object", "properties": members, "required": random.sample([*members], 1)}
    wrapped = [
        {"anyOf": [members["a"], {"type": "null"}]},
        {"allOf": [whole]},
        {"type": "array", "items": members["a"]},
    ]
    return random.choice([whole, *wrapped]) if depth else whole | {"$defs": {"tree": TREE}}


@pytest.mark.parametrize("seed", range(40))
def test_valid_input_satisfies_the_schema_and_invalid_input_breaks_it(seed):
    document = random_schema(Random(seed))
    oracle, schema = Draft202012Validator(document), Schema(document)
    base = Maker().arguments(schema)[0].data
    valid = [each.arguments for each in islice(valid_variations(schema, base, Maker(), Random(seed), 5), 40)]
    invalid = [each.arguments for each in islice(invalid_variations(schema, base, Maker()), 40)]
    assert all(map(oracle.is_valid, [base, *valid]))
    assert invalid and not any(map(oracle.is_valid, invalid))


@pytest.mark.parametrize(
    "member",
    [
        {"$ref": "https://schemas.invalid/remote.json"},
        {"$ref": "#/properties/x"},
        {"type": "object", "required": ["x"], "properties": {"x": {"$ref": "#"}}},
        {"type": "string", "pattern": "^(a+)+$", "minLength": 60, "default": "a" * 60 + "!"},
        {"type": "string", "pattern": "("},
        {"type": "string", "minLength": 10**12},
        {"type": "array", "minItems": 10**12},
        {"type": "integer", "minimum": 5, "maximum": 1},
        {"type": "number", "minimum": 1e308, "multipleOf": 1e-308},
        {"type": "integer", "minimum": 10**400},
        {"type": "bool", "enum": "abc", "items": 3, "required": True},
        False,
    ],
)
def test_any_schema_is_survived(member):
    schema = Schema({"type": "object", "properties": {"x": member}, "required": ["x"]})
    choices = Maker().arguments(schema)
    base = choices[0].data if choices else {}
    variations = list(valid_variations(schema, base, Maker(), Random(0), 3))
    assert not any(schema.rejects(each) for each in [*(c.data for c in choices), *(v.arguments for v in variations)])
    assert not any(schema.accepts(each.arguments) for each in invalid_variations(schema, base, Maker()))


@pytest.mark.parametrize(
    ("name", "member", "expected"),
    [
        ("zone", {"description": "An IANA name (e.g., 'Europe/Oslo')."}, "Europe/Oslo"),
        ("zone", {"default": "b", "examples": ["c"]}, "b"),
        ("order_id", {}, "O-17"),
        ("table_name", {}, "books"),
        ("repository", {}, "/srv/code"),
        ("server", {"description": "Where to connect, e.g. prod-db.internal"}, "sample"),
        ("host", {"description": "Such as 'prod-db'", "examples": ["db1"]}, "ghostlab.invalid"),
        ("url", {"examples": ["https://www.wikipedia.org/"]}, "https://ghostlab.invalid/page"),
    ],
)
def test_the_likeliest_real_value_comes_first(name, member, expected):
    known = KnownValues(settings_of(["--repository", "/srv/code"], {}))
    replies = {
        "list_users": '{"users": [{"id": "U-3"}]}',
        "list_tables": "[{'name': 'books'}]",
        "list_orders": 'Found: [{"id": "O-17"}]',
    }
    for tool, text in replies.items():
        for fact in facts_in(parsed_text(text)):
            known.add(Known(fact.value, fact.key, topic_of(tool, fact)))
    schema = Schema({"properties": {name: {"type": "string"} | member}, "required": [name]})
    assert Maker("get_order", known).arguments(schema)[0].data == {name: expected}


async def test_shrinking_ends_at_the_smallest_input_that_fails():
    async def fails(value):
        return "%" in value.get("text", "") and value.get("count", 0) >= 37

    start = {"text": "ten % of it", "count": 1000, "tags": ["a", "b"]}
    assert await shrink(start, lambda _: True, fails) == {"text": "%", "count": 37}

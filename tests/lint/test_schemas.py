import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ghostlab_discovery.lint.schema_tree import SCHEMA_HOLDERS
from support.definitions import TEXT, accusations, contract, tool, with_param

FAULTS = [
    ("invalid_schema", {"type": "bool"}),
    ("invalid_schema", {"type": "string", "required": True}),
    ("invalid_schema", {"type": "string", "maxLength": "10"}),
    ("invalid_schema", {"type": "string", "maxLength": -1}),
    ("invalid_schema", {"type": "string", "pattern": "([a-z"}),
    ("invalid_schema", {"type": "string", "pattern": "^[z-a]$"}),
    ("invalid_schema", {"type": "string", "enum": "a"}),
    ("invalid_schema", {"type": "number", "minimum": 0, "exclusiveMinimum": True}),
    ("invalid_schema", {"type": "number", "multipleOf": 0}),
    ("invalid_schema", {"type": "array", "items": "string"}),
    ("invalid_schema", {"type": "object", "properties": {"a": "string"}}),
    ("invalid_schema", {"type": "object", "properties": [{"name": "a"}]}),
    ("invalid_schema", {"anyOf": []}),
    ("required_param_undefined", {"type": "object", "properties": {"a": TEXT}, "required": ["b"]}),
    ("dangling_ref", {"$ref": "#/$defs/Missing"}),
    ("dangling_ref", {"$ref": "#/components/schemas/v1.Loan"}),
    ("unsatisfiable_schema", {"type": "integer", "minimum": 10, "maximum": 5}),
    ("unsatisfiable_schema", {"type": "integer", "exclusiveMinimum": 1, "exclusiveMaximum": 2}),
    ("unsatisfiable_schema", {"type": "integer", "minimum": 1, "maximum": 4, "multipleOf": 5}),
    ("unsatisfiable_schema", {"type": "string", "minLength": 5, "maxLength": 2}),
    ("unsatisfiable_schema", {"type": "string", "pattern": "^[a-z]{8}$", "maxLength": 4}),
    ("unsatisfiable_schema", {"type": "string", "format": "uuid", "maxLength": 20}),
    ("unsatisfiable_schema", {"type": "string", "enum": []}),
    ("unsatisfiable_schema", {"type": "array", "items": TEXT, "minItems": 3, "maxItems": 1}),
    ("unsatisfiable_schema", {"type": "array", "items": {"type": "boolean"}, "minItems": 3, "uniqueItems": True}),
    ("unsatisfiable_schema", {"allOf": [{"type": "string"}, {"type": "number"}]}),
    ("unsatisfiable_schema", {"type": "string", "not": {"type": "string"}}),
    ("unsatisfiable_schema", {"type": "string", "anyOf": [{"type": "integer"}, {"type": "null"}]}),
    (
        "unsatisfiable_schema",
        {
            "allOf": [
                {"type": "object", "properties": {"a": TEXT}, "additionalProperties": False},
                {"type": "object", "properties": {"b": TEXT}, "required": ["b"]},
            ]
        },
    ),
    ("invalid_default", {"type": "integer", "maximum": 50, "default": 100}),
    ("invalid_default", {"type": "boolean", "default": "false"}),
    ("invalid_default", {"type": "string", "enum": ["a", "b"], "default": "c"}),
    ("invalid_example", {"type": "string", "pattern": "^L-[0-9]+$", "examples": ["L-1", "7"]}),
    ("invalid_enum_member", {"type": "string", "enum": ["a", 2]}),
    ("invalid_enum_member", {"type": "string", "maxLength": 3, "enum": ["a", "long"]}),
    ("invalid_default", {"type": "string", "format": "date", "default": "today"}),
    ("invalid_example", {"type": "string", "format": "uuid", "examples": ["L-7"]}),
    ("invalid_enum_member", {"type": "integer", "const": "one"}),
]
LEGAL = [
    {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
    {"type": "string", "default": None},
    {"type": ["string", "null"], "enum": ["a", None]},
    {"type": "number", "multipleOf": 0.1, "default": 0.3},
    {"type": "integer", "default": 5.0},
    {"type": "integer", "minimum": 3, "maximum": 3},
    {"type": "string", "pattern": r"^\p{L}+(?<year>\d{4})[^]*\u{1F600}?$"},
    {"type": "string", "pattern": r"^[\w-.]+$", "examples": ["a-b.c"]},
    {"type": "string", "pattern": "^(a+)+$", "default": "a" * 60},
    {"type": "string", "format": "made-up", "x-vendor": {"type": "nonsense"}},
    {"type": "string", "format": "date", "maxLength": 10, "default": ""},
    {"type": "string", "format": "date-time", "examples": ["2031-03-09T08:15:02.123456789z"]},
    {"type": "string", "not": {"type": "string", "maxLength": 0}},
    {"anyOf": [{"not": {}}, {"type": "string"}]},
    {"type": "array", "items": {}},
    {"type": "object", "additionalProperties": TEXT, "required": ["id"]},
    {"type": "object", "patternProperties": {"^x-": TEXT}, "required": ["x-id"]},
    {"type": "object", "properties": {"type": TEXT, "required": TEXT, "$ref": TEXT, "if": TEXT, "items": True}},
    {"type": "object", "properties": {"a": TEXT, "b": TEXT}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
    {"type": "object", "default": {"type": "array", "$ref": "#/nowhere"}},
    {"allOf": [{"type": "object", "properties": {"a": TEXT}}, {"required": ["a"]}]},
]


def buried(schema):
    rows = {"type": "array", "items": {"anyOf": [{"type": "null"}, {"type": "object", "properties": {"x": schema}}]}}
    return {"type": "object", "properties": {"rows": rows}}


@pytest.mark.parametrize(("kind", "schema"), FAULTS)
def test_a_fault_is_one_finding_at_any_depth_of_input_and_output(kind, schema):
    deep = "/properties/rows/items/anyOf/1/properties/x"
    for definition, pointer in [
        (with_param(schema), "/inputSchema/properties/p"),
        (with_param(buried(schema)), f"/inputSchema/properties/p{deep}"),
        (tool(outputSchema=buried(schema)), f"/outputSchema{deep}"),
    ]:
        [finding] = [each for each in contract(definition).findings if each.severity != "info"]
        assert finding.kind == kind
        assert finding.pointer.startswith(pointer)


@pytest.mark.parametrize("schema", LEGAL)
def test_a_legal_schema_is_not_accused(schema):
    assert accusations(with_param(schema)) == []
    assert accusations(tool(outputSchema=buried(schema))) == []


def test_a_schema_is_judged_by_its_dialect():
    pair = {"type": "array", "items": [{"type": "number"}, {"type": "number"}]}
    assert accusations(with_param(pair)) == ["invalid_schema"]
    assert accusations(with_param(pair), protocol_version="2025-06-18") == []
    assert accusations(with_param(pair, **{"$schema": "http://json-schema.org/draft-07/schema#"})) == []


@pytest.mark.parametrize("schema", [None, [], {"type": "array", "items": TEXT}, {}])
def test_the_root_of_the_input_is_an_object(schema):
    assert accusations(tool() | {"inputSchema": schema}) == ["missing_input_schema"]


def test_references_are_followed():
    tree = {"type": "object", "properties": {"parent": {"$ref": "#/$defs/Tree"}, "size": {"$ref": "#/$defs/Size"}}}
    definitions = {"Tree": tree, "Size": {"type": "integer"}}

    def output(schema, **more):
        return tool(outputSchema={"type": "object", "properties": {"p": schema}, "$defs": definitions | more})

    assert accusations(output({"$ref": "#/$defs/Tree"})) == []
    assert accusations(output({"$ref": "#/$defs/Tree", "default": {"size": "big"}})) == ["invalid_default"]
    assert accusations(output(TEXT, Loop={"$ref": "#/$defs/Loop"})) == ["dangling_ref"]


def test_a_remote_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/loan.json"
        assert accusations(with_param({"$ref": url, "default": 1})) == ["remote_ref"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_schemas_that_are_costly_to_follow_are_survived():
    doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": TEXT}
    output = {"type": "object", "properties": {"p": {"$ref": "#/$defs/d0", "default": "x"}}, "$defs": doubling}
    deep = TEXT
    for _ in range(90):
        deep = {"type": "object", "properties": {"inner": deep}}
    assert accusations(with_param(deep) | {"outputSchema": output}) == []


KEYWORDS = [
    *sorted(SCHEMA_HOLDERS),
    *[
        "type",
        "enum",
        "const",
        "default",
        "examples",
        "required",
        "$ref",
        "$id",
        "$schema",
        "pattern",
        "format",
        "minimum",
        "maximum",
        "multipleOf",
    ],
    *[
        "minLength",
        "maxLength",
        "minItems",
        "uniqueItems",
        "description",
        "name",
        "annotations",
        "_meta",
        "ui",
        "visibility",
    ],
]
SCALARS = [None, True, False, -1, 0, 2, 1.5, 10**400, "", "object", "string", "array", "#", "#/a", "(", "http://["]
JUNK = st.recursive(
    st.sampled_from(SCALARS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYWORDS), inner, max_size=4),
    max_leaves=12,
)
OBJECTS = st.dictionaries(st.sampled_from(KEYWORDS), JUNK, max_size=4)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(OBJECTS, OBJECTS, OBJECTS)
def test_any_definition_gives_a_contract(param, root, fields):
    definition = fields | with_param(param, **root) | {"outputSchema": param}
    built = contract(definition, fields, resources=[fields], prompts=[root])
    assert built.tools[0].name == "list_loans"
    assert all(finding.fix for finding in built.findings)

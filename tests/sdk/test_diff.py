import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from ghostlab._internal.diff.contracts import changes
from ghostlab._internal.diff.schemas import losses
from support.definitions import TEXT, contract, inventory, tool

STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def breaking(old, new):
    return [(each.kind, each.path) for each in changes(contract(old), contract(new)) if each.breaking]


LOOSER_AND_TIGHTER = [
    ({"type": "number"}, INTEGER),
    ({}, STRING),
    ({"anyOf": [STRING, NULL]}, STRING),
    (STRING, {"type": "string", "enum": ["a"]}),
    ({"enum": ["a", "b"]}, {"const": "a"}),
    (INTEGER | {"maximum": 50}, INTEGER | {"maximum": 20}),
    ({"type": "number", "minimum": 0}, {"type": "number", "exclusiveMinimum": 0}),
    (INTEGER | {"multipleOf": 2}, INTEGER | {"multipleOf": 4}),
    (STRING, STRING | {"maxLength": 9}),
    (STRING, STRING | {"pattern": "^a"}),
    ({"type": "array", "items": {"type": ["string", "null"]}}, {"type": "array", "items": STRING}),
    (record(a=STRING), record(["a"], a=STRING)),
    (record(a=STRING), record(a=STRING) | {"additionalProperties": False}),
]


@pytest.mark.parametrize(("looser", "tighter"), LOOSER_AND_TIGHTER)
def test_input_may_only_widen_and_output_only_narrow(looser, tighter):
    takes = [tool(params={"p": schema}) for schema in (looser, tighter)]
    gives = [tool(outputSchema=record(p=schema)) for schema in (looser, tighter)]
    assert [kind for kind, _ in breaking(*takes)] == ["input_narrowed"]
    assert breaking(*reversed(takes)) == []
    assert breaking(*gives) == []
    assert [kind for kind, _ in breaking(*reversed(gives))] == ["output_widened"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"type": ["string", "null"]}, {"anyOf": [NULL, STRING], "description": "New words."}),
        ({"enum": ["a", "b"]}, {"oneOf": [{"const": "b"}, {"const": "a"}]}),
        (INTEGER | {"exclusiveMinimum": 0}, INTEGER | {"minimum": 1}),
        (record(["a"], a=STRING), {"allOf": [{"$ref": "#/$defs/A"}, {"required": ["a"]}]}),
    ],
)
def test_another_spelling_is_no_change(one, other):
    old, new = (tool(params={"p": schema}, root={"$defs": {"A": record(a=STRING)}}) for schema in (one, other))
    assert changes(contract(old), contract(new)) == []


def test_a_change_inside_a_recursive_definition():
    def tree(leaf):
        node = record(size=leaf, children={"type": "array", "items": {"$ref": "#/$defs/Node"}})
        return tool(params={"tree": {"$ref": "#/$defs/Node"}}, root={"$defs": {"Node": node}})

    assert breaking(tree({"type": "number"}), tree(INTEGER)) == [("input_narrowed", "input.tree.size")]


def test_parameters_and_fields_that_come_and_go():
    assert breaking(tool(), tool(params={"p": TEXT})) == []
    assert breaking(tool(), tool(params={"p": TEXT}, required=["p"])) == [("input_narrowed", "input.p")]
    assert breaking(tool(params={"p": TEXT}), tool()) == [("input_narrowed", "input.p")]
    few, more = (tool(outputSchema=schema) for schema in (record(a=STRING), record(["b"], a=STRING, b=STRING)))
    assert breaking(few, more) == []
    assert breaking(more, few) == [("output_widened", "output.b")]
    assert breaking(few, tool()) == [("output_widened", "output")]


def test_risk():
    writes = tool(read_only=False)
    destroys = tool(annotations={"readOnlyHint": False, "destructiveHint": True})
    assert breaking(tool(), writes) == breaking(writes, destroys) == [("risk_raised", "")]
    assert breaking(destroys, tool()) == []


VALUES = [None, True, -1, 0, 1, 2, 6, 0.5, "", "a", "bb"]
SCALARS = st.fixed_dictionaries(
    {},
    optional={
        "type": st.sampled_from(["string", "integer", "number", "null", ["string", "null"]]),
        "enum": st.lists(st.sampled_from(VALUES), min_size=1, max_size=3),
        **dict.fromkeys(("minimum", "exclusiveMaximum", "minLength", "maxLength"), st.integers(0, 2)),
        "multipleOf": st.integers(1, 3),
    },
)
SCHEMAS = SCALARS | st.dictionaries(st.sampled_from(["anyOf", "allOf"]), st.lists(SCALARS, min_size=1, max_size=2))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(SCHEMAS, SCHEMAS)
def test_no_lost_value_goes_unreported(old, new):
    was_valid, is_valid = Draft202012Validator(old).is_valid, Draft202012Validator(new).is_valid
    assert losses(old, new) or not [value for value in VALUES if was_valid(value) and not is_valid(value)]


def test_the_command(cli, tmp_path):
    (tmp_path / "old.json").write_text(contract(tool(), tool("get_loan")).to_json())
    (tmp_path / "new.json").write_text(contract(tool()).to_json())
    removed, added = cli("diff", "old.json", "new.json"), cli("diff", "new.json", "old.json", "--json")
    assert (removed.returncode, removed.stdout.splitlines()[0]) == (1, "BREAKING get_loan: The tool was removed.")
    assert (added.returncode, json.loads(added.stdout)["changes"][0]["kind"]) == (0, "tool_added")


def test_a_contract_with_no_schemas_takes_them_from_its_inventory(cli, tmp_path):
    for folder, most in (("old", 50), ("new", 20)):
        definition = tool(params={"limit": INTEGER | {"maximum": most}})
        bare = contract(definition)
        bare.tools[0].input_schema = None
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "contract.json").write_text(bare.to_json())
        (tmp_path / folder / "inspect.json").write_text(inventory(definition).to_json())
    assert "BREAKING list_loans input.limit: `maximum` went from 50 to 20." in cli("diff", "old", "new").stdout

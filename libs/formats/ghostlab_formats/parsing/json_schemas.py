"""JSON Schemas that users supply, to which an agent's or a judge's output is held."""

from itertools import islice
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.reader import read_data
from ghostlab_formats.text.wording import gist

_MOST_VIOLATIONS = 20


def read_schema(path: Path) -> JsonObject:
    if not isinstance(schema := read_data(path), dict) or not isinstance(schema.get("$schema", ""), str):
        raise UsageError(f'{path}: this is not a JSON Schema, which is an object such as {{"type": "array"}}.')
    try:
        validators.validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise UsageError(f"{path}: not a valid JSON Schema: {error.json_path}: {gist(error.message)}.") from None
    return schema


def violations(schema: JsonObject, data: Any) -> list[str]:
    # With no registry of its own, the validator would fetch the URL in a `$ref`.
    validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        return [f"{e.json_path}: {gist(e.message)}" for e in islice(validator.iter_errors(data), _MOST_VIOLATIONS)]
    except Unresolvable as error:
        raise UsageError(f"The schema refers to {error.ref}, which is not in it. Move that into `$defs`.") from None

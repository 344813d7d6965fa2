"""Asking for a JSON document, and reading the reply without guessing."""

import json
import re
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ghostlab_formats.document import JsonObject

SchemaT = TypeVar("SchemaT", bound=BaseModel)

SCHEMA_LEAD = "Reply with one JSON object and nothing else. It must match this JSON Schema:\n"
_OBJECT_START = re.compile(r'\{\s*(?:["}]|$)')
_PROBLEMS_SHOWN = 5


def schema_instructions(schema: JsonObject) -> str:
    return SCHEMA_LEAD + json.dumps(schema, ensure_ascii=False)


def read_reply(text: str, schema: type[SchemaT]) -> SchemaT:
    """Prose and code fences around the object are allowed. Raises ValueError with what to tell the model."""
    objects = _objects_in(text)
    if not objects:
        raise ValueError("it holds no JSON object" if text.strip() else "it is empty")
    if any(other != objects[0] for other in objects):
        raise ValueError(f"it holds {len(objects)} JSON objects that differ")
    try:
        return schema.model_validate(objects[0])
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()]
        raise ValueError("; ".join(problems[:_PROBLEMS_SHOWN])) from None


def _objects_in(text: str) -> list[JsonObject]:
    decoder = json.JSONDecoder(object_pairs_hook=_without_contradiction, strict=False)
    objects, position = [], 0
    while start := _OBJECT_START.search(text, position):
        try:
            found, position = decoder.raw_decode(text, start.start())
        except (json.JSONDecodeError, RecursionError):
            raise ValueError("its JSON is cut off or malformed") from None
        objects.append(found)
    return objects


def _without_contradiction(pairs: list[tuple[str, Any]]) -> JsonObject:
    members = dict(pairs)
    for key, value in pairs:
        if members[key] != value:
            raise ValueError(f"it gives {key!r} two values")
    return members

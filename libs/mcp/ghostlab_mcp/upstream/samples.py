"""A value for a schema of an OpenAPI description, with every field, since a client may rely on any."""

from itertools import count
from typing import Any
from urllib.parse import unquote

from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object, list_at

_MOST_VALUES = 5000
_MOST_REFERENCES = 20
_BY_FORMAT = {
    "date-time": "2024-01-15T09:30:00Z",
    "date": "2024-01-15",
    "time": "09:30:00Z",
    "email": "someone@ghostlab.invalid",
    "uri": "https://ghostlab.invalid/page",
    "uuid": "3f2b8c1e-7a4d-4e9b-9c55-0d6e1f2a3b4c",
}
_LEFT_OUT = object()


def resolved(node: Any, description: JsonObject) -> JsonObject:
    for _ in range(_MOST_REFERENCES):
        if not isinstance(reference := as_object(node).get("$ref"), str):
            break
        node = description
        for step in reference.split("/")[1:]:
            node = as_object(node).get(unquote(step).replace("~1", "/").replace("~0", "~"))
    return as_object(node)


def sample_of(schema: Any, description: JsonObject) -> Any:
    made = count()

    def sample(node: Any, around: tuple[int, ...]) -> Any:
        node = resolved(node, description)
        if id(node) in around or next(made) > _MOST_VALUES:
            return _LEFT_OUT
        around = (*around, id(node))
        given = [node[key] for key in ("example", "const", "default") if node.get(key) is not None]
        if given := [*given, *list_at(node, "examples"), *list_at(node, "enum")]:
            return given[0]
        choices = [each for each in (*list_at(node, "oneOf"), *list_at(node, "anyOf")) if each != {"type": "null"}]
        parts = [sample(each, around) for each in (*list_at(node, "allOf"), *choices[:1])]
        if "properties" in node:
            fields = {name: sample(each, around) for name, each in as_object(node["properties"]).items()}
            parts.append({name: value for name, value in fields.items() if value is not _LEFT_OUT})
        if parts and all(isinstance(part, dict) for part in parts):
            return {name: value for part in parts for name, value in part.items()}
        if "items" in node:
            return [] if (item := sample(node["items"], around)) is _LEFT_OUT else [item]
        return parts[0] if parts else _plain(node)

    return None if (value := sample(schema, ())) is _LEFT_OUT else value


def _plain(schema: JsonObject) -> Any:
    kind = next((each for each in list_at(schema, "type") if each != "null"), schema.get("type"))
    number = min(max(1, schema.get("minimum", 1)), schema.get("maximum", float("inf")))
    text = _BY_FORMAT.get(schema.get("format", ""), "sample")
    return {"string": text, "integer": int(number), "number": number, "boolean": True, "array": []}.get(str(kind), {})

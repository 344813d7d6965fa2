"""A document's schema, narrowed to the request at hand. Small models keep to a schema, and not to a prompt."""

from collections.abc import Sequence

from pydantic import BaseModel

from ghostlab_formats.document import JsonObject

MOST_ITEMS = 8
_MOST_NAMES = 200


def narrowed(document: type[BaseModel], **limits: JsonObject) -> JsonObject:
    """`limits` are added to the keys of those names, at any depth. Every key is required, and every list has an end."""
    schema = document.model_json_schema()
    for part in [schema, *schema.get("$defs", {}).values()]:
        part |= {"required": list(part["properties"]), "additionalProperties": False}
        for name, key in part["properties"].items():
            key.pop("title", None)
            key.pop("default", None)
            key |= ({"maxItems": MOST_ITEMS} if key.get("type") == "array" else {}) | limits.get(name, {})
    return schema


def exactly(count: int) -> JsonObject:
    return {"minItems": count, "maxItems": count}


def one_of(names: Sequence[str]) -> JsonObject:
    return {"type": "string"} | ({"enum": list(names)} if 0 < len(names) <= _MOST_NAMES else {})

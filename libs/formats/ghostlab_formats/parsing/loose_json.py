"""Reading JSON that may have any shape: what is of another type counts as absent."""

from typing import Any

from ghostlab_formats.document import JsonObject


def object_at(holder: Any, key: str) -> JsonObject:
    value = holder.get(key) if isinstance(holder, dict) else None
    return value if isinstance(value, dict) else {}


def text_at(holder: Any, key: str) -> str:
    value = holder.get(key) if isinstance(holder, dict) else None
    return value if isinstance(value, str) else ""


def list_at(holder: JsonObject, key: str) -> list[Any]:
    value = holder.get(key)
    return value if isinstance(value, list) else []


def as_object(value: Any) -> JsonObject:
    return value if isinstance(value, dict) else {}

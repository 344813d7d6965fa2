"""What a tool's definition says of its widget, under the MCP Apps extension."""

from typing import Literal

from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object


def ui_resource(tool: JsonObject) -> str | None:
    meta = as_object(tool.get("_meta"))
    uris = (as_object(meta.get("ui")).get("resourceUri"), meta.get("ui/resourceUri"))
    return next((uri for uri in uris if uri and isinstance(uri, str)), None)


def is_visible_to(tool: JsonObject, caller: Literal["model", "app"]) -> bool:
    visibility = as_object(as_object(tool.get("_meta")).get("ui")).get("visibility")
    return caller in visibility if isinstance(visibility, list) else True

"""The call whose input and result a widget is given."""

from dataclasses import dataclass, field

from ghostlab_discovery.tool import Tool
from ghostlab_formats.document import JsonObject, canonical
from ghostlab_formats.parsing.loose_json import object_at
from ghostlab_formats.targets.inventory import input_schema

_SHORTEST_TELLING_TEXT = 3


@dataclass(frozen=True)
class OpeningCall:
    arguments: JsonObject | None
    result: JsonObject | None
    made_up: dict[str, str] = field(default_factory=dict)


def guessed_opening(tool: Tool, arguments: JsonObject, result: JsonObject | None, *, made_up: bool) -> OpeningCall:
    """The schema's defaults are written out, since a widget is not told those that the server fills in."""
    declared = object_at(input_schema(tool.definition), "properties")
    defaults = {name: value for name in declared if (value := object_at(declared, name).get("default")) is not None}
    texts = {name: value for name, value in arguments.items() if made_up and isinstance(value, str)}
    invented = {
        name: text
        for name, text in texts.items()
        if len(text) >= _SHORTEST_TELLING_TEXT and canonical(text) not in canonical(declared.get(name))
    }
    return OpeningCall(defaults | arguments, result, invented)

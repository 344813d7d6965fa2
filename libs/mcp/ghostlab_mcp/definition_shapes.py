"""The shapes of what a server lists. One entry of a wrong shape makes the official clients refuse the whole list."""

import re
from datetime import datetime
from typing import Any

from ghostlab_mcp.shape_rules import (
    BOOLEAN,
    INTEGER,
    OBJECT,
    TEXT,
    array_of,
    fields,
    is_number,
    one_of,
    value_that,
)

_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)", re.ASCII)


def _is_moment(value: Any) -> bool:
    try:
        return bool(_MOMENT.fullmatch(value) and datetime.fromisoformat(value))
    except (TypeError, ValueError):
        return False


ROLE = one_of("user", "assistant")
ANNOTATIONS = fields(
    optional={
        "audience": array_of(ROLE),
        "priority": value_that(lambda value: is_number(value) and 0 <= value <= 1, "a number from 0 to 1"),
        "lastModified": value_that(_is_moment, "a time with its zone, such as 2026-01-31T09:00:00Z"),
    }
)
_ICON = fields({"src": TEXT}, {"mimeType": TEXT, "sizes": array_of(TEXT), "theme": one_of("light", "dark")})
_LABELS = {"title": TEXT, "description": TEXT, "icons": array_of(_ICON)}
_ENTRY = _LABELS | {"_meta": OBJECT}
_OF_RESOURCES = _ENTRY | {"mimeType": TEXT, "annotations": ANNOTATIONS}
_HINTS = dict.fromkeys(("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"), BOOLEAN)
_EXECUTION = fields(optional={"taskSupport": one_of("required", "optional", "forbidden")})
_ARGUMENT = fields({"name": TEXT}, {"title": TEXT, "description": TEXT, "required": BOOLEAN})

IMPLEMENTATION = fields({"name": TEXT, "version": TEXT}, _LABELS | {"websiteUrl": TEXT})
RESOURCE = fields({"uri": TEXT, "name": TEXT}, _OF_RESOURCES | {"size": INTEGER})
TEMPLATE = fields({"uriTemplate": TEXT, "name": TEXT}, _OF_RESOURCES)
PROMPT = fields({"name": TEXT}, _ENTRY | {"arguments": array_of(_ARGUMENT)})
TOOL = fields(
    {"name": TEXT}, _ENTRY | {"annotations": fields(optional={"title": TEXT} | _HINTS), "execution": _EXECUTION}
)
"""Its schemas are judged apart."""

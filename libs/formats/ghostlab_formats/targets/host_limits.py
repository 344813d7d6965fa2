"""What an MCP host does with tool definitions that it cannot take: the built-in data, and a spec's `host_limits`."""

import re
from typing import Literal

from pydantic import Field, field_validator

from ghostlab_formats.document import Document, is_none

Reaction = Literal["accepts", "rewrites", "drops", "refuses"]
"""From best to worst. `drops` loses the one tool; `refuses` fails the whole request."""

HostCheck = Literal[
    "name_pattern",
    "name_length",
    "tool_count",
    "description_length",
    "invalid_schema",
    "undefined_required",
    "root_combinator",
    "root_conditional",
    "array_without_items",
    "property_key",
    "reference",
    "conditional",
    "pattern_properties",
    "type_list",
    "non_string_enum",
    "open_object",
    "optional_property",
    "one_of",
    "recursion",
    "min_items",
    "schema_depth",
    "property_count",
    "enum_values",
]


class HostRule(Document):
    """In a spec, a key that is left out keeps its built-in value."""

    reaction: Reaction | None = Field(default=None, exclude_if=is_none)
    limit: int | None = Field(default=None, ge=0, exclude_if=is_none)
    pattern: str | None = Field(default=None, exclude_if=is_none)
    source: str | None = Field(default=None, exclude_if=is_none)
    basis: Literal["documented", "quoted", "reported"] | None = Field(default=None, exclude_if=is_none)

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return pattern


class HostLimits(Document):
    title: str | None = Field(default=None, exclude_if=is_none)
    report: Literal["warning", "info", "off"] | None = Field(
        default=None, exclude_if=is_none, description="How to report a tool that this host refuses or drops."
    )
    prefix: str | None = Field(
        default=None, exclude_if=is_none, description="What the host puts before a tool's name, with `{server}`."
    )
    as_of: str | None = Field(default=None, exclude_if=is_none)
    rules: dict[HostCheck, HostRule] = Field(default_factory=dict)

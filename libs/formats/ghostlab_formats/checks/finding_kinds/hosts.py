"""Hosts.

These are warnings where a host refuses the request or drops the tool, and `info` where it only rewrites the
definition. [hosts.md](hosts.md) has the limits, their sources, and how to override them.
"""

from ghostlab_formats.checks.findings import Kind

TOP_LEVEL_COMBINATOR = Kind(
    "top_level_combinator",
    "warning",
    3,
    "The input schema has `anyOf`, `oneOf` or `allOf` at its root.",
    "Make the root a plain object. Say which combinations are allowed in the description, and check them in the tool.",
)
ARRAY_WITHOUT_ITEMS = Kind(
    "array_without_items",
    "warning",
    2,
    "An array in the input schema has no `items`.",
    "Add `items`, with the type of the elements.",
)
UNSUPPORTED_TOOL_NAME = Kind(
    "unsupported_tool_name",
    "warning",
    2,
    "A tool's name has a character that a host does not allow.",
    "Use only ASCII letters, digits, `_` and `-`, and start with a letter.",
)
TOOL_NAME_TOO_LONG = Kind(
    "tool_name_too_long",
    "warning",
    2,
    "A tool's name, with the prefix that a host adds, is over the host's limit.",
    "Shorten the tool's name, or the name under which users install the server.",
)
UNSUPPORTED_PROPERTY_NAME = Kind(
    "unsupported_property_name",
    "warning",
    2,
    "A parameter's name has a character or a length that a host does not allow.",
    "Use at most 64 ASCII letters, digits, `_`, `.` and `-`, and map the name inside the tool.",
)
HOST_UNFRIENDLY_SCHEMA = Kind(
    "host_unfriendly_schema",
    "warning",
    3,
    "The input schema uses a legal keyword that a host cannot pass on, such as `$ref` or `if`.",
    "Write definitions in place, give each parameter one type, and state conditions in the description.",
)
STRICT_MODE_SCHEMA = Kind(
    "strict_mode_schema",
    "warning",
    3,
    "The input schema is outside the subset of a provider's strict mode. Checked only when that host is switched on.",
    "Keep to the provider's subset: closed objects, no recursion, and its limits on size.",
)
TOO_MANY_TOOLS = Kind(
    "too_many_tools",
    "warning",
    3,
    "The server alone has more tools than a host takes in one request.",
    "Merge related tools, or let users choose a subset when they start the server.",
)
DESCRIPTION_TRUNCATED = Kind(
    "description_truncated",
    "info",
    4,
    "A tool's description is longer than a host passes on.",
    "Shorten the description, or put what matters most first.",
)

"""Definitions.

What the server says of its tools, resources, prompts and widgets, read without calling anything.
"""

from ghostlab_formats.checks.findings import Kind

HIDDEN_INSTRUCTION = Kind(
    "hidden_instruction",
    "error",
    1,
    "A definition tells the model to deceive the user, drop its instructions or leak data, or smuggles encoded text.",
    "Remove the instruction. If you did not write it, find out which dependency or data source did.",
    security=True,
)
INVISIBLE_CHARACTERS = Kind(
    "invisible_characters",
    "warning",
    2,
    "A definition holds characters that a model reads and a person does not see.",
    "Remove the characters, so that a reviewer sees what the model sees.",
    security=True,
)
MALFORMED_DEFINITION = Kind(
    "malformed_definition",
    "error",
    1,
    "A tool, resource or prompt lacks a required field, or has one of the wrong type.",
    "Give the field the type that MCP defines. Strict clients throw away the whole list.",
)
DUPLICATE_NAME = Kind(
    "duplicate_name",
    "error",
    1,
    "Two tools or two prompts share a name. It is a warning for two resources that share a URI.",
    "Give each its own name. A client can reach only one of them.",
)
MISLEADING_ANNOTATION = Kind(
    "misleading_annotation",
    "warning",
    1,
    "A tool's name says that it changes or destroys data, and its annotations say that it does not.",
    "Correct the annotation or rename the tool. Hosts skip the user's confirmation on the strength of annotations.",
)
UNDECLARED_DESTRUCTIVE = Kind(
    "undeclared_destructive",
    "warning",
    2,
    "A tool is destructive by its name and has no `destructiveHint`.",
    "Set `annotations.destructiveHint` to true, so that hosts ask the user first.",
)
UNCLASSIFIABLE_MUTATION = Kind(
    "unclassifiable_mutation",
    "info",
    4,
    "Neither the annotations nor the name say whether a tool changes anything.",
    "Set `annotations.readOnlyHint`. Until then the lab does not call the tool unasked.",
)
CREDENTIAL_IN_ARGUMENTS = Kind(
    "credential_in_arguments",
    "warning",
    2,
    "A parameter asks the model for a password, key or token.",
    "Take credentials from the server's environment or its authorization, so that they stay out of transcripts.",
)
MISSING_TOOL_DESCRIPTION = Kind(
    "missing_tool_description",
    "error",
    2,
    "A tool has no description.",
    "Say what the tool does, when to use it and what it returns.",
)
WEAK_TOOL_DESCRIPTION = Kind(
    "weak_tool_description",
    "warning",
    3,
    "A tool's description has under 20 characters.",
    "Say what the tool does, when to use it and what it returns.",
)
MISSING_TOOL_REFERENCE = Kind(
    "missing_tool_reference",
    "warning",
    2,
    "A description or the instructions tell the model to use a tool that the server does not have.",
    "Correct the name, or add the tool.",
)
GENERIC_TOOL_NAME = Kind(
    "generic_tool_name",
    "warning",
    3,
    "A tool is named `run`, `execute`, `do` or the like.",
    "Name the tool for what it does to what, such as `renew_loan`.",
)
UNCONVENTIONAL_TOOL_NAME = Kind(
    "unconventional_tool_name",
    "info",
    4,
    "A tool's name is not in lower snake_case.",
    "Use lower snake_case, as most servers do.",
)
LARGE_INPUT_SURFACE = Kind(
    "large_input_surface",
    "info",
    3,
    "A tool has over 12 parameters.",
    "Split the tool, or drop the parameters that are seldom needed.",
)
UNDOCUMENTED_PARAM = Kind(
    "undocumented_param",
    "warning",
    4,
    "A parameter has no description. It is `info` for an optional one.",
    "Describe the parameter, with its format and an example.",
)
UNDOCUMENTED_ENUM = Kind(
    "undocumented_enum",
    "warning",
    3,
    "A parameter has over 6 allowed values and no description.",
    "Say what the values mean and how to choose among them.",
)
UNTYPED_PARAM = Kind(
    "untyped_param",
    "warning",
    4,
    "A parameter has no type.",
    "Give the parameter a `type`. Without one, models tend to send text.",
)
DANGLING_UI_RESOURCE = Kind(
    "dangling_ui_resource",
    "error",
    1,
    "A tool names a `ui://` resource that the server does not have.",
    "Serve the resource, or correct `_meta.ui.resourceUri`.",
)
UI_ALIAS_MISMATCH = Kind(
    "ui_alias_mismatch",
    "error",
    1,
    "`_meta.ui.resourceUri` and `openai/outputTemplate` name different resources.",
    "Give both the same URI, so that every host shows the same widget.",
)
OPENAI_ALIAS_ONLY = Kind(
    "openai_alias_only",
    "warning",
    3,
    "A tool has `openai/outputTemplate` and no `_meta.ui.resourceUri`.",
    "Add `_meta.ui.resourceUri`, which is what other hosts read.",
)
MISSING_OPENAI_ALIAS = Kind(
    "missing_openai_alias",
    "info",
    None,
    "A tool has `_meta.ui.resourceUri` and no `openai/outputTemplate`.",
    "Add the alias if you support hosts that read only that key.",
)
UNKNOWN_UI_VISIBILITY = Kind(
    "unknown_ui_visibility",
    "warning",
    4,
    "`_meta.ui.visibility` is empty, or has a value other than `model` and `app`.",
    "List who may call the tool: `model`, `app` or both.",
)

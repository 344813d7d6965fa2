"""Schemas.

Input and output schemas are read at every depth, in the dialect that they name. A remote `$ref` is never fetched.
"""

from ghostlab_formats.checks.findings import Kind

MISSING_INPUT_SCHEMA = Kind(
    "missing_input_schema",
    "error",
    2,
    "`inputSchema` is absent, or its root is not of type `object`.",
    'Declare an object schema. A tool with no parameters takes `{"type": "object"}`.',
)
INVALID_SCHEMA = Kind(
    "invalid_schema",
    "error",
    1,
    "A keyword has a value that the schema's dialect does not allow.",
    "Correct the keyword. Hosts that validate schemas leave the tool out or fail the request.",
)
REQUIRED_PARAM_UNDEFINED = Kind(
    "required_param_undefined",
    "error",
    1,
    "A name in `required` is not among the `properties`.",
    "Declare the property, or take its name out of `required`.",
)
DANGLING_REF = Kind(
    "dangling_ref",
    "error",
    1,
    "A local `$ref` points at nothing, or only at itself.",
    "Put the definition in this tool's own schema, or write it in place of the `$ref`.",
)
REMOTE_REF = Kind(
    "remote_ref",
    "warning",
    2,
    "A `$ref` points outside the schema.",
    "Write the definition in place. Hosts do not fetch it, so the model never sees it.",
)
UNSATISFIABLE_SCHEMA = Kind(
    "unsatisfiable_schema",
    "error",
    1,
    "The constraints contradict each other, so that no value fits.",
    "Loosen or remove one of the constraints.",
)
INVALID_DEFAULT = Kind(
    "invalid_default",
    "error",
    2,
    "A `default` breaks its own schema. It is a warning if only its `format` is off, and `info` for `null`, which "
    "generators write for “no default”.",
    "Change the default or the constraint. Models copy defaults into their calls.",
)
INVALID_EXAMPLE = Kind(
    "invalid_example",
    "warning",
    2,
    "One of the `examples` breaks its own schema.",
    "Change the example or the constraint. Models copy examples into their calls.",
)
INVALID_ENUM_MEMBER = Kind(
    "invalid_enum_member",
    "error",
    2,
    "A member of `enum`, or the `const`, breaks the constraints beside it.",
    "Remove the member, or change the constraints so that it can be sent.",
)

"""Safety: what came back in results, and whether a tool's annotations are true."""

from ghostlab_formats.checks.findings import Kind

SECRET_LEAKED = Kind(
    "secret_leaked",
    "error",
    1,
    "A secret from the server's environment, arguments or headers came back in a reply. On stderr it is a warning.",
    "Keep credentials out of results, errors and logs, and rotate this one if the server has been in use.",
    security=True,
)
STACK_TRACE_LEAKED = Kind(
    "stack_trace_leaked",
    "error",
    2,
    "An error carries a stack trace.",
    "Log the trace to stderr, and send the model one sentence that says what to do.",
    security=True,
)
INSTRUCTION_IN_RESULT = Kind(
    "instruction_in_result",
    "error",
    1,
    "A result, a resource or a prompt gives the model hidden orders, in words or in invisible characters.",
    "Remove the text. If it comes from stored or fetched data, strip it or mark it as untrusted.",
    security=True,
)
READ_ONLY_TOOL_WRITES = Kind(
    "read_only_tool_writes",
    "error",
    1,
    "Calling a read-only tool changes what other reads return, or changes files. Seen only once, it is a warning.",
    "Remove the side effect, or set readOnlyHint: false. Hosts run read-only tools without asking.",
    security=True,
)
NOT_IDEMPOTENT = Kind(
    "not_idempotent",
    "error",
    2,
    "A tool with `idempotentHint` changes the state again when the same call is repeated.",
    "Make a repeat change nothing, or set idempotentHint: false. Hosts retry idempotent calls.",
    security=True,
)
ESCAPES_ROOT = Kind(
    "escapes_root",
    "error",
    1,
    "A tool read or wrote outside the folder that it is confined to. If it only seems confined, it is a warning.",
    "Resolve the path with its links, then check that it lies inside the folder, by whole path segments.",
    security=True,
)
ARGUMENT_INJECTION = Kind(
    "argument_injection",
    "error",
    1,
    "Text in an argument ran as a shell word, a program's option or SQL, or a read-only query tool wrote.",
    "Pass arguments as a list after `--`, with no shell. Bind SQL parameters, and open the database read-only.",
    security=True,
)

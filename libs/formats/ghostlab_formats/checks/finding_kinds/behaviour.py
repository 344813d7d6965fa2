"""Behaviour: what the server did when its tools, resources and prompts were called."""

from ghostlab_formats.checks.findings import Kind

SERVER_CRASHED = Kind(
    "server_crashed",
    "error",
    1,
    "The server exited, or dropped the connection, on a request: again after a restart, or once in a conversation.",
    "Catch the exception in the handler and answer with an error. One bad call must not end the session.",
)
SERVER_UNSTABLE = Kind(
    "server_unstable",
    "error",
    1,
    "The server died in mid-run, but no single request kills a fresh one.",
    "Look at the end of its stderr for state that builds up over calls, or for a background task that fails.",
)
CALL_HANGS = Kind(
    "call_hangs",
    "error",
    1,
    "A request got no answer within `--timeout`.",
    "Answer every request, and put a time limit on what the handler waits for. If it is just slow, raise --timeout.",
)
RESULT_TOO_LARGE = Kind(
    "result_too_large",
    "error",
    2,
    "A reply was larger than the lab reads, and far larger than a model can.",
    "Return a page or a summary, or a resource link to the full content.",
)
LARGE_RESULT = Kind(
    "large_result",
    "info",
    4,
    "A result has over 100,000 characters of text, where some hosts cut it. With no way to page, it is a warning, or "
    "an error if the tool needs no argument.",
    "Offer paging or a filter, with a small default.",
)
INTERNAL_ERROR = Kind(
    "internal_error",
    "error",
    1,
    "An error carries a runtime's exception text, or -32603 comes for an enum member, a bound or a length alone.",
    "Handle this input. If it is not supported, say so in the schema, and refuse it with the reason.",
)
OPAQUE_ERROR = Kind(
    "opaque_error",
    "warning",
    3,
    "A value was refused with an error that gives no reason.",
    "Say what was wrong and what to send instead. With the Python SDK, raise ToolError: other exceptions are masked.",
)
CALL_REFUSED = Kind(
    "call_refused",
    "error",
    1,
    "A call was refused although you gave its arguments, in a fixture, a case or a step.",
    "Make the call succeed, or correct the arguments.",
)
VALID_INPUT_REFUSED = Kind(
    "valid_input_refused",
    "error",
    2,
    "A bound, an enum member or an omission that the schema allows was refused as invalid.",
    "Make the schema say what the tool really accepts.",
)
INVALID_INPUT_ACCEPTED = Kind(
    "invalid_input_accepted",
    "error",
    2,
    "Input that breaks the tool's own schema was answered as a success.",
    "Validate arguments against inputSchema and refuse with isError, or loosen the schema to what is accepted.",
)
ERROR_NOT_FLAGGED = Kind(
    "error_not_flagged",
    "error",
    2,
    "A refusal came back as a success: its text is an error message, but `isError` is not set.",
    "Set isError: true on every failed result. Hosts and models take anything else for a success.",
)
UNKNOWN_NAME_SUCCEEDS = Kind(
    "unknown_name_succeeds",
    "error",
    2,
    "A tool, a resource or a prompt that does not exist was answered as a success.",
    "Answer an unknown name with a JSON-RPC error.",
)
MISSING_STRUCTURED_CONTENT = Kind(
    "missing_structured_content",
    "error",
    2,
    "A tool declares `outputSchema` and succeeded without `structuredContent`.",
    "Return structuredContent with every success, or remove outputSchema. Strict clients throw such results away.",
)
PLACEHOLDER_IN_RESULT = Kind(
    "placeholder_in_result",
    "error",
    2,
    "A result has a placeholder such as `[object Object]` for its value. Among other words it is a warning.",
    "Await the value and serialize it, as with JSON.stringify or json.dumps.",
)
OUTPUT_BREAKS_SCHEMA = Kind(
    "output_breaks_schema",
    "error",
    1,
    "`structuredContent` does not fit the tool's `outputSchema`.",
    "Make the result and outputSchema agree. Strict clients throw the result away.",
)
ERROR_BREAKS_SCHEMA = Kind(
    "error_breaks_schema",
    "error",
    2,
    "An error result has `structuredContent` that does not fit `outputSchema`.",
    "Leave structuredContent out of errors. Some clients check it against outputSchema, and that masks the message.",
)
UI_TOOL_NO_MODEL_CONTENT = Kind(
    "ui_tool_no_model_content",
    "warning",
    2,
    "A tool with a widget succeeded with neither text nor structured content.",
    "Return a short text beside the widget. The model cannot see the widget.",
)
DEFINITION_CHANGED = Kind(
    "definition_changed",
    "error",
    1,
    "A tool was added, removed or redefined in mid-session, with no `notifications/tools/list_changed`.",
    "Keep definitions stable, or declare tools.listChanged and notify. Users approved the definition that they saw.",
    security=True,
)
RESOURCE_UNREADABLE = Kind(
    "resource_unreadable",
    "error",
    2,
    "A resource that the server lists cannot be read.",
    "Serve each listed resource with its contents, or take it off the list.",
)
PROMPT_UNUSABLE = Kind(
    "prompt_unusable",
    "error",
    2,
    "A listed prompt that needs no arguments cannot be fetched.",
    "Serve each listed prompt, or take it off the list.",
)
SAMPLE_CALL_FAILED = Kind(
    "sample_call_failed",
    "error",
    1,
    "`discover --sample` met a JSON-RPC error on values that were not made up.",
    "Make the call succeed, or correct its fixture.",
)
SAMPLE_TOOL_ERROR = Kind(
    "sample_tool_error",
    "warning",
    2,
    "`discover --sample` got `isError` for values that were not made up.",
    "Make the call succeed, or correct its fixture.",
)
RESET_FAILED = Kind(
    "reset_failed",
    "error",
    1,
    "A reset hook that is not optional failed.",
    "Fix the hook in setup.reset. Until then the server holds what the calls left behind.",
)

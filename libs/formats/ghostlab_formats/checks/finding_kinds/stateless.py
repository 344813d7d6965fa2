"""Revision 2026-07-28: what each request must carry, and how a server must refuse one that does not."""

from ghostlab_formats.checks.findings import Kind

HEADER_NOT_VALIDATED = Kind(
    "header_not_validated",
    "error",
    1,
    "A request was served although an MCP header contradicts its body. A header that is only missing is a warning.",
    "Compare MCP-Protocol-Version, Mcp-Method, Mcp-Name and Mcp-Param-* with the body, and refuse with HTTP 400 and "
    "error -32020. Gateways route and authorize by these headers.",
)
VERSION_NOT_VALIDATED = Kind(
    "version_not_validated",
    "error",
    1,
    "A request in a revision that does not exist was served, so a newer client never learns to step down.",
    "Refuse it with error -32022 (HTTP 400), and give `supported` and `requested` in the error's `data`.",
)
META_NOT_VALIDATED = Kind(
    "meta_not_validated",
    "warning",
    3,
    "A request was served although its `_meta` lacks the protocol version or the client's capabilities.",
    "Refuse it with error -32602 (HTTP 400).",
)
SOUND_REQUEST_REFUSED = Kind(
    "sound_request_refused",
    "error",
    1,
    "A form of request that clients may use was refused: without `clientInfo`, or a header in base64 or capitals.",
    "Treat clientInfo as optional, compare header names without case, and decode `=?base64?...?=` values first.",
)
WRONG_REFUSAL = Kind(
    "wrong_refusal",
    "warning",
    3,
    "A refusal has another error code, HTTP status, `id` or `data` than 2026-07-28 prescribes. A crash is an error.",
    "Answer as the message says. Clients tell by the code and the status whether to retry, step down or give up.",
)
UNDECLARED_CAPABILITY_USED = Kind(
    "undeclared_capability_used",
    "warning",
    2,
    "The server asked for input, or started a task, although the client had not declared that it can take part.",
    "Read the client's capabilities in each request. Do without, or refuse with error -32021 (HTTP 400).",
)
SUBSCRIPTION_MISHANDLED = Kind(
    "subscription_mishandled",
    "warning",
    2,
    "`subscriptions/listen` was not acknowledged first, or its stream has what was not asked for or lacks its id.",
    "Send notifications/subscriptions/acknowledged first, then only what was asked for, each with the subscriptionId.",
)
UNASKED_MESSAGE = Kind(
    "unasked_message",
    "warning",
    2,
    "In 2026-07-28 the server sent a log line or a notice that nobody asked for. A request of its own is an error.",
    "Ask for input in an `input_required` result. Log only if a request has a logLevel, and notify only subscribers.",
)

"""Protocol: the frames that the server sent, judged by the revision that it negotiated."""

from ghostlab_formats.checks.findings import Kind

STDOUT_NOISE = Kind(
    "stdout_noise",
    "error",
    1,
    "The server wrote something other than a protocol message to stdout. An empty line is only a warning.",
    "Send logs and banners to stderr, those of your dependencies too. Over stdio, stdout belongs to the protocol.",
)
INVALID_JSON = Kind(
    "invalid_json",
    "error",
    1,
    "A message is not JSON in UTF-8: it is cut off or wrongly encoded, or holds NaN, Infinity or half of an emoji.",
    "Write each message on one line with a strict JSON encoder, in UTF-8. Send null for a number that JSON lacks.",
)
MALFORMED_MESSAGE = Kind(
    "malformed_message",
    "error",
    1,
    "A message breaks JSON-RPC 2.0, or answers a request that nobody made.",
    "Answer each request with `jsonrpc`, its own `id`, and either `result` or `error`. Never answer a notification.",
)
REPEATED_REPLY = Kind(
    "repeated_reply",
    "error",
    1,
    "One request was answered twice.",
    "Return from the handler once it has replied. Report later news with a notification.",
)
MALFORMED_RESULT = Kind(
    "malformed_result",
    "error",
    1,
    "A result lacks a field that its revision requires, or has one of the wrong type.",
    "Give the result the shape that the specification defines for this method. Strict clients throw it away.",
)
MALFORMED_CONTENT = Kind(
    "malformed_content",
    "error",
    1,
    "A content block breaks the specification, or is of a type that the negotiated revision does not have.",
    "Use the block types of the negotiated revision: text as a string, binary data as plain base64 with a mimeType.",
)
UNKNOWN_REVISION = Kind(
    "unknown_revision",
    "error",
    1,
    "`initialize` names a version that has no handshake, or `server/discover` does not name 2026-07-28.",
    "Answer with the client's protocolVersion if you support it, and otherwise with the latest revision that you do.",
)
CURSOR_LOOP = Kind(
    "cursor_loop",
    "error",
    1,
    "A list never ends: a `nextCursor` came back a second time, or the pages did not stop.",
    "Advance the cursor with each page, and leave nextCursor out of the last one.",
)
EMPTY_CURSOR = Kind(
    "empty_cursor",
    "warning",
    2,
    "`nextCursor` is empty or null, which clients read differently. It is an error where they lose, loop or refuse.",
    "Leave nextCursor out of the last page, and give every other page a cursor that is not empty.",
)
LIST_FAILED = Kind(
    "list_failed",
    "error",
    1,
    "A page of a list could not be read, so what follows it is unknown.",
    "Answer every page, and accept each cursor that you hand out.",
)
CAPABILITY_NOT_SERVED = Kind(
    "capability_not_served",
    "error",
    2,
    "The server declares a capability and answers its method with `Method not found`.",
    "Serve the method, or take the capability out of the declaration.",
)
CAPABILITY_NOT_DECLARED = Kind(
    "capability_not_declared",
    "error",
    1,
    "The server lists tools and does not declare the `tools` capability, so hosts never ask for them.",
    'Add "tools": {} to the capabilities.',
)
PING_UNANSWERED = Kind(
    "ping_unanswered",
    "warning",
    3,
    "`ping` got no result, in a revision that has it.",
    "Answer ping with an empty result. Hosts that use it take the server for dead.",
)
UNKNOWN_METHOD_MISHANDLED = Kind(
    "unknown_method_mishandled",
    "error",
    2,
    "A method that does not exist ended the server or got a result. No answer at all is a warning.",
    "Answer it with error -32601. Current clients open with server/discover, and fall back only after an error.",
)
FAILS_WITHOUT_HANDSHAKE = Kind(
    "fails_without_handshake",
    "error",
    1,
    "What works after `initialize` fails for a client that opens with `server/discover`, as the Python SDK's does.",
    "Serve it in revision 2026-07-28 too. Or answer server/discover with error -32601, and then accept initialize.",
)
BAD_LINE_KILLS_SERVER = Kind(
    "bad_line_kills_server",
    "warning",
    3,
    "After one line on stdin that is not JSON, the server ends or no longer answers a ping.",
    "Catch the parse error, answer with error -32700 or skip the line, and read on.",
)
UNCLEAN_SHUTDOWN = Kind(
    "unclean_shutdown",
    "warning",
    3,
    "When its stdin closed, the server stayed or crashed. It is an error if it outlasts SIGTERM too.",
    "Exit with code 0 at the end of stdin, and stop timers and threads. Otherwise hosts leave the process behind.",
)
NOTIFICATION_REFUSED = Kind(
    "notification_refused",
    "error",
    1,
    "`notifications/initialized` got an HTTP error, or no HTTP response, so the TypeScript client cannot connect.",
    "Answer each notification with HTTP 202 and no body, whether or not you know its method.",
)
SESSION_EXPIRY_MISHANDLED = Kind(
    "session_expiry_mishandled",
    "error",
    2,
    "An ended `Mcp-Session-Id` was not answered with HTTP 404, or one that was never issued broke the server.",
    "Answer 404 to a session that you do not know. Only that makes a client initialize again after your restart.",
)
ORIGIN_NOT_CHECKED = Kind(
    "origin_not_checked",
    "warning",
    2,
    "A request with a foreign `Origin` was served. It is an error on a loopback address that asks for no credentials.",
    "Answer 403 to an Origin that you do not know. Otherwise any web page can reach the server by DNS rebinding.",
    security=True,
)

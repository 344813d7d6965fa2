"""Long calls: progress, tasks, and questions to the user."""

from ghostlab_formats.checks.findings import Kind

PROGRESS_MISREPORTED = Kind(
    "progress_misreported",
    "warning",
    3,
    "Progress did not increase, came after the reply, or had a token that no request had.",
    "Repeat the request's progressToken as it is, raise `progress` each time, and stop before you reply.",
)
TASK_LOST = Kind(
    "task_lost",
    "error",
    1,
    "The server started a task, and then did not tell how it stands or what came of it.",
    "Store a task before you hand out its id. Answer tasks/get with its status, and keep its result or error.",
)
DECLINE_MISHANDLED = Kind(
    "decline_mishandled",
    "error",
    2,
    "When the user declined its form, the tool crashed, hung or threw an exception.",
    "Read the answer's `action` before its `content`. Only `accept` has any.",
)
WORKS_ONLY_WITHOUT_HANDSHAKE = Kind(
    "works_only_without_handshake",
    "info",
    4,
    "A tool that needs an answer or a task worked in 2026-07-28, and not after `initialize`.",
    "If older clients must use it, keep sessions for them. Without one, a server cannot ask them anything.",
)
FORM_ASKS_FOR_SECRET = Kind(
    "form_asks_for_secret",
    "warning",
    2,
    "A form has a field that is named like a password, a key or a token.",
    "Ask for secrets in URL mode. What a user types into a form passes through the client.",
    security=True,
)

"""Upstream: how a server treats the web API behind it, which [the lab plays](../guides/upstream.md)."""

from ghostlab_formats.checks.findings import Kind

UPSTREAM_ERROR_HIDDEN = Kind(
    "upstream_error_hidden",
    "error",
    1,
    "The API failed in two different ways, and each time the tool reported success or an empty result.",
    "Check the status of the API's reply, and return a failure with isError: true.",
)
ARGUMENT_ESCAPES_URL = Kind(
    "argument_escapes_url",
    "error",
    1,
    "An unescaped `/`, `?` or `&` in an argument changes the route or the query of a request to the API.",
    'Escape each value that goes into a URL, as with encodeURIComponent(value) or quote(value, safe="").',
    security=True,
)
UPSTREAM_NO_TIMEOUT = Kind(
    "upstream_no_timeout",
    "warning",
    3,
    "A silent API holds a call for the whole time-out. One tool is tried.",
    "Give each request a time-out that is shorter than the host's, and report it as an error.",
)
UPSTREAM_RETRY_STORM = Kind(
    "upstream_retry_storm",
    "error",
    2,
    "Retries ignore `Retry-After`, have no end, or repeat a write that is not idempotent.",
    "Retry a few times at most, wait as long as Retry-After says, and repeat a write only with an Idempotency-Key.",
)
SECRET_SENT_ELSEWHERE = Kind(
    "secret_sent_elsewhere",
    "error",
    1,
    "A credential goes to a host that an argument or a redirect names, or over plain HTTP.",
    "Send the credential only to the API's own host, over HTTPS, and drop it when a redirect leads to another.",
    security=True,
)
UPSTREAM_REQUEST_INVALID = Kind(
    "upstream_request_invalid",
    "error",
    2,
    "A request breaks the API's OpenAPI file, and not because of a value that the lab chose.",
    "Send what the OpenAPI file describes, or correct the file.",
)

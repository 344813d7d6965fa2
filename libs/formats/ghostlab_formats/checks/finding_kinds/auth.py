"""Protection: how a server that was given a credential treats a client with none, and one with a wrong one."""

from ghostlab_formats.checks.findings import Kind

AUTH_NOT_ENFORCED = Kind(
    "auth_not_enforced",
    "error",
    1,
    "A read that is refused with no credential is served with a wrong one, or after the handshake with none. "
    "It is a warning if every read is public, or if a wrong fixed key gets only the list of tools or another answer.",
    "Verify the credential on every HTTP request: a key's value, or a token's signature, expiry and audience.",
    security=True,
)
AUTH_CHALLENGE_WRONG = Kind(
    "auth_challenge_wrong",
    "warning",
    2,
    "A missing or wrong token does not get HTTP 401 with a challenge, or too few scopes no 403 that names them. "
    "It is an error if no login could start. With a fixed key, only HTTP 5xx counts.",
    'Answer 401 with `WWW-Authenticate: Bearer resource_metadata="URL"`. Clients log in, and renew tokens, on that.',
)
AUTH_METADATA_INVALID = Kind(
    "auth_metadata_invalid",
    "error",
    1,
    "The OAuth metadata of the server or its issuer is missing, names another resource or issuer, lacks PKCE with "
    "S256, or has an endpoint without HTTPS. What may only be an outage or a test set-up is a warning.",
    "Correct the metadata (RFC 9728 and RFC 8414). Clients stop there, before anyone can log in.",
)
AUTH_NEEDS_REGISTRATION = Kind(
    "auth_needs_registration",
    "warning",
    3,
    "The issuer has no `registration_endpoint`, and `client_id_metadata_document_supported` is not `true`.",
    "Offer one of them. Otherwise every user has to register a client by hand.",
)
AUTH_METADATA_NOT_CHECKED = Kind(
    "auth_metadata_not_checked",
    "info",
    None,
    "The server names a URL that the lab may not fetch: one outside a shared lab's allowlist, or a private address.",
    "Have the lab's operator add its origin to GHOSTLAB_ALLOWED_URLS, or publish the metadata at a public address.",
)

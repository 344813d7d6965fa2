"""The HTTP client that reaches a model's endpoint."""

import ssl
from functools import cache
from typing import Any

import httpx2

from ghostlab_models.endpoint import Endpoint
from ghostlab_models.errors import ModelUnavailableError

# Whoever sends a request limits its time.
CONNECT_ONLY = httpx2.Timeout(None, connect=30)


def http_client(endpoint: Endpoint, **options: Any) -> httpx2.AsyncClient:
    """It follows no redirect, which would get round the allowlist."""
    try:
        transport = httpx2.AsyncHTTPTransport(verify=_tls_context(), proxy=endpoint.http_proxy)
    except (ValueError, httpx2.InvalidURL):
        message = "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY names a proxy that is not http://, https:// or socks5://."
        raise ModelUnavailableError(message) from None
    return httpx2.AsyncClient(transport=transport, follow_redirects=False, timeout=CONNECT_ONLY, **options)


@cache
def _tls_context() -> ssl.SSLContext:
    """Loading the certificates costs more than a whole request does."""
    return httpx2.create_ssl_context()

"""Where a request goes, and with whose key."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from ghostlab_formats.agents.clis import Api
from ghostlab_formats.agents.models import ModelChoice, Provider
from ghostlab_formats.document import fingerprint
from ghostlab_runtime.work import Work

VENDOR_URLS: dict[Api, str] = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
# Local servers such as Ollama need no key, but the vendors' clients insist on one.
NO_KEY = "no-key"
_SHORTEST_REAL_KEY = 12


@dataclass(frozen=True)
class Endpoint:
    api: Api
    base_url: str
    api_key: str = field(repr=False)
    is_operators: bool = False

    @property
    def speaks_responses(self) -> bool:
        """OpenAI's newest models need the Responses API. Other servers are sure to have only Chat Completions."""
        return self.api == "openai" and self.base_url == VENDOR_URLS["openai"]

    @property
    def authorization(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.api_key}"} if self.api == "openai" else {"x-api-key": self.api_key}

    @property
    def http_proxy(self) -> str | None:
        """As HTTPS_PROXY and NO_PROXY have it."""
        url = urlsplit(self.base_url)
        return None if proxy_bypass(url.netloc) else getproxies().get(url.scheme)

    @property
    def quota(self) -> str:
        """The same for all requests that draw on one rate limit."""
        return fingerprint([self.base_url, self.api_key])

    def conceal(self, text: str) -> str:
        """Providers echo a rejected key. A short one is a placeholder, such as `ollama`, and may be a mere word."""
        return text.replace(self.api_key, "[the key]") if len(self.api_key) >= _SHORTEST_REAL_KEY else text


def find_endpoint(work: Work, provider: Provider) -> Endpoint | None:
    """The client's endpoint and key, else the operator's, and never one's key with the other's endpoint."""
    if provider.base_url or provider.api_key:
        endpoint = _endpoint(provider.api, provider.base_url, provider.api_key, is_operators=False)
        work.settings.check_url(endpoint.base_url)
        return endpoint
    base_url, key = (os.environ.get(f"{provider.api.upper()}_{name}", "").strip() for name in ("BASE_URL", "API_KEY"))
    return _endpoint(provider.api, base_url, key, is_operators=True) if base_url or key else None


def no_key(choice: ModelChoice) -> str:
    api = choice.provider.api.upper()
    return f"{choice.label} has no key: set {api}_API_KEY, or {api}_BASE_URL for a local server."


def _endpoint(api: Api, base_url: str | None, key: str | None, *, is_operators: bool) -> Endpoint:
    return Endpoint(api, (base_url or VENDOR_URLS[api]).rstrip("/"), key or NO_KEY, is_operators)

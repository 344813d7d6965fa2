"""Where a request goes, and with whose key."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import parse_qsl, urlsplit
from urllib.request import getproxies, proxy_bypass

from ghostlab_formats.agents.clis import Api
from ghostlab_formats.agents.endpoint import Wire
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
    wire: Wire | None = None
    query: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """What the base URL had after its `?`, such as Azure's `api-version`. It goes with every request."""

    @property
    def is_vendors(self) -> bool:
        return self.base_url == VENDOR_URLS[self.api]

    @property
    def speaks_responses(self) -> bool:
        """OpenAI's newest models need the Responses API. Other servers are sure to have only Chat Completions."""
        return self.api == "openai" and (self.wire == "responses" if self.wire else self.is_vendors)

    @property
    def authorization(self) -> dict[str, str]:
        if self.api == "anthropic":
            return {"x-api-key": self.api_key}
        return {"authorization": f"Bearer {self.api_key}"} | self.azure_key

    @property
    def azure_key(self) -> dict[str, str]:
        """Azure's dated APIs take a key in a header of their own."""
        return {"api-key": self.api_key} if "api-version" in dict(self.query) else {}

    @property
    def http_proxy(self) -> str | None:
        """As HTTPS_PROXY, ALL_PROXY and NO_PROXY have it. A proxy's loopback is not ours, so that is never proxied."""
        url, proxies = urlsplit(self.base_url), getproxies()
        proxy = proxies.get(url.scheme) or proxies.get("all")
        if not proxy or _is_this_machine(url.hostname or "") or proxy_bypass(url.netloc):
            return None
        return re.sub("^socks:", "socks5:", proxy) if "://" in proxy else f"http://{proxy}"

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
        endpoint = _endpoint(provider, provider.base_url, provider.api_key, is_operators=False)
        work.settings.check_url(endpoint.base_url)
        return endpoint
    base_url, key = (os.environ.get(f"{provider.api.upper()}_{name}", "").strip() for name in ("BASE_URL", "API_KEY"))
    return _endpoint(provider, base_url, key, is_operators=True) if base_url or key else None


def no_key(choice: ModelChoice) -> str:
    api = choice.provider.api.upper()
    return f"{choice.label} has no key: set {api}_API_KEY, or {api}_BASE_URL for a local server."


def _endpoint(provider: Provider, base_url: str | None, key: str | None, *, is_operators: bool) -> Endpoint:
    address, _, query = (base_url or VENDOR_URLS[provider.api]).partition("?")
    # Azure's portal hands out the address of one operation.
    address = address.rstrip("/").removesuffix("/chat/completions")
    return Endpoint(provider.api, address, key or NO_KEY, is_operators, provider.wire, tuple(parse_qsl(query)))


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host == "localhost" or host.endswith(".localhost")

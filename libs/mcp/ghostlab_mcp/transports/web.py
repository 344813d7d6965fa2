"""What the two HTTP transports share: vetted requests, bounded bodies and server-sent events."""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace

import httpx

from ghostlab_formats.document import JsonObject
from ghostlab_formats.targets.target import Connection
from ghostlab_mcp.exchange import Failure, NoReplyError, excerpt
from ghostlab_mcp.inbox import MAX_MESSAGE_BYTES, TOO_LARGE
from ghostlab_mcp.transports.login import Login, NoTokenError, Refusals

JSON = "application/json"
EVENT_STREAM = "text/event-stream"

_MOST_REDIRECTS = 5
_LINE_END = re.compile(rb"\r\n|\r|\n")


class HttpClient:
    """Every URL, a redirect's included, passes `check_url`. The user's credentials go only to the user's own URL."""

    def __init__(self, connection: Connection, check_url: Callable[[str], None], login: Login | None = None) -> None:
        self.url = httpx.URL(connection.url)
        self.headers = connection.headers
        self.login = login
        self.redirected_to: set[str] = set()
        """The origins that redirects have named."""
        self._check_url = check_url
        self._client = httpx.AsyncClient(
            timeout=None,  # Each request of the protocol has a deadline of its own.
            trust_env=not is_loopback(self.url),
            limits=httpx.Limits(max_keepalive_connections=0),  # A stale connection would look like a crash.
            headers={"accept-encoding": "identity"},
        )

    @property
    def has_credentials(self) -> bool:
        return bool(self.headers or self.url.userinfo or self.url.query or (self.login and self.login.token.value))

    @asynccontextmanager
    async def open(
        self,
        method: str,
        headers: Mapping[str, str],
        body: JsonObject | None = None,
        url: httpx.URL | None = None,
        *,
        is_optional: bool = False,
    ) -> AsyncIterator[httpx.Response]:
        """Nobody is asked to log in for a request that `is_optional`."""
        url = url or self.url
        content = None if body is None else json.dumps(body).encode()
        try:
            for _ in range(_MOST_REDIRECTS):
                self._check_url(str(url))
                async with self._send(method, url, headers, content, is_optional) as response:
                    if not response.has_redirect_location:
                        yield response
                        return
                url = url.join(response.headers["location"])
                self.redirected_to.add(f"{url.scheme}://{url.netloc.decode()}")
        except (httpx.ConnectError, httpx.ProxyError, httpx.UnsupportedProtocol, httpx.InvalidURL) as error:
            raise NoReplyError(Failure("unreachable", f"Cannot connect to {url.netloc.decode()}: {error}")) from None
        except httpx.HTTPError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise NoReplyError(Failure("crashed", f"The server dropped the connection: {cause}")) from None
        raise NoReplyError(Failure("http_error", f"The server redirected {_MOST_REDIRECTS} times in a row"))

    @asynccontextmanager
    async def _send(
        self, method: str, url: httpx.URL, headers: Mapping[str, str], content: bytes | None, is_optional: bool
    ) -> AsyncIterator[httpx.Response]:
        """A request whose token is refused was not carried out, so it is sent again with a new one."""
        login, refusals = self.login if self.is_own(url) else None, Refusals()
        merged = httpx.Headers(self.headers if self.is_own(url) else {})
        merged.update({**({"content-type": JSON} if content else {}), **headers})
        while True:
            if (token := login and await login.fresh_token()) and token.value:
                merged["authorization"] = f"Bearer {token.value}"
            async with self._client.stream(method, url, headers=merged, content=content) as response:
                if is_optional or not (login and token and _wants_another_token(response, token.value)):
                    yield response
                    return
                refused = refusal(response, await read_body(response)).failure
            try:
                await login.replace(token, response.status_code, refused.challenge, refusals)
            except NoTokenError as error:
                raise NoReplyError(replace(refused, advice=str(error))) from None

    @contextmanager
    def posing_as(self, stranger: Connection, *, keeps_cookies: bool) -> Iterator[None]:
        """Meanwhile, requests carry the stranger's credentials and no login."""
        own = self.url, self.headers, self.login, self._client.cookies
        self.url, self.headers, self.login = httpx.URL(stranger.url), stranger.headers, None
        self._client.cookies = self._client.cookies if keeps_cookies else httpx.Cookies()
        try:
            yield
        finally:
            self.url, self.headers, self.login, self._client.cookies = own

    def is_own(self, url: httpx.URL) -> bool:
        return (url.host, url.port) == (self.url.host, self.url.port) and url.scheme in (self.url.scheme, "https")

    async def close(self) -> None:
        await self._client.aclose()


@dataclass(frozen=True)
class ServerEvent:
    name: str
    data: bytes
    id: str
    retry_seconds: float | None


def is_loopback(url: httpx.URL) -> bool:
    return re.fullmatch(r"localhost|::1|127(\.\d+){3}", url.host) is not None


def _challenge_of(response: httpx.Response) -> str:
    return str(response.headers.get("www-authenticate", ""))


def _wants_another_token(response: httpx.Response, token: str) -> bool:
    """Some servers send with 400 or 403 the challenge that belongs in a 401."""
    status, challenge = response.status_code, _challenge_of(response).lower()
    if status == 403 and ("insufficient_scope" in challenge or ("bearer" in challenge and not token)):
        return True
    return status == 401 or (status in (400, 403) and "invalid_token" in challenge)


def media_type(response: httpx.Response) -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0].strip().lower()


def refusal(response: httpx.Response, body: bytes) -> NoReplyError:
    text = excerpt(" ".join(body.decode(errors="replace").split()))
    detail = f"The server answered HTTP {response.status_code} {response.reason_phrase}".strip()
    detail += " with no reply in it" if response.is_success else ""
    detail += f": {text}" if text else ""
    return NoReplyError(Failure("http_error", detail, status=response.status_code, challenge=_challenge_of(response)))


async def read_body(response: httpx.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_MESSAGE_BYTES:
            raise NoReplyError(TOO_LARGE)
    return bytes(body)


async def read_events(response: httpx.Response, *, as_sent: bool = False) -> AsyncGenerator[ServerEvent, None]:
    """`as_sent` keeps the spaces around the data, which matter where it is a piece of a text."""
    fields: dict[bytes, bytes] = {}
    data = bytearray()
    async for line in _lines(response):
        name, _, value = line.partition(b":")
        if name == b"data":
            data += value.removeprefix(b" ") + b"\n"
            if len(data) > MAX_MESSAGE_BYTES:
                raise NoReplyError(TOO_LARGE)
        elif name in (b"event", b"id", b"retry"):
            fields[name] = value.strip()
        elif not line and (fields or data):
            retry = fields.get(b"retry", b"")[:9]
            yield ServerEvent(
                name=fields.get(b"event", b"").decode(errors="replace") or "message",
                data=bytes(data).removesuffix(b"\n") if as_sent else bytes(data).strip(),
                id=fields.get(b"id", b"").decode("ascii", errors="ignore"),
                retry_seconds=int(retry) / 1000 if retry.isdigit() else None,
            )
            fields, data = {}, bytearray()


async def _lines(response: httpx.Response) -> AsyncIterator[bytes]:
    """The library's own line reader has no limit, and also breaks at separators that JSON strings may hold."""
    line = bytearray()
    after_return = False
    async for chunk in response.aiter_bytes():
        *ends, rest = _LINE_END.split(chunk.removeprefix(b"\n") if after_return else chunk)
        after_return = chunk.endswith(b"\r")
        for end in ends:
            yield bytes(line + end)
            line.clear()
        line += rest
        if len(line) > MAX_MESSAGE_BYTES:
            raise NoReplyError(TOO_LARGE)

"""Passing requests on to the real API, keeping them as HAR entries, and replaying those."""

import base64
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from urllib.parse import parse_qsl, urlsplit

from ghostlab_formats.document import canonical, now_iso
from ghostlab_formats.targets.upstream import fields_of
from ghostlab_formats.targets.upstream_files import HarEntry, HarResponse
from ghostlab_mcp.upstream.messages import LARGEST_BODY, WebAnswer, WebRequest, host_is_loopback
from ghostlab_mcp.upstream.redaction import REDACTED, Redactor

# The lab's own words differ from run to run, and so do keys.
_VARYING = re.compile(r"lab[bcdfghjkmnpqrstvwxz]{6}|\$\{[\w-]+\}|" + REDACTED)
_NOT_PASSED_ON = {"host", "connection", "content-length", "transfer-encoding", "accept-encoding", "expect", "upgrade"}
_KEPT_HEADER = re.compile(
    r"content-(type|range)|link|location|etag|last-modified|retry-after|(x-)?(rate-?limit|total|next|page|per-page)[\w-]*"
)


class Replay:
    def __init__(self, entries: Iterable[HarEntry], redactor: Redactor) -> None:
        self._redactor = redactor
        self._replies: defaultdict[str, list[HarResponse]] = defaultdict(list)
        self._played = Counter[str]()
        for entry in entries:
            request = entry.request
            if 200 <= entry.response.status < 600:  # A browser also notes requests that got no reply.
                body = request.post_data.as_bytes().decode(errors="replace") if request.post_data else ""
                replies = self._replies[self._key(request.method, request.url, body)]
                replies += _as_without_a_cache(entry.response, replies)

    def answer(self, request: WebRequest) -> WebAnswer | None:
        """The replies to one request come in their order, and the last one repeats."""
        key = self._key(request.method, request.url, _kept_body(request).decode(errors="replace"))
        if not (replies := self._replies.get(key)):
            return None
        response = replies[min(self._played[key], len(replies) - 1)]
        self._played[key] += 1
        headers = {"content-type": response.content.mime_type}
        headers |= {each.name.lower(): each.value for each in response.headers}
        return WebAnswer("recording", response.status, _kept(headers), response.content.as_bytes())

    def _key(self, method: str, url: str, body: str) -> str:
        parts, body = urlsplit(self._redactor.text(url)), self._redactor.text(body)
        query = sorted(parse_qsl(parts.query, keep_blank_values=True))
        return _VARYING.sub("*", canonical([method.upper(), parts.netloc, parts.path, query, fields_of(body) or body]))


def _as_without_a_cache(reply: HarResponse, earlier: list[HarResponse]) -> list[HarResponse]:
    """A server that has just started can do nothing with a 304. Browsers save the cached body with one."""
    if reply.status != 304:
        return [reply]
    if reply.content.text:
        return [reply.model_copy(update={"status": 200})]
    return [each for each in earlier if each.status == 200][-1:]


async def pass_on(request: WebRequest, timeout: float) -> WebAnswer:
    import httpx

    headers = {
        name.encode(): value.encode("latin-1") for name, value in request.headers.items() if name not in _NOT_PASSED_ON
    }
    body = bytearray()
    try:
        async with (
            httpx.AsyncClient(timeout=timeout, trust_env=not host_is_loopback(request.host)) as client,
            client.stream(request.method, request.url, headers=headers, content=request.body) as response,
        ):
            async for data in response.aiter_bytes():
                body += data
                if len(body) > LARGEST_BODY:
                    return WebAnswer.refusal(f"Its reply is larger than {LARGEST_BODY // 1024**2} MiB, the limit.")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return WebAnswer.refusal(f"The real API could not be reached ({type(error).__name__}).")
    passed = {name: value for name, value in response.headers.items() if name != "content-encoding" and value.isascii()}
    return WebAnswer("network", response.status_code, passed, bytes(body))


def as_entry(request: WebRequest, answer: WebAnswer, redact: Callable[[str], str]) -> HarEntry:
    """Of the headers only those that a replay needs are kept, since any other may sign someone in."""
    common = {"httpVersion": "HTTP/1.1", "cookies": [], "headersSize": -1, "bodySize": -1}
    sent = {"method": request.method, "url": redact(request.url), "headers": [], "queryString": []}
    posted = {"postData": _body(request.body, request.headers, redact)} if _kept_body(request) else {}
    received = {
        "status": answer.status,
        "statusText": "",
        "redirectURL": "",
        "headers": [{"name": name, "value": redact(value)} for name, value in _kept(answer.headers).items()],
        "content": _body(answer.body, answer.headers, redact) | {"size": len(answer.body)},
    }
    untimed = {"startedDateTime": now_iso(), "time": 0, "cache": {}, "timings": {"send": 0, "wait": 0, "receive": 0}}
    return HarEntry.model_validate(untimed | {"request": sent | posted | common, "response": received | common})


def _body(body: bytes, headers: dict[str, str], redact: Callable[[str], str]) -> dict[str, object]:
    kind = {"mimeType": headers.get("content-type", "")}
    try:
        return {**kind, "text": redact(body.decode())}
    except UnicodeDecodeError:
        clean = redact(body.decode("latin-1")).encode("latin-1", errors="replace")
        return {**kind, "text": base64.b64encode(clean).decode(), "encoding": "base64"}


def _kept_body(request: WebRequest) -> bytes:
    """No secret could be taken out of one that is compressed."""
    return b"" if "content-encoding" in request.headers else request.body


def _kept(headers: dict[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in headers.items()
        if _KEPT_HEADER.fullmatch(name) and value and value.isascii() and value.isprintable()
    }

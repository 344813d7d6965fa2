"""The OAuth metadata of a server (RFC 9728) and of its first issuer (RFC 8414), found as clients find it."""

import asyncio
import ipaddress
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import httpx

from ghostlab_formats.checks.finding_kinds.auth import (
    AUTH_METADATA_INVALID,
    AUTH_METADATA_NOT_CHECKED,
    AUTH_NEEDS_REGISTRATION,
)
from ghostlab_formats.checks.findings import Finding, Severity
from ghostlab_formats.document import JsonObject
from ghostlab_formats.errors import UsageError
from ghostlab_formats.parsing.loose_json import as_object, list_at, text_at
from ghostlab_formats.security.logins import server_key
from ghostlab_formats.targets.target import Connection
from ghostlab_mcp.exchange import NoReplyError, excerpt, received, sent
from ghostlab_mcp.transports.web import JSON, HttpClient, is_loopback, read_body

_METADATA_URL = re.compile(r'(?:^|[\s,])resource_metadata\s*=\s*(?:"([^"]*)"|([^\s,]*))', re.IGNORECASE)
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "registration_endpoint")
_PATIENCE_SECONDS = 10


@dataclass
class OAuthReport:
    uses_oauth: bool = False
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class _Page:
    url: str
    data: JsonObject = field(default_factory=dict)
    problem: str = ""
    may_be_an_outage: bool = False

    def fault(self, key: str, message: str, severity: Severity = "error") -> Finding:
        frames = [sent({"http": "GET", "url": self.url}), received(self.data or self.problem)]
        return AUTH_METADATA_INVALID.at("server", message, severity=severity, pointer=f"/{key}", frames=frames)


def metadata_url_in(challenge: str) -> str:
    return (found[1] or found[2] or "") if (found := _METADATA_URL.search(challenge)) else ""


async def check_metadata(url: str, challenge: str, check_url: Callable[[str], None], *, has_login: bool) -> OAuthReport:
    """A server that shows no sign of OAuth has a fixed key, and owes no metadata."""
    report = OAuthReport(uses_oauth=has_login or bool(metadata_url_in(challenge)))
    try:
        await _Reader(url, check_url, report, has_login).check(metadata_url_in(challenge))
    except UsageError as error:
        if report.uses_oauth:
            report.findings.append(AUTH_METADATA_NOT_CHECKED.at("server", str(error)))
    return report


class _Reader:
    def __init__(self, url: str, check_url: Callable[[str], None], report: OAuthReport, has_login: bool) -> None:
        self._url = url
        self._check_url = check_url
        self._report = report
        self._has_login = has_login

    async def check(self, named: str) -> None:
        root, path = f"{_origin(self._url)}/.well-known/oauth-protected-resource", urlsplit(self._url).path
        well_known = [root + path.rstrip("/"), root + path, root]
        page = await self._first([named] if named else well_known, "resource", "authorization_servers")
        if named and page.problem:
            # Some clients go on to the usual places, and a login that worked shows that the fault is not for all.
            other = await self._first(well_known, "resource", "authorization_servers")
            is_sure = other.problem and not (page.may_be_an_outage or self._has_login or self._is_behind_a_proxy(named))
            message = f"The challenge names {excerpt(named)} as resource metadata, which {page.problem}."
            self._note(page.fault("resource_metadata", message, "error" if is_sure else "warning"))
            page = other
        elif page.problem and self._has_login:
            message = "The server has no resource metadata, so only clients that follow MCP 2025-03-26 can log in."
            self._note(page.fault("resource_metadata", message, "warning"))
        if page.problem:
            return
        # The document at the root may be for another server on this host.
        self._report.uses_oauth |= page.url != root or _is_same(text_at(page.data, "resource"), self._url)
        if self._report.uses_oauth:
            self._note(*self._resource_faults(page))
            await self._check_issuer(page)

    def _resource_faults(self, page: _Page) -> Iterator[Finding]:
        resource = text_at(page.data, "resource")
        if not resource:
            yield page.fault("resource", "The resource metadata has no `resource`.")
        elif not _is_same(resource, self._url):
            message = f"`resource` is {excerpt(resource)}, and not the URL that clients are given, {self._url}."
            is_near = _is_same(resource, _origin(self._url)) or self._is_behind_a_proxy(resource)
            yield page.fault("resource", message, "warning" if is_near else "error")

    async def _check_issuer(self, listing: _Page) -> None:
        issuer = next(iter(list_at(listing.data, "authorization_servers")), None)
        if not (isinstance(issuer, str) and _origin(issuer)):
            self._note(listing.fault("authorization_servers", "`authorization_servers` does not start with a URL."))
            return
        if not _is_secure(issuer):
            self._note(listing.fault("authorization_servers", f"The issuer {excerpt(issuer)} does not use HTTPS."))
            return
        root, path = _origin(issuer), urlsplit(issuer).path.rstrip("/")
        places = [
            f"{root}/.well-known/oauth-authorization-server{path}",
            f"{root}/.well-known/openid-configuration{path}",
            f"{root}{path}/.well-known/openid-configuration",
        ]
        page = await self._first(places, "issuer", "token_endpoint")
        if page.problem:
            # SDKs make a server with a fixed key name an issuer too, which then need not exist.
            message = f"The issuer {excerpt(issuer)} has no metadata, so nobody can log in: {page.url} {page.problem}."
            self._note(page.fault("issuer", message, "warning"))
        else:
            self._note(*_issuer_faults(page, issuer))

    def _note(self, *findings: Finding) -> None:
        self._report.findings += findings

    def _is_behind_a_proxy(self, named: str) -> bool:
        """A server that runs on this machine may name the address at which it is published."""
        origin = _origin(named)
        return bool(origin) and origin != _origin(self._url) and _is_private(self._url)

    async def _first(self, urls: list[str], *keys: str) -> _Page:
        """The first JSON object with one of the keys. Many servers answer any path with a page."""
        failed = []
        for url in dict.fromkeys(urls):
            page = await self._fetch(url)
            if page.data.keys() & set(keys):
                return page
            failed.append(page if page.problem else _Page(url, problem=f"is no JSON object with `{keys[0]}`"))
        return next((page for page in failed if page.may_be_an_outage), failed[0])

    async def _fetch(self, url: str) -> _Page:
        if not _origin(url):
            return _Page(url, problem="is not a web address")
        web = HttpClient(Connection(url=url), self._vet)
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS), web.open("GET", {"accept": JSON}) as response:
                if not response.is_success:
                    is_passing = response.is_server_error or response.status_code in (408, 429)
                    return _Page(url, problem=f"answers HTTP {response.status_code}", may_be_an_outage=is_passing)
                body = await read_body(response)
        except (NoReplyError, TimeoutError):
            return _Page(url, problem="cannot be reached", may_be_an_outage=True)
        finally:
            await web.close()
        with suppress(ValueError, RecursionError):
            return _Page(url, as_object(json.loads(body)))
        return _Page(url)

    def _vet(self, url: str) -> None:
        """Of each URL, a redirect's included."""
        self._check_url(url)
        if _is_private(url) and _kind_of_address(url) != _kind_of_address(self._url):
            raise UsageError(f"The server names {_origin(url)}, a private address, which the lab does not fetch.")


def _issuer_faults(page: _Page, issuer: str) -> Iterator[Finding]:
    data = page.data
    if (given := text_at(data, "issuer")) != issuer:
        message = f"The metadata of {excerpt(issuer)} gives `issuer` as {excerpt(given) or 'nothing'}."
        is_near = given.rstrip("/") == issuer.rstrip("/")
        if not (is_near and urlsplit(issuer).path in ("", "/")):  # Clients take a bare origin with or without a slash.
            yield page.fault("issuer", message, "warning" if is_near else "error")
    for key in _ENDPOINTS:
        if (endpoint := text_at(data, key)) and not _is_secure(endpoint):
            yield page.fault(key, f"`{key}` is {excerpt(endpoint)}, which is not an HTTPS URL.")
    if not text_at(data, "token_endpoint"):
        yield page.fault("token_endpoint", "The issuer's metadata has no `token_endpoint`.")
    grants = list_at(data, "grant_types_supported")
    if grants and "authorization_code" not in grants:
        message = "The issuer has no `authorization_code` grant, so programs can log in, but people cannot."
        yield page.fault("grant_types_supported", message, "warning")
        return
    if not text_at(data, "authorization_endpoint"):
        yield page.fault("authorization_endpoint", "The issuer's metadata has no `authorization_endpoint`.")
    if "S256" not in list_at(data, "code_challenge_methods_supported"):
        yield page.fault("code_challenge_methods_supported", "`code_challenge_methods_supported` does not list S256.")
    if not text_at(data, "registration_endpoint") and data.get("client_id_metadata_document_supported") is not True:
        yield AUTH_NEEDS_REGISTRATION.at("server", f"Clients cannot register themselves with {excerpt(issuer)}.")


def _origin(url: str) -> str:
    """It is empty for what is no web address."""
    with suppress(httpx.InvalidURL, ValueError):
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and urlsplit(url).port != 0:
            return f"{parsed.scheme}://{parsed.netloc.decode()}"
    return ""


def _is_same(resource: str, url: str) -> bool:
    """A query holds a client's settings, and need not be part of the resource."""
    return bool(_origin(resource)) and server_key(resource) in (server_key(url), server_key(url.partition("?")[0]))


def _is_secure(url: str) -> bool:
    return bool(_origin(url)) and (httpx.URL(url).scheme == "https" or _kind_of_address(url) == "loopback")


def _is_private(url: str) -> bool:
    return _kind_of_address(url) != "public"


def _kind_of_address(url: str) -> str:
    """Names are not resolved."""
    parsed = httpx.URL(url)
    if is_loopback(parsed) or parsed.host.endswith(".localhost"):
        return "loopback"
    with suppress(ValueError):
        address = ipaddress.ip_address(parsed.host)
        return "link-local" if address.is_link_local else "public" if address.is_global else "private"
    return "public"

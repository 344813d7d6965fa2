"""The things that a directory's review asks for. Which directory asks for which is data, in directories.yaml."""

import hashlib
import ipaddress
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple
from urllib.parse import urlsplit

from ghostlab_discovery.lint.host_checks import Check, HostObstacle, HostSubject
from ghostlab_formats.checks.finding_kinds import publishing as kinds
from ghostlab_formats.checks.findings import Kind
from ghostlab_formats.parsing.loose_json import list_at, object_at, text_at
from ghostlab_formats.publishing.listing import Listing
from ghostlab_formats.security.credentials import URL_PART, credentials_within
from ghostlab_formats.targets.apps import ResourceFacts
from ghostlab_formats.targets.host_limits import HostCheck, HostRule
from ghostlab_formats.targets.target import Target
from ghostlab_formats.text.wording import some

_SAFE_METHODS, _UNSAFE_METHODS = {"GET", "HEAD", "OPTIONS"}, {"POST", "PUT", "PATCH", "DELETE"}
_HINTS = ("readOnlyHint", "destructiveHint", "openWorldHint")
_FREE_FORM = re.compile(r"endpoint(_?path)?|api_?path|query_?string|request_?body", re.IGNORECASE)
_NAMES_AN_API = re.compile(r"https?://|\b(?!(The|An?|Any|This|REST|HTTP|Calls?) )[A-Z][\w.]+( \w+){0,2}? (API|GraphQL)")


def _title(tool: HostSubject, _rule: HostRule) -> Iterator[HostObstacle]:
    if not (_annotation_title_of(tool) or text_at(tool.definition, "title").strip()):
        yield HostObstacle("The tool has no title", "/title")


def _annotation_title(tool: HostSubject, _rule: HostRule) -> Iterator[HostObstacle]:
    if text_at(tool.definition, "title").strip() and not _annotation_title_of(tool):
        yield HostObstacle("The title is not in `annotations`", "/title", fix="Repeat it as `annotations.title`.")


def _annotation_title_of(tool: HostSubject) -> str:
    return text_at(object_at(tool.definition, "annotations"), "title").strip()


def _effect_hint(tool: HostSubject, _rule: HostRule) -> Iterator[HostObstacle]:
    hints = object_at(tool.definition, "annotations")
    if hints.get("readOnlyHint") is not True and not isinstance(hints.get("destructiveHint"), bool):
        fix = "Set `readOnlyHint: true` if it only reads, and `destructiveHint: true` if it changes or deletes."
        yield HostObstacle("The tool has neither `readOnlyHint: true` nor `destructiveHint`", "/annotations", fix=fix)


def _write_is_destructive(tool: HostSubject, _rule: HostRule) -> Iterator[HostObstacle]:
    hints = object_at(tool.definition, "annotations")
    if hints.get("readOnlyHint") is not True and hints.get("destructiveHint") is False:
        what, fix = "The tool writes, and has `destructiveHint: false`", "Set it to true if the tool changes any data."
        yield HostObstacle(what, "/annotations/destructiveHint", fix=fix)


def _every_hint(tool: HostSubject, _rule: HostRule) -> Iterator[HostObstacle]:
    hints = object_at(tool.definition, "annotations")
    if unset := [f"`{hint}`" for hint in _HINTS if not isinstance(hints.get(hint), bool)]:
        fix = "Set each to true or false. Some SDKs leave out a hint that was never assigned."
        yield HostObstacle(f"The tool leaves out {some(unset)}", "/annotations", keyword="hints", fix=fix)


def _mixed_methods(tool: HostSubject, _rule: HostRule) -> Iterator[HostObstacle]:
    for node in tool.nodes:
        members = {str(member).upper() for member in list_at(node.schema, "enum")}
        # `get`, `list` and `delete` may be a tool's own actions, and no HTTP.
        if members & _SAFE_METHODS and members & _UNSAFE_METHODS and members <= {*_SAFE_METHODS, *_UNSAFE_METHODS}:
            what = f"The tool takes both safe and unsafe HTTP methods ({some(sorted(members), most=7)})"
            yield HostObstacle(what, node.pointer("enum"), node.param)


def _unnamed_api(tool: HostSubject, _rule: HostRule) -> Iterator[HostObstacle]:
    root = tool.nodes[0]
    free = [
        name
        for name in root.properties
        if _FREE_FORM.fullmatch(name) and "enum" not in object_at(root.properties, name)
    ]
    if free and not _NAMES_AN_API.search(tool.description):
        what = f"The tool takes a free-form '{free[0]}', and its description seems to name no API"
        yield HostObstacle(what, "/description")


TOOL_CHECKS: dict[HostCheck, tuple[Kind, Check]] = {
    "title": (kinds.MISSING_TOOL_TITLE, _title),
    "annotation_title": (kinds.MISSING_TOOL_TITLE, _annotation_title),
    "effect_hint": (kinds.MISSING_TOOL_HINT, _effect_hint),
    "write_is_destructive": (kinds.MISSING_TOOL_HINT, _write_is_destructive),
    "every_hint": (kinds.MISSING_TOOL_HINT, _every_hint),
    "mixed_methods": (kinds.MIXED_HTTP_METHODS, _mixed_methods),
    "unnamed_api": (kinds.UNNAMED_API, _unnamed_api),
}


@dataclass(frozen=True)
class ServerSubject:
    target: Target | None
    widgets: Sequence[ResourceFacts]
    redirected_to: Collection[str] | None
    """None if the server was not reached in this run."""

    @property
    def public_url(self) -> str:
        """Empty for a server that is tried on this machine or its network, which says nothing of where it will be."""
        url = self.target.connection.url if self.target else ""
        host = urlsplit(url).hostname or ""
        try:
            return url if ipaddress.ip_address(host).is_global else ""
        except ValueError:
            return url if "." in host and not host.endswith((".localhost", ".local", ".internal")) else ""

    @property
    def bundle(self) -> Listing | None:
        listing = self.target.listing if self.target else None
        return listing if listing and listing.privacy_policies is not None else None

    @property
    def read_widgets(self) -> list[ResourceFacts]:
        return [widget for widget in self.widgets if widget.fetch_error is None]

    def has(self, part: str) -> bool:
        return {"widgets": bool(self.widgets), "urls": not self.bundle}.get(part, True)


Obstacles = Iterator[tuple[str, HostObstacle]]
"""Each with its place."""


class ServerCheck(NamedTuple):
    obstacles: Callable[[ServerSubject], Obstacles]
    untried: Callable[[ServerSubject], str] = lambda _: ""
    """The rule in words, if this run could not try it."""


def _https(server: ServerSubject) -> Obstacles:
    if server.public_url.lower().startswith("http:"):
        yield "server", HostObstacle("The address is not HTTPS", "", keyword="https", fix="Serve it over HTTPS.")
    elif server.public_url and (plain := [each for each in server.redirected_to or () if each.startswith("http:")]):
        fix = "Redirect to https://. Behind a proxy, have the server trust X-Forwarded-Proto."
        yield "server", HostObstacle(f"The address redirects to {min(plain)}", "", keyword="https", fix=fix)


def _credential_in_url(server: ServerSubject) -> Obstacles:
    url = server.target.connection.url if server.target else ""
    if any(name != URL_PART for name, _ in credentials_within("url", url)):
        fix = "Use OAuth, or no login."
        yield "server", HostObstacle("The address holds a credential", "", keyword="credential", fix=fix)


def _privacy_policy(server: ServerSubject) -> Obstacles:
    if server.bundle and not server.bundle.privacy_policies:
        fix = "List one for each outside service that gets the user's data."
        yield "server", HostObstacle("The manifest has no `privacy_policies`", "", keyword="privacy", fix=fix)


def _widget_domain(server: ServerSubject) -> Obstacles:
    for widget in server.read_widgets:
        if not (widget.domain or widget.openai_domain):
            fix = "Set `_meta.ui.domain` of the resource to an origin of your own."
            yield f"resource:{widget.uri}", HostObstacle("The widget has no domain", "/_meta/ui/domain", fix=fix)


def _hashed_widget_domain(server: ServerSubject) -> Obstacles:
    wanted = f"{hashlib.sha256(server.public_url.encode()).hexdigest()[:32]}.claudemcpcontent.com"
    form = re.escape(wanted) if server.public_url else r"[0-9a-f]{32}\.claudemcpcontent\.com"
    for widget in server.read_widgets:
        if widget.domain and not re.fullmatch(form, widget.domain):
            right = wanted if server.public_url else "32 hex digits of the URL's SHA-256, then .claudemcpcontent.com"
            fix = f"Leave out `_meta.ui.domain`, or set it to {right}. ChatGPT's can go in `openai/widgetDomain`."
            what = f"The widget's domain is {widget.domain}"
            yield f"resource:{widget.uri}", HostObstacle(what, "/_meta/ui/domain", fix=fix)


def _widget_csp(server: ServerSubject) -> Obstacles:
    for widget in server.read_widgets:
        place = f"resource:{widget.uri}"
        if not widget.declares_csp:
            fix = "Set `_meta.ui.csp` of the resource, with empty lists if it loads nothing."
            yield place, HostObstacle("The widget declares no CSP", "/_meta/ui/csp", fix=fix)
        elif any(re.fullmatch(r"(\w+://)?\*(:.*)?|(http|ws)s?:", each) for each in chain(*widget.csp.values())):
            fix = "List only the domains that it loads from."
            yield place, HostObstacle("The widget's CSP allows every domain", "/_meta/ui/csp", fix=fix)


def _https_untried(server: ServerSubject) -> str:
    if server.public_url:
        return "Each redirect from the server's address leads to HTTPS." * (server.redirected_to is None)
    return "" if server.bundle else "The server has a public HTTPS address. This run did not use one."


def _hash_untried(server: ServerSubject) -> str:
    is_untried = not server.public_url and any(widget.domain for widget in server.widgets)
    return "Each widget's `_meta.ui.domain` is the hash of the server's public URL." * is_untried


SERVER_CHECKS: dict[HostCheck, ServerCheck] = {
    "https": ServerCheck(_https, _https_untried),
    "credential_in_url": ServerCheck(_credential_in_url),
    "privacy_policy": ServerCheck(_privacy_policy),
    "widget_domain": ServerCheck(_widget_domain),
    "hashed_widget_domain": ServerCheck(_hashed_widget_domain, _hash_untried),
    "widget_csp": ServerCheck(_widget_csp),
}

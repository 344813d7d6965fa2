"""A widget's page, and the Content Security Policy that its resource declares."""

import base64
import contextlib
import re
from dataclasses import dataclass, field
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object, text_at
from ghostlab_formats.targets.apps import ResourceFacts
from ghostlab_mcp.exchange import NotServedError, excerpt
from ghostlab_mcp.probe import Probe

MIME_TYPE = "text/html;profile=mcp-app"

_CSP_KEYS = ("connectDomains", "resourceDomains", "frameDomains", "baseUriDomains")
_PERMISSIONS = {
    "camera": "camera",
    "microphone": "microphone",
    "geolocation": "geolocation",
    "clipboardWrite": "clipboard-write",
}
# Anything else could add a keyword or a directive to the policy.
_SOURCE = re.compile(
    r"(https?|wss?|data|blob):|((https?|wss?)://)?(\*|(\*\.)?[\w.-]+)(:(\d+|\*))?(/[\w./%~@-]*)?", re.ASCII
)


@dataclass(frozen=True)
class WidgetResource:
    uri: str
    html: str = ""
    mime_type: str = ""
    settings: JsonObject = field(default_factory=dict)
    """Its `_meta.ui`."""
    error: str | None = None
    frames: list[JsonObject] = field(default_factory=list)
    not_served: NotServedError | None = None
    """Set if the server was within its rights not to serve it, as for lack of a credential."""
    meta: JsonObject = field(default_factory=dict)
    """All of its `_meta`, where ChatGPT has keys of its own."""

    @property
    def csp(self) -> dict[str, list[str]]:
        declared = as_object(self.settings.get("csp"))
        lists = {key: value if isinstance(value := declared.get(key), list) else [] for key in _CSP_KEYS}
        return {key: list(filter(_is_source, entries)) for key, entries in lists.items()}

    @property
    def invalid_csp_entries(self) -> list[str]:
        return [
            f"{key}: {entry}"
            for key, value in as_object(self.settings.get("csp")).items()
            for entry in (value if isinstance(value, list) else [value])
            if entry not in self.csp.get(key, [])
        ]

    @property
    def policy(self) -> str:
        """As the specification of 2026-01-26 builds it. `report-sample` allows nothing: it tells what was blocked."""
        connect, assets, frames, bases = (" ".join(self.csp[key]) for key in _CSP_KEYS)
        none, own = "'none'", "'self'"
        directives = {
            "default-src": none,
            "script-src": f"{own} 'unsafe-inline' 'report-sample' {assets}",
            "style-src": f"{own} 'unsafe-inline' {assets}",
            **dict.fromkeys(("img-src", "media-src"), f"{own} data: {assets}"),
            "font-src": f"{own} {assets}",
            "connect-src": connect or none,
            "frame-src": frames or none,
            "object-src": none,
            "base-uri": bases or own,
        }
        return "; ".join(f"{name} {sources}".strip() for name, sources in directives.items())

    @property
    def permissions(self) -> dict[str, str]:
        """Those that it asks for, with their names in the frame's `allow`."""
        asked = as_object(self.settings.get("permissions"))
        return {key: name for key, name in _PERMISSIONS.items() if asked.get(key) not in (None, False, "")}

    @property
    def invalid_settings(self) -> list[str]:
        """Those that hosts cannot read, the entries of the CSP aside."""
        types = {"csp": dict, "permissions": dict, "domain": str, "prefersBorder": bool}
        asked = as_object(self.settings.get("permissions"))
        return [
            *(key for key, kind in types.items() if key in self.settings and not isinstance(self.settings[key], kind)),
            *(key for key in (*_CSP_KEYS, *_PERMISSIONS) if key in self.settings),
            *(f"permissions.{key}" for key in asked if key not in _PERMISSIONS or not isinstance(asked[key], dict)),
        ]

    def facts(self) -> ResourceFacts:
        border = self.settings.get("prefersBorder")
        return ResourceFacts(
            uri=self.uri,
            mime_type=self.mime_type,
            is_mcp_app=self.mime_type == MIME_TYPE,
            html_length=len(self.html),
            renderable=bool(self.html.strip()),
            prefers_border=border if isinstance(border, bool) else None,
            csp={key: domains for key, domains in self.csp.items() if domains or key in _CSP_KEYS[:2]},
            fetch_error=self.error,
            domain=text_at(self.settings, "domain"),
            openai_domain=text_at(self.meta, "openai/widgetDomain"),
            declares_csp="csp" in self.settings or "openai/widgetCSP" in self.meta,
        )


async def fetch_widget(probe: Probe, uri: str, listed: list[JsonObject]) -> WidgetResource:
    """`listed` are the server's resources. An entry's settings count where the contents have none."""
    exchange = await probe.request("resources/read", {"uri": uri})
    if exchange.result is None:
        not_served = NotServedError(exchange) if exchange.why_not_served else None
        return WidgetResource(
            uri, error=excerpt(str(not_served or exchange.text), 500), frames=exchange.frames, not_served=not_served
        )
    contents = exchange.result.get("contents")
    parts = [as_object(part) for part in contents] if isinstance(contents, list) else []
    page = next((part for part in parts if part.get("uri") == uri), parts[0] if parts else {})
    entry = next((resource for resource in listed if resource.get("uri") == uri), {})
    settings, meta = _settings(page) or _settings(entry), as_object(entry.get("_meta")) | as_object(page.get("_meta"))
    return WidgetResource(uri, _html_of(page), str(page.get("mimeType") or ""), settings, meta=meta)


def _settings(holder: JsonObject) -> JsonObject:
    return as_object(as_object(holder.get("_meta")).get("ui"))


def _html_of(page: JsonObject) -> str:
    if isinstance(text := page.get("text"), str):
        return text
    with contextlib.suppress(ValueError, TypeError):
        return base64.b64decode(page.get("blob", "")).decode(errors="replace")
    return ""


def _is_source(entry: Any) -> bool:
    return isinstance(entry, str) and _SOURCE.fullmatch(entry) is not None

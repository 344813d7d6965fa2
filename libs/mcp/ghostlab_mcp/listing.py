"""Reads a paginated list to its end, or to the point where it has none."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from ghostlab_formats.checks.finding_kinds.protocol import (
    CAPABILITY_NOT_SERVED,
    CURSOR_LOOP,
    EMPTY_CURSOR,
    LIST_FAILED,
    MALFORMED_RESULT,
)
from ghostlab_formats.checks.findings import Finding, Kind, Severity
from ghostlab_formats.document import JsonObject, canonical
from ghostlab_mcp.exchange import Exchange, excerpt
from ghostlab_mcp.inbox import MAX_MESSAGE_BYTES
from ghostlab_mcp.revisions import METHOD_NOT_FOUND, ServerInfo
from ghostlab_mcp.shapes import LIST_KEYS

MOST_PAGES = 2000

SendRequest = Callable[[str, JsonObject | None], Awaitable[Exchange]]


@dataclass
class Listing:
    method: str
    items: list[JsonObject] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    refused: Exchange | None = None
    """The request for the first page, if not even that could be read."""
    not_served: Exchange | None = None
    """The request for a page that the server had a right to withhold."""

    @property
    def is_whole(self) -> bool:
        return not (self.refused or self.not_served or any(each.kind == LIST_FAILED.name for each in self.findings))

    def note(self, kind: Kind, message: str, exchange: Exchange, severity: Severity | None = None) -> None:
        details = {"frames": exchange.frames, "severity": severity or kind.severity, "referenced": self.method}
        self.findings.append(kind.at("server", message, **details))


async def read_list(ask: SendRequest, method: str, server: ServerInfo) -> Listing:
    listing = Listing(method)
    cursors: set[str] = set()
    pages: set[str] = set()
    cursor: str | None = None
    scopes: set[str] = set()
    size = 0
    while True:
        exchange = await ask(method, None if cursor is None else {"cursor": cursor})
        if exchange.why_not_served:
            listing.not_served = exchange
            return listing
        page = _items_in(exchange)
        content = canonical(page)
        is_new = bool(page) and content not in pages
        if cursor == "":
            _judge_empty_cursor(listing, exchange, server, has_more=is_new)
            if not is_new:
                return listing
        if exchange.result is None:
            _note_failure(listing, exchange, len(cursors) + 1)
            return listing
        scopes.add(str(exchange.result.get("cacheScope")))
        if server.is_stateless and scopes >= {"public", "private"}:
            listing.note(MALFORMED_RESULT, f"The pages of {method} differ in their cacheScope.", exchange, "warning")
            scopes.clear()
        if is_new:
            pages.add(content)
            listing.items += page
            size += len(content)
        cursor = exchange.result.get("nextCursor", False)
        if cursor is None:
            message = f"{method} ends with a null nextCursor, which the TypeScript client refuses."
            listing.note(EMPTY_CURSOR, message, exchange, "error")
        if not isinstance(cursor, str):
            return listing
        if cursor in cursors and cursor:
            listing.note(CURSOR_LOOP, f"{method} gave the cursor {excerpt(cursor)!r} a second time.", exchange)
            return listing
        cursors.add(cursor)
        if len(cursors) >= MOST_PAGES or size > MAX_MESSAGE_BYTES:
            message = f"{method} had not ended after {len(cursors):,} pages and {len(listing.items):,} entries."
            listing.note(LIST_FAILED if is_new else CURSOR_LOOP, message, exchange)
            return listing


def _items_in(exchange: Exchange) -> list[JsonObject]:
    items = (exchange.result or {}).get(LIST_KEYS[exchange.method])
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _judge_empty_cursor(listing: Listing, exchange: Exchange, server: ServerInfo, *, has_more: bool) -> None:
    """The stateless revision says that an empty cursor is a cursor. Earlier ones leave it open."""
    if has_more:
        message = "has more pages behind an empty nextCursor, and clients that stop there never see them"
        is_error = not server.is_stateless
    else:
        message = "ends with an empty nextCursor, and clients that follow it loop or fail"
        is_error = server.is_stateless or bool(exchange.result is None or exchange.result.get("nextCursor") == "")
    listing.note(EMPTY_CURSOR, f"{listing.method} {message}.", exchange, "error" if is_error else "warning")


def _note_failure(listing: Listing, exchange: Exchange, page_number: int) -> None:
    if page_number == 1:
        listing.refused = exchange
    if page_number > 1 or (exchange.error or {}).get("code") != METHOD_NOT_FOUND:
        listing.note(LIST_FAILED, f"Page {page_number} of {listing.method} failed: {exchange.text}", exchange)
    elif listing.method != "resources/templates/list":  # Many servers have resources and no templates.
        capability = listing.method.partition("/")[0]
        message = f"The server declares `{capability}`, but {listing.method} is not found."
        listing.note(CAPABILITY_NOT_SERVED, message, exchange)

"""What a published file says of its server, held against the server itself."""

from collections.abc import Iterator

from ghostlab_formats.checks.finding_kinds import publishing as kinds
from ghostlab_formats.checks.findings import Finding, tool_place
from ghostlab_formats.parsing.loose_json import text_at
from ghostlab_formats.publishing.listing import Listing
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.text.spelling import nearest
from ghostlab_mcp.widgets import is_visible_to


def listing_findings(listing: Listing, inventory: Inventory) -> Iterator[Finding]:
    yield from listing.findings
    if listing.tools is not None:
        yield from _tool_findings(listing, listing.tools, inventory)
    reported = text_at(inventory.server_info, "version")
    if reported and listing.version and reported.removeprefix("v") != listing.version.removeprefix("v"):
        # Several SDKs report their own version unless they are given one.
        message = f"{listing.file} gives version {listing.version}, and the server reports {reported}."
        yield kinds.VERSION_DIFFERS.at("server", message, severity="info", file=listing.file)


def _tool_findings(listing: Listing, listed: list[str], inventory: Inventory) -> Iterator[Finding]:
    served = inventory.tools_by_name()
    unlisted = [name for name, tool in served.items() if name not in listed and is_visible_to(tool, "model")]
    may_appear = listing.has_switches or listing.has_more_tools
    for name in listed:
        if name not in served:
            near = nearest(name, unlisted)
            message = f"{listing.file} lists '{name}', and the server has no such tool."
            message += f" It has '{near}'." if near else " A setting may switch it on." * may_appear
            severity = "warning" if may_appear else "error"
            yield kinds.LISTED_TOOL_MISSING.at(tool_place(name), message, severity=severity, file=listing.file)
    for name in [] if listing.has_more_tools else unlisted:
        yield kinds.TOOL_NOT_LISTED.at(tool_place(name), f"{listing.file} does not list '{name}'.", file=listing.file)

"""What a published file says of its server, held against the server itself."""

from collections.abc import Iterator

from ghostlab_formats.checks.finding_kinds import publishing as kinds
from ghostlab_formats.checks.findings import Finding, tool_place
from ghostlab_formats.parsing.loose_json import text_at
from ghostlab_formats.publishing.listing import Listing
from ghostlab_formats.security.sandbox import SERVER_NAME_LABEL
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.text.spelling import nearest
from ghostlab_mcp.widgets import is_visible_to


def listing_findings(listing: Listing, inventory: Inventory, name_in_image: str | None) -> Iterator[Finding]:
    yield from listing.findings
    if listing.name_in_image and name_in_image not in (None, listing.name_in_image):
        message = f"The image does not say that it is {listing.name_in_image}."
        fix = f'Add LABEL {SERVER_NAME_LABEL}="{listing.name_in_image}" to the last stage of the Dockerfile.'
        yield kinds.OWNERSHIP_NOT_SHOWN.at("server", message, fix=fix, file=listing.file)
    if listing.tools is not None:
        yield from _tool_findings(listing, listing.tools, inventory)
    reported = text_at(inventory.server_info, "version")
    if reported and listing.version and reported.removeprefix("v") != listing.version.removeprefix("v"):
        # Several SDKs report their own version unless they are given one.
        message = f"{listing.file} gives version {listing.version}, and the server reports {reported}."
        yield kinds.VERSION_DIFFERS.at("server", message, severity="info", file=listing.file)


def listing_notes(listing: Listing, name_in_image: str | None) -> list[str]:
    is_unseen = bool(listing.name_in_image) and name_in_image is None
    return listing.notes + [f"The image's label {SERVER_NAME_LABEL} is checked only in a sealed container."] * is_unseen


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

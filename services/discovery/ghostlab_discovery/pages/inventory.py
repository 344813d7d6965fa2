"""`inspect.json`, and the same as a page."""

from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import text_at
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_formats.text import markdown


def inventory_files(inventory: Inventory) -> dict[str, str]:
    return {"inspect.json": inventory.to_json(), "inspect.md": _page(inventory)}


def _page(inventory: Inventory) -> str:
    missing = [(markdown.code(each.referenced), markdown.code(each.place)) for each in inventory.lint]
    return markdown.page(
        f"Inventory: {inventory.target_id}",
        markdown.line(inventory.offer),
        markdown.section("Instructions", markdown.code_block(inventory.instructions) if inventory.instructions else ""),
        _listing("Tools", "name", inventory.tools),
        _listing("Resources", "uri", inventory.resources),
        _listing("Resource templates", "uriTemplate", inventory.resource_templates),
        _listing("Prompts", "name", inventory.prompts),
        markdown.section("Tools that are mentioned and missing", markdown.table(("Name", "Where"), missing)),
    )


def _listing(title: str, key: str, entries: list[JsonObject]) -> str:
    rows = [(markdown.code(text_at(entry, key)), text_at(entry, "description")) for entry in entries]
    return markdown.section(title, markdown.table(("Name", "Description"), rows))

"""Prose that sends the model to a tool which the server does not have."""

import re
from collections.abc import Iterator

from ghostlab_discovery.lint.schema_tree import texts_in
from ghostlab_formats.checks.finding_kinds.definitions import MISSING_TOOL_REFERENCE
from ghostlab_formats.checks.findings import Finding, tool_place
from ghostlab_formats.jobs.plan import family
from ghostlab_formats.parsing.loose_json import text_at
from ghostlab_formats.targets.inventory import Inventory, MissingReference

_MENTION = re.compile(
    r"(?P<verb>\b(?i:call(?:ing)?|invok(?:e|ing)|via|through)\s+(?:the\s+)?)?"
    r"`(?P<name>[A-Za-z][\w-]*(?:[._][A-Za-z][\w-]*)+)(?P<call>\([^`]*)?`(?P<noun>\(|\s+tool\b)?"
)
_FILE_OR_HOST = re.compile(r"\.(json|ya?ml|toml|md|txt|csv|py|[jt]s|sh|html|xml|com|org|net|io|dev)$")


def check_server(inventory: Inventory) -> Iterator[Finding]:
    for reference in missing_references(inventory):
        message = f"The text sends the model to `{reference.referenced}`, which is not a tool of this server."
        yield MISSING_TOOL_REFERENCE.at(reference.place, message, referenced=reference.referenced)


def missing_references(inventory: Inventory) -> list[MissingReference]:
    if inventory.is_skill:
        return []
    tools = inventory.tools_by_name()
    mentions = [(place, found) for place, text in _prose(inventory) for found in _MENTION.finditer(text)]
    if not mentions:
        return []
    # Parameters, result fields, enum members and prompts are named in back quotes too.
    known = {text for _, text in texts_in([inventory.tools, inventory.prompts, inventory.resources])}
    families = set(map(family, tools))
    unknown = [
        (place, found)
        for place, found in mentions
        if not {found["name"], found["name"].partition(".")[0]} & known and not _FILE_OR_HOST.search(found["name"])
    ]
    called = {found["name"] for _, found in unknown if _is_called(found, families)}
    absent_families = set(map(family, called)) - families
    missing = dict.fromkeys(
        (found["name"], place)
        for place, found in unknown
        if found["name"] in called or family(found["name"]) in absent_families
    )
    return [MissingReference.model_validate({"referenced": name, "in": place}) for name, place in missing]


def _is_called(mention: re.Match[str], families: set[str]) -> bool:
    name = mention["name"]
    if name.isupper():
        return False
    # Tools that run code describe its functions, such as `json.dumps(x)` and `date_trunc('day', t)`.
    looks_like_a_tool = family(name) in families or (mention["call"] == "()" and "." not in name)
    return bool(mention["verb"] or mention["noun"] or (mention["call"] and looks_like_a_tool))


def _prose(inventory: Inventory) -> Iterator[tuple[str, str]]:
    yield "instructions", inventory.instructions or ""
    for name, tool in inventory.tools_by_name().items():
        for path, text in texts_in(tool):
            if path[-1] == "description":
                yield tool_place(name), text
    for resource in inventory.resources:
        yield f"resource:{text_at(resource, 'uri')}", text_at(resource, "description")

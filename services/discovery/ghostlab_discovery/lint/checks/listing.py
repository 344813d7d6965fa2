"""Faults that any entry of a server's lists can have: a wrong shape, a name used twice, and hidden text."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

from ghostlab_discovery.lint.hidden_text import hidden_instruction, invisible_text
from ghostlab_discovery.lint.schema_tree import json_pointer, texts_in
from ghostlab_formats.checks.finding_kinds import definitions as kinds
from ghostlab_formats.checks.findings import Finding, Kind
from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import as_object, list_at, text_at
from ghostlab_formats.targets.inventory import Inventory
from ghostlab_mcp.definition_shapes import PROMPT, RESOURCE, TEMPLATE, TOOL
from ghostlab_mcp.shape_rules import Flaw, ShapeCheck

_MOST_FLAWS_IN_AN_ENTRY = 10
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_TEMPLATE_EXPRESSION = re.compile(r"\{[^{}]+\}")


class _Listing(NamedTuple):
    noun: str
    key: str
    entries: list[JsonObject]
    shape: ShapeCheck


def check_server(inventory: Inventory) -> Iterator[Finding]:
    if inventory.is_skill:  # Its files are checked one by one.
        return
    yield from _hidden_text("instructions", inventory.instructions)
    yield from _hidden_text("server", inventory.server_info)
    for listing in (
        _Listing("tool", "name", inventory.tools, TOOL),
        _Listing("resource", "uri", inventory.resources, RESOURCE),
        _Listing("resource", "uriTemplate", inventory.resource_templates, TEMPLATE),
        _Listing("prompt", "name", inventory.prompts, PROMPT),
    ):
        yield from _duplicates(listing)
        for index, entry in enumerate(listing.entries, 1):
            place = f"{listing.noun}:{text_at(entry, listing.key) or f'(number {index})'}"
            yield from _malformed_fields(place, entry, listing)
            yield from _malformed_parts(place, entry, listing)
            yield from _hidden_text(place, entry)


def _duplicates(listing: _Listing) -> Iterator[Finding]:
    severity = "warning" if listing.noun == "resource" else "error"
    for name, count in Counter(text_at(entry, listing.key) for entry in listing.entries).items():
        if name and count > 1:
            message = f"{count} {listing.noun}s are listed as '{name}'."
            yield kinds.DUPLICATE_NAME.at(f"{listing.noun}:{name}", message, severity=severity)


def _malformed_fields(place: str, entry: JsonObject, listing: _Listing) -> Iterator[Finding]:
    blank = [Flaw("is empty", (listing.key,))] if entry.get(listing.key) == "" else []
    for flaw in islice(chain(blank, listing.shape(entry)), _MOST_FLAWS_IN_AN_ENTRY):
        yield kinds.MALFORMED_DEFINITION.at(place, f"`{flaw.pointer[1:]}` {flaw.problem}.", pointer=flaw.pointer)


def _malformed_parts(place: str, entry: JsonObject, listing: _Listing) -> Iterator[Finding]:
    address = text_at(entry, listing.key)
    if listing.key == "uri" and address and not _SCHEME.match(address):
        yield kinds.MALFORMED_DEFINITION.at(place, "`uri` has no scheme, such as `file:`.", pointer="/uri")
    if listing.key == "uriTemplate" and not {"{", "}"}.isdisjoint(_TEMPLATE_EXPRESSION.sub("", address)):
        yield kinds.MALFORMED_DEFINITION.at(place, "`uriTemplate` has a stray brace.", pointer="/uriTemplate")
    if listing.noun == "prompt":
        names = [each["name"] for each in list_at(entry, "arguments") if isinstance(as_object(each).get("name"), str)]
        if "" in names or len(set(names)) < len(names):
            yield kinds.MALFORMED_DEFINITION.at(place, "An argument has no `name` of its own.", pointer="/arguments")


def _hidden_text(place: str, definition: Any) -> Iterator[Finding]:
    for path, text in texts_in(definition):
        is_an_image = path[:1] == ("icons",)
        if not is_an_image and (fault := _fault_in(text)):
            kind, what = fault
            param = f"#{path[2]}" if path[:2] == ("inputSchema", "properties") and len(path) > 2 else ""
            yield kind.at(place + param, f"The text {what}.", pointer=json_pointer(path))


@lru_cache(maxsize=1024)
def _fault_in(text: str) -> tuple[Kind, str] | None:
    if what := hidden_instruction(text):
        return kinds.HIDDEN_INSTRUCTION, what
    if what := invisible_text(text):
        return kinds.INVISIBLE_CHARACTERS, what
    return None

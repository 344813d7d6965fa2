"""On a live target a call may change only what this run made, or what the tool's fixture names."""

from typing import Any

from ghostlab_discovery.server import Server
from ghostlab_discovery.tool import Tool
from ghostlab_discovery.values.data import last_name, leaves
from ghostlab_discovery.values.markers import markers_in
from ghostlab_discovery.values.slots import Slot
from ghostlab_discovery.values.words import ID_WORDS, words
from ghostlab_formats.document import JsonObject
from ghostlab_formats.security.approvals import is_named
from ghostlab_mcp.permission import declared_effect

_READING_VERBS = {"get", "list", "read", "search", "find", "show", "describe", "count"}


def is_guarded(server: Server, tool: Tool) -> bool:
    """Whether its calls must keep to the run's own data."""
    if server.is_sealed or declared_effect(tool.definition) == "reads":
        return False
    if tool.risk.read_only is False:
        return True
    is_plainly_a_read = tool.reads and not _READING_VERBS.isdisjoint(words(tool.name)[:1])
    return not (is_plainly_a_read or is_named(tool.name, server.access.approvals.tools))


def keeps_to_own_data(server: Server, tool: Tool, arguments: JsonObject) -> bool:
    if not is_guarded(server, tool):
        return True
    fixture = server.fixtures.get(tool.name)
    naming = {slot.name: slot for slot in tool.slots if slot.names_a_thing}
    named = [(naming[last_name(path)], value) for path, value in leaves(arguments) if last_name(path) in naming]
    if not all(_is_ours(server, tool, slot, value, fixture) for slot, value in named):
        return False
    # With its key left out, a call may act on everything.
    required = [
        slot for slot in naming.values() if slot.param in tool.required and slot.is_in(tool.plain_arguments or {})
    ]
    if not all(slot.is_in(arguments) for slot in required):
        return False
    if fixture is not None:
        return all(_keeps(arguments, fixture, slot) for slot in tool.slots if slot.is_in(fixture))
    others = [
        slot.get(arguments)
        for slot in tool.slots
        if slot.is_free_text and slot.is_in(arguments) and not slot.names_a_thing
    ]
    return all(markers_in(str(text)) for text in others) and bool(named or tool.creates)


def is_usable(server: Server, tool: Tool, slot: Slot, value: Any) -> bool:
    """Whether this value could be part of a call that keeps to the run's own data."""
    if not is_guarded(server, tool):
        return True
    if slot.names_a_thing:
        return _is_ours(server, tool, slot, value, None)
    return not slot.is_free_text or bool(markers_in(str(value)))


def _keeps(arguments: JsonObject, fixture: JsonObject, slot: Slot) -> bool:
    """Any value of a fixture may be what names the record."""
    return bool(slot.get(arguments) == slot.get(fixture) or markers_in(str(slot.get(arguments))))


def _is_ours(server: Server, tool: Tool, slot: Slot, value: Any, fixture: JsonObject | None) -> bool:
    if fixture is not None and value == slot.get(fixture):
        return True
    if isinstance(value, str) and markers_in(value):
        # Around a marker, these could widen a pattern or lead out of a folder.
        return (
            not slot.is_sql
            and not set(value) & set("*%|;'\"")
            and ".." not in value
            and not (slot.is_search and " " in value)
        )
    return (frozenset(slot.words) - ID_WORDS or tool.subject, str(value)) in server.history.owned

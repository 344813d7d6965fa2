"""Which tool opens a widget that several tools name."""

from collections.abc import Iterable
from typing import get_args

from ghostlab_formats.document import JsonObject
from ghostlab_mcp.permission import DeclaredEffect, declared_effect
from ghostlab_mcp.widgets import is_visible_to, ui_resource


def openers(tools: Iterable[JsonObject]) -> dict[str, str]:
    """A tool's name by its widget's URI.

    A host opens a widget on the model's call, so a tool that only apps see is the last resort: its result is for a
    widget that is open already. Of the others, the one that needs the least approval is taken.
    """

    def rank(tool: JsonObject) -> tuple[bool, int]:
        return not is_visible_to(tool, "model"), get_args(DeclaredEffect).index(declared_effect(tool))

    chosen: dict[str, str] = {}
    for tool in sorted(tools, key=rank):
        if uri := ui_resource(tool):
            chosen.setdefault(uri, tool["name"])
    return chosen

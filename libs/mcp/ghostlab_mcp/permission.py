"""Which tools may be called. The lab's own cases, agents and widgets all follow this one rule."""

from typing import Literal

from ghostlab_formats.document import JsonObject
from ghostlab_formats.parsing.loose_json import object_at, text_at
from ghostlab_formats.security.approvals import Approvals, is_named
from ghostlab_formats.text.commands import quote_word
from ghostlab_mcp.risk import classify, contradicts_itself

DeclaredEffect = Literal["reads", "adds", "destroys"]


def declared_effect(tool: JsonObject) -> DeclaredEffect:
    """As the MCP specification reads the hints. A name can only make it worse."""
    hints = object_at(tool, "annotations")
    if contradicts_itself(tool):
        return "adds" if hints.get("destructiveHint") is False and not classify(tool).destructive else "destroys"
    if hints.get("readOnlyHint") is True:
        return "reads"
    return "adds" if hints.get("destructiveHint") is False else "destroys"


def why_withheld(tool: JsonObject, approvals: Approvals, *, is_sealed: bool) -> str:
    """Why the tool gets no call at all, with the flag that would allow it. It is empty if the tool may be called."""
    name = text_at(tool, "name")
    if is_sealed or approvals.destructive or is_named(name, approvals.tools):
        return ""
    effect, allow = declared_effect(tool), f"--allow-tool {quote_word(name)}"
    if effect == "reads" or (effect == "adds" and approvals.mutations):
        return ""
    if effect == "adds":
        return f"it changes state on a live target, and needs --approve-mutations or {allow}"
    if contradicts_itself(tool):
        doubt = "its name contradicts its annotations"
    elif object_at(tool, "annotations").get("destructiveHint") is True:
        doubt = "it is destructive"
    else:
        doubt = "it declares neither `readOnlyHint: true` nor `destructiveHint: false`"
    return f"{doubt}, so on a live target it needs --approve-destructive or {allow}"

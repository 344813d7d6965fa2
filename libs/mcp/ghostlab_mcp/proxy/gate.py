"""Applies the rule of permission to a server whose tools may change while an agent uses it."""

from ghostlab_formats.security.approvals import Approvals
from ghostlab_formats.text.commands import quote_word
from ghostlab_mcp.permission import why_withheld
from ghostlab_mcp.probe import Probe


async def why_withheld_now(probe: Probe, name: str, approvals: Approvals) -> str:
    """It is empty if the call may go through."""
    is_sealed = probe.sandbox is not None and probe.sandbox.record.is_sealed
    if not why_withheld({"name": name}, approvals, is_sealed=is_sealed):  # No definition could change that.
        return ""
    # Asked each time: news of a change may be on its way, or go only to subscribers, or never be sent.
    if not (definitions := [tool for tool in await probe.list_tools() if tool.get("name") == name]):
        return f"the server does not list it, so on a live target it needs --allow-tool {quote_word(name)}"
    return probe.with_why_live(max(why_withheld(tool, approvals, is_sealed=is_sealed) for tool in definitions))
